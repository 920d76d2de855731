"""Measure the headline figures through the command line: train, simulate and build.

    python benchmarks/headline.py DATA_FOLDER [PART ...]

docs/reference/datasets.md says what the folder holds. Exits with 1 if a target is missed.
"""

import sys
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.datasets import load_digits, make_blobs

from harness.commands import Metric, check_parts, thermohd


@dataclass(frozen=True)
class Case:
    """One benchmark: a data set, a board, and the targets that the result must meet."""

    data: str
    board: str
    #: Samples per second. It is given to `train` as --min-rate, and is also a target.
    rate: int | None = None
    accuracy: float | None = None
    #: Further arguments for `train`.
    options: tuple = ()
    #: A target in samples per second that is not given to `train`.
    unstated_rate: int | None = None
    #: The accuracy is the mean of the whole command, search included, over this many seeds.
    seeds: int = 1
    #: The design must use at least this many DSP blocks.
    dsps: int = 0
    #: The remaining fields are upper limits.
    latency_us: float | None = None
    simulate_seconds: float | None = None
    train_gigabytes: float | None = None


ISOLET, MNIST = "isolet/isolet.npz", "mnist/mnist.npz"
DIGITS, BLOBS = "digits.npz", "blobs.npz"
#: This data comes from scikit-learn, and is not in the data folder.
MADE = {
    DIGITS: partial(load_digits, return_X_y=True),
    BLOBS: partial(make_blobs, 12_800, 64, centers=64, cluster_std=10, random_state=0),
}
CASES = {
    "isolet-fast": Case(ISOLET, "icebreaker", 400_000, 0.952, seeds=5),
    "mnist": Case(MNIST, "icebreaker", 400_000, 0.982, seeds=5),
    "isolet-85f": Case(ISOLET, "ulx3s-85f", 4_000_000, 0.96, seeds=5, latency_us=1),
    "mnist-85f": Case(MNIST, "ulx3s-85f", 2_000_000, 0.988, seeds=5, latency_us=1.5),
    "digits": Case(DIGITS, "icebreaker", 6_300_000, 0.965, seeds=5),
    "64-classes": Case(BLOBS, "icebreaker", 200_000),
    "isolet": Case(
        ISOLET, "icebreaker", 75_000, 0.945, ("--basis", "hadamard"), simulate_seconds=5
    ),
    "isolet-gaussian": Case(ISOLET, "ulx3s-25f", 2_500, 0.94, ("--basis", "gaussian"), dsps=1),
    "record": Case(ISOLET, "icebreaker", 5_000, options=("--encoder", "record")),
    "neu-steel": Case("neu_steel", "ulx3s-25f", accuracy=0.95),
    "lpbf": Case("lpbf_powder_bed", "ulx3s-25f", unstated_rate=1000),
    "ngram": Case("languages", "icebreaker", 20_000, train_gigabytes=2),
    "spatiotemporal": Case(
        "emg/subject1.npz", "icebreaker", options=("--encoder", "spatiotemporal", "--dim", 1000)
    ),
}


def measure(case, folder, work):
    """Train, simulate and build one `Case`, and return its metrics."""
    data, model = folder / case.data, work / "model.thd"
    if case.data in MADE:
        x, y = MADE[case.data]()
        np.savez(data := work / case.data, X=x, y=y)
    board = ("--board", case.board)
    rate = ("--min-rate", case.rate) if case.rate else ()
    train = ("train", data, "-o", model, *board, *rate, *case.options)
    trained = thermohd(*train)
    estimated = thermohd("estimate", model, *board)
    first, simulated = (thermohd("simulate", model, data, *board) for _ in range(2))
    built = thermohd("build", model, *board, "-o", work)
    chosen = {name: value for name, value in trained["options"].items() if value is not None}
    print(chosen)
    scores = [trained["accuracy"]]
    for seed in range(1, case.seeds):
        scores.append(thermohd(*train, "--seed", seed)["accuracy"])
    print("accuracy of each seed:", scores)
    cycles = simulated["cycles_per_sample"]
    return [
        Metric("samples simulated", simulated["samples"], at_least=trained["samples"]),
        Metric("accuracy, simulated RTL", simulated["accuracy"]),
        Metric("accuracy, held out", trained["accuracy"]),
        Metric(f"accuracy, mean of {case.seeds}", sum(scores) / case.seeds, at_least=case.accuracy),
        Metric("logistic regression", trained["logistic_accuracy"]),
        Metric("mismatches", simulated["mismatches"], at_most=0),
        Metric(
            "samples/s", built["clock_mhz"] * 1e6 / cycles, at_least=case.rate or case.unstated_rate
        ),
        Metric("cycles a sample, simulated", cycles),
        Metric(
            "latency, microseconds",
            simulated["latency_cycles"] / built["clock_mhz"],
            at_most=case.latency_us,
        ),
        Metric("clock, MHz", built["clock_mhz"], at_most=built["fmax_mhz"]),
        Metric("input bits", built["input_bits"]),
        Metric("LUTs", built["luts"]),
        Metric("LUTs, estimated", estimated["luts"]),
        Metric("block RAMs", built["block_rams"]),
        Metric("DSPs", built["dsps"], at_least=case.dsps or None),
        Metric("serial link, samples/s at most", built["link_samples_per_second"]),
        Metric("train, s", trained["seconds"]),
        Metric("train, GB", trained["gigabytes"], at_most=case.train_gigabytes),
        Metric("estimate, s", estimated["seconds"]),
        Metric("simulate with compilation, s", first["seconds"]),
        Metric("simulate once compiled, s", simulated["seconds"], at_most=case.simulate_seconds),
        Metric("build, s", built["seconds"]),
    ]


if __name__ == "__main__":
    sys.exit(check_parts(__doc__, {name: partial(measure, case) for name, case in CASES.items()}))
