"""The headline figures, through the command line: train, simulate and build.

    python benchmarks/headline.py DATA_FOLDER [CASE ...]

The folder holds isolet/isolet.npz and mnist/mnist.npz (see docs/performance.md). Exits with 1 if
a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Case:
    data: str
    board: str
    rate: int
    accuracy: float
    options: tuple = ()
    dsps: int = 0
    simulate_seconds: float | None = None
    train_seconds: float | None = None
    train_gigabytes: float | None = None


CASES = {
    "isolet": Case("isolet", "icebreaker", 75_000, 0.945, simulate_seconds=5),
    "mnist": Case("mnist", "icebreaker", 40_000, 0.955, train_seconds=180, train_gigabytes=1.5),
    "isolet-gaussian": Case("isolet", "ulx3s-25f", 2_500, 0.94, ("--basis", "gaussian"), dsps=1),
}


def thermohd(*arguments):
    """The command's result, with its wall time and peak memory added."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "thermohd", *map(str, arguments), "--json"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if not output:
        sys.exit(f"thermohd {arguments[0]} failed with status {os.waitstatus_to_exitcode(status)}")
    unit = 1 if sys.platform == "darwin" else 1024
    spent = {"seconds": time.perf_counter() - start, "gigabytes": usage.ru_maxrss * unit / 1e9}
    return json.loads(output) | spent


def measure(case, folder, work):
    """Rows of (what, figure, lower limit, upper limit)."""
    data, model = folder / case.data / f"{case.data}.npz", work / "model.thd"
    board = ("--board", case.board)
    trained = thermohd("train", data, "-o", model, *board, "--min-rate", case.rate, *case.options)
    estimated = thermohd("estimate", model, *board)
    first, simulated = (thermohd("simulate", model, data, *board) for _ in range(2))
    built = thermohd("build", model, *board, "-o", work)
    cycles = simulated["cycles_per_sample"]
    return [
        ("dim", trained["options"]["dim"], None, None),
        ("test samples", simulated["samples"], trained["samples"], None),
        ("accuracy, simulated RTL", simulated["accuracy"], case.accuracy, None),
        ("mismatches", simulated["mismatches"], None, 0),
        ("samples/s", built["clock_mhz"] * 1e6 / cycles, case.rate, None),
        ("cycles a sample, simulated", cycles, None, None),
        ("latency, microseconds", simulated["latency_cycles"] / built["clock_mhz"], None, None),
        ("clock, MHz", built["clock_mhz"], None, built["fmax_mhz"]),
        ("input bits", built["input_bits"], None, None),
        ("LUTs", built["luts"], None, None),
        ("block RAMs", built["block_rams"], None, None),
        ("DSPs", built["dsps"], case.dsps or None, None),
        ("serial link, samples/s at most", built["link_samples_per_second"], None, None),
        ("train, s", trained["seconds"], None, case.train_seconds),
        ("train, GB", trained["gigabytes"], None, case.train_gigabytes),
        ("estimate, s", estimated["seconds"], None, None),
        ("simulate with compilation, s", first["seconds"], None, None),
        ("simulate once compiled, s", simulated["seconds"], None, case.simulate_seconds),
        ("build, s", built["seconds"], None, None),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    arguments = parser.parse_args()
    missed = False
    for name in arguments.cases or CASES:
        with tempfile.TemporaryDirectory() as work:
            os.environ["THERMOHD_CACHE"] = work
            rows = measure(CASES[name], arguments.folder, Path(work))
        print(f"\n{name} on {CASES[name].board}")
        for what, figure, low, high in rows:
            met = (low is None or figure >= low) and (high is None or figure <= high)
            limit = f">= {low:g}" if low is not None else f"<= {high:g}" if high is not None else ""
            print(f"  {what:32}{figure:12,.6g}  {limit:12}{'' if met else 'MISSED'}", flush=True)
            missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
