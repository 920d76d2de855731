"""A benchmark's command line, running `thermohd` as a user does, and checking the targets."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def command_line(summary, parts, folders=("data",)):
    """The `folders`, which may be `data` and `output`, and which of the `parts` to run."""
    parser = argparse.ArgumentParser(description=summary.split("\n")[0])
    for folder in folders:
        parser.add_argument(folder, type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()!r}")
    if "output" in folders:
        arguments.output.mkdir(parents=True, exist_ok=True)
    arguments.parts = arguments.parts or list(parts)
    return arguments


def thermohd(*arguments, quiet=False):
    """The command's result, with its wall time and peak memory added."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "thermohd", *map(str, arguments), "--json"]
    errors = subprocess.DEVNULL if quiet else None
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if not output:
        sys.exit(f"thermohd {arguments[0]} failed with status {os.waitstatus_to_exitcode(status)}")
    unit = 1 if sys.platform == "darwin" else 1024
    spent = {"seconds": time.perf_counter() - start, "gigabytes": usage.ru_maxrss * unit / 1e9}
    return json.loads(output) | spent


def check(title, rows):
    """Print rows of (what, figure, lower limit, upper limit); return whether any is missed."""
    print(f"\n{title}")
    missed = False
    for what, figure, low, high in rows:
        met = (low is None or figure >= low) and (high is None or figure <= high)
        limits = [f"{sign} {x:g}" for sign, x in ((">=", low), ("<=", high)) if x is not None]
        print(f"  {what:32}{figure:12,.6g}  {', '.join(limits):20}{'' if met else 'MISSED'}")
        missed |= not met
    sys.stdout.flush()
    return missed


def check_parts(summary, parts):
    """Check the rows of each `part(data, scratch folder)` asked for; return the exit status.

    Each starts with an empty cache.
    """
    arguments, missed = command_line(summary, parts), False
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as work:
            os.environ["THERMOHD_CACHE"] = work
            missed |= check(name, parts[name](arguments.data, Path(work)))
    return int(missed)
