"""Parsing a benchmark's command line, running `thermohd` as a user does, and checking targets."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Metric(NamedTuple):
    """A measured value, with the bounds that it must keep if it has a target."""

    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None


def command_line(summary, parts, folders=("data",)):
    """Parse a command line of `folders` (`data`, `output` or both) and the names of `parts` to run.

    The first line of `summary` is the help text. If no part is named, all of them are chosen.
    """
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
    """Run a command in a new process, and return its JSON result with `seconds` and `gigabytes`.

    Those two are the wall time and the peak memory. `quiet` hides the command's messages.
    """
    start = time.perf_counter()
    command = [sys.executable, "-m", "thermohd", *map(str, arguments), "--json"]
    errors = subprocess.DEVNULL if quiet else None
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if not output:
        sys.exit(f"thermohd {arguments[0]} failed with status {os.waitstatus_to_exitcode(status)}")
    unit = 1 if sys.platform == "darwin" else 1024
    cost = {"seconds": time.perf_counter() - start, "gigabytes": usage.ru_maxrss * unit / 1e9}
    return json.loads(output) | cost


def check(title, metrics):
    """Print each `Metric` beside its target, and return whether any target is missed."""
    print(f"\n{title}")
    missed = False
    for name, value, low, high in metrics:
        met = (low is None or value >= low) and (high is None or value <= high)
        limits = [f"{sign} {x:g}" for sign, x in ((">=", low), ("<=", high)) if x is not None]
        print(f"  {name:32}{value:12,.6g}  {', '.join(limits):20}{'' if met else 'MISSED'}")
        missed |= not met
    sys.stdout.flush()
    return missed


def check_parts(summary, parts):
    """Run the parts that the command line names, check their metrics, and return the exit status.

    `parts` maps a name to a function of the data folder and a scratch folder, which returns a list
    of `Metric`. Each part starts with an empty cache.
    """
    arguments = command_line(summary, parts)
    missed = False
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as work:
            os.environ["THERMOHD_CACHE"] = work
            missed |= check(name, parts[name](arguments.data, Path(work)))
    return int(missed)
