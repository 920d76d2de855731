"""The headline figures, through the command line: train, simulate and build.

    python benchmarks/headline.py DATA_FOLDER [PART ...]

docs/datasets.md says what the folder holds. Exits with 1 if a target is missed.
"""

import sys
from dataclasses import dataclass
from functools import partial

from harness.commands import check_parts, thermohd


@dataclass(frozen=True)
class Case:
    data: str
    board: str
    rate: int | None = None
    accuracy: float | None = None
    options: tuple = ()
    #: A target that `train` is not told of.
    least_rate: int | None = None
    #: The accuracy is the mean over this many seeds, at the options chosen with the first.
    seeds: int = 1
    latency_us: float | None = None
    dsps: int = 0
    simulate_seconds: float | None = None
    train_seconds: float | None = None
    train_gigabytes: float | None = None


ISOLET, MNIST = "isolet/isolet.npz", "mnist/mnist.npz"
CASES = {
    "isolet": Case(ISOLET, "icebreaker", 75_000, 0.945, simulate_seconds=5),
    "isolet-fast": Case(ISOLET, "icebreaker", 150_000, 0.95, seeds=5),
    "mnist": Case(
        MNIST, "icebreaker", 75_000, 0.975, seeds=5, train_seconds=180, train_gigabytes=1.5
    ),
    "isolet-85f": Case(ISOLET, "ulx3s-85f", 2_000_000, 0.96, seeds=5, latency_us=2),
    "mnist-85f": Case(MNIST, "ulx3s-85f", 500_000, 0.985, seeds=5, latency_us=4),
    "isolet-gaussian": Case(ISOLET, "ulx3s-25f", 2_500, 0.94, ("--basis", "gaussian"), dsps=1),
    "record": Case(ISOLET, "icebreaker", 5_000, options=("--encoder", "record")),
    "neu-steel": Case("neu_steel", "ulx3s-25f", accuracy=0.95),
    "lpbf": Case("lpbf_powder_bed", "ulx3s-25f", least_rate=1000),
    "ngram": Case("languages", "icebreaker", 20_000, train_gigabytes=2),
    "spatiotemporal": Case(
        "emg/subject1.npz", "icebreaker", options=("--encoder", "spatiotemporal", "--dim", 1000)
    ),
}


def measure(case, folder, work):
    """Rows of (what, figure, lower limit, upper limit)."""
    data, model = folder / case.data, work / "model.thd"
    board, rate = ("--board", case.board), ("--min-rate", case.rate) if case.rate else ()
    trained = thermohd("train", data, "-o", model, *board, *rate, *case.options)
    estimated = thermohd("estimate", model, *board)
    first, simulated = (thermohd("simulate", model, data, *board) for _ in range(2))
    built = thermohd("build", model, *board, "-o", work)
    print({name: value for name, value in trained["options"].items() if value is not None})
    settled = [
        f"--{k.replace('_', '-')}={v}" for k, v in trained["options"].items() if v is not None
    ]
    again = (("train", data, "-o", model, *settled, "--seed", n) for n in range(1, case.seeds))
    scores = [trained["accuracy"], *(thermohd(*command)["accuracy"] for command in again)]
    cycles = simulated["cycles_per_sample"]
    return [
        ("samples simulated", simulated["samples"], trained["samples"], None),
        ("accuracy, simulated RTL", simulated["accuracy"], None, None),
        ("accuracy, held out", trained["accuracy"], None, None),
        (f"accuracy, mean of {case.seeds}", sum(scores) / case.seeds, case.accuracy, None),
        ("logistic regression", trained["logistic_accuracy"], None, None),
        ("mismatches", simulated["mismatches"], None, 0),
        ("samples/s", built["clock_mhz"] * 1e6 / cycles, case.rate or case.least_rate, None),
        ("cycles a sample, simulated", cycles, None, None),
        (
            "latency, microseconds",
            simulated["latency_cycles"] / built["clock_mhz"],
            None,
            case.latency_us,
        ),
        ("clock, MHz", built["clock_mhz"], None, built["fmax_mhz"]),
        ("input bits", built["input_bits"], None, None),
        ("LUTs", built["luts"], None, None),
        ("LUTs, estimated", estimated["luts"], None, None),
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


if __name__ == "__main__":
    sys.exit(check_parts(__doc__, {name: partial(measure, case) for name, case in CASES.items()}))
