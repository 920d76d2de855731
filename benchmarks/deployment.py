"""Measure the serial link, model uploads, a stand-alone board, and a bitstream for every board.

    python benchmarks/deployment.py DATA_FOLDER [PART ...]

Exits with 1 if a target is missed.
"""

import sys
import time
from pathlib import Path

import numpy as np

from harness.commands import Metric, check_parts, thermohd
from thermohd import connect, load
from thermohd.constraints import BOARDS

ICEBREAKER = ("--board", "icebreaker")


def line_seconds(device, work):
    """Call `work`, and return how long the bytes that it sends take on the line, with padding."""
    write = device.port.write
    sent = []

    def counting_write(data):
        sent.append(len(data))
        return write(data)

    device.port.write = counting_write
    work()
    device.port.write = write
    return 10 * sum(sent) / device.port.baudrate


def link(folder, work):
    """Run a built-in and an uploaded model on the virtual board, and time the link."""
    data, first, second = folder / "isolet/isolet.npz", work / "first.thd", work / "second.thd"
    thermohd("train", data, "-o", first, *ICEBREAKER, "--min-rate", 75_000)
    built = thermohd("build", first, *ICEBREAKER, "-o", work / "build")
    thermohd("train", data, "-o", second, "--like", work / "build", "--seed", 1)
    virtual = ("--build", work / "build", "--port", "virtual")
    rows = []
    for name, model in (("built in", first), ("uploaded", second)):
        ran = thermohd("run", model, data, *virtual)
        rows += [
            Metric(f"{name}: samples", ran["samples"], at_least=1559),
            Metric(f"{name}: mismatches", ran["mismatches"], at_most=0),
            Metric(f"{name}: accuracy", ran["accuracy"]),
            Metric(f"{name}: unsure", ran["unsure"]),
            Metric(f"{name}: requests repeated", ran["repeats"], at_most=0),
            Metric(
                f"{name}: cycles a sample",
                ran["cycles_per_sample"],
                at_most=built["cycles_per_sample"],
            ),
            Metric(f"{name}: run, s", ran["seconds"]),
        ]
    with connect("virtual", build=work / "build") as device:
        model = load(second)
        uploading = line_seconds(device, lambda: device.load(model))
        inputs = model.inputs(np.load(data)["X_test"][:256])
        rate = len(inputs) / line_seconds(device, lambda: device.classify(inputs))
    rebuilt = thermohd("build", first, *ICEBREAKER, "-o", work)
    return [
        *rows,
        Metric("upload on the line, s", uploading, at_most=1),
        Metric("samples/s on the line", rate, at_most=built["link_samples_per_second"] * 1.001),
        Metric("build again, s", rebuilt["seconds"]),
    ]


def standalone(_, work):
    """Stream synthetic readings, shaped like the paper's CNC data, into a stand-alone board."""
    rng = np.random.default_rng(0)
    data, model = work / "log.csv", work / "mill.thd"
    state = np.arange(6000) // 200 % 3
    rows = rng.normal(0, 3000, (len(state), 90)) + rng.normal(0, 500, (3, 90))[state]
    header = ",".join([*(f"channel{n}" for n in range(90)), "label"])
    np.savetxt(data, np.c_[np.rint(rows), state], "%d", ",", header=header, comments="")
    windows = ("--window", 10, "--stride", 1)
    metrics = []
    for bus in ("uart", "spi"):
        target = (*ICEBREAKER, "--standalone", bus)
        thermohd("train", data, "-o", model, *windows, *target, "--normal", 0)
        built = thermohd("build", model, *target, "-o", work / bus)
        simulated = thermohd("simulate", model, data, *target, "--row-rate", 500, "--limit", 200)
        metrics += [
            Metric(f"{bus}: {key}", simulated[key], at_most=0)
            for key in ("mismatches", "overruns", "lost_rows")
        ]
        metrics += [
            Metric(f"{bus}: windows", simulated["windows"], at_least=1991),
            Metric(f"{bus}: LUTs", built["luts"]),
            Metric(f"{bus}: clock, MHz", built["clock_mhz"], at_most=built["fmax_mhz"]),
        ]
    return metrics


def spram(folder, work):
    """Build a model too large for the block RAMs, and run it after it boots from flash."""
    data, model = folder / "isolet/isolet.npz", work / "large.thd"
    trained = thermohd("train", data, "-o", model, *ICEBREAKER, "--dim", 10_000)
    built = thermohd("build", model, *ICEBREAKER, "-o", work / "build")
    ran = thermohd(
        "run", model, data, "--build", work / "build", "--port", "virtual", "--limit", 50
    )
    return [
        Metric("accuracy", trained["accuracy"]),
        Metric("mismatches, booted from flash", ran["mismatches"], at_most=0),
        Metric("samples/s", built["clock_mhz"] * 1e6 / ran["cycles_per_sample"]),
        Metric("clock, MHz", built["clock_mhz"], at_most=built["fmax_mhz"]),
        Metric("flash, kB", Path(built["bitstream"]).stat().st_size / 1000),
    ]


def boards(folder, work):
    """Build one model for every board, and check the iCEBreaker's netlist."""
    data, model = folder / "isolet/isolet.npz", work / "model.thd"
    rows = []
    thermohd("train", data, "-o", model, "--dim", 1024, "--basis", "hadamard")
    for board in BOARDS:
        built = thermohd("build", model, "--board", board, "-o", work / board)
        rows += [
            Metric(f"{board}: clock, MHz", built["clock_mhz"], at_most=built["fmax_mhz"]),
            Metric(f"{board}: samples/s", built["samples_per_second"]),
            Metric(f"{board}: LUTs", built["luts"]),
            Metric(f"{board}: build, s", built["seconds"]),
        ]
    start = time.perf_counter()
    replayed = thermohd("verify", model, data, *ICEBREAKER, "--netlist")
    rows.append(Metric("netlist: mismatches", replayed["mismatches"], at_most=0))
    return [*rows, Metric("netlist: s", time.perf_counter() - start)]


PARTS = {part.__name__: part for part in (link, standalone, spram, boards)}


if __name__ == "__main__":
    sys.exit(check_parts(__doc__, PARTS))
