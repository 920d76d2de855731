"""The link, uploads, a stand-alone board, and a bitstream for every board.

    python benchmarks/deployment.py DATA_FOLDER [PART ...]

Exits with 1 if a target is missed.
"""

import sys
import time
from pathlib import Path

import numpy as np

from harness.commands import check_parts, thermohd
from thermohd import connect, load
from thermohd.constraints import BOARDS

ICEBREAKER = ("--board", "icebreaker")


def line_seconds(device, work):
    """The time that the host's bytes take on the line, its padding included."""
    write, sent = device.port.write, []
    device.port.write = lambda data: sent.append(len(data)) or write(data)
    work()
    device.port.write = write
    return 10 * sum(sent) / device.port.baudrate


def link(folder, work):
    data, first, second = folder / "isolet/isolet.npz", work / "first.thd", work / "second.thd"
    thermohd("train", data, "-o", first, *ICEBREAKER, "--min-rate", 75_000)
    built = thermohd("build", first, *ICEBREAKER, "-o", work / "build")
    thermohd("train", data, "-o", second, "--like", work / "build", "--seed", 1)
    virtual, rows = ("--build", work / "build", "--port", "virtual"), []
    for name, model in (("built in", first), ("uploaded", second)):
        ran = thermohd("run", model, data, *virtual)
        rows += [
            (f"{name}: samples", ran["samples"], 1559, None),
            (f"{name}: mismatches", ran["mismatches"], None, 0),
            (f"{name}: accuracy", ran["accuracy"], None, None),
            (f"{name}: unsure", ran["unsure"], None, None),
            (f"{name}: requests repeated", ran["repeats"], None, 0),
            (
                f"{name}: cycles a sample",
                ran["cycles_per_sample"],
                None,
                built["cycles_per_sample"],
            ),
            (f"{name}: run, s", ran["seconds"], None, None),
        ]
    with connect("virtual", build=work / "build") as device:
        model = load(second)
        uploading = line_seconds(device, lambda: device.load(model))
        inputs = model.inputs(np.load(data)["X_test"][:256])
        rate = len(inputs) / line_seconds(device, lambda: device.classify(inputs))
    return [
        *rows,
        ("upload on the line, s", uploading, None, 1),
        ("samples/s on the line", rate, None, built["link_samples_per_second"] * 1.001),
        (
            "build again, s",
            thermohd("build", first, *ICEBREAKER, "-o", work)["seconds"],
            None,
            None,
        ),
    ]


def standalone(_, work):
    """Synthetic readings in the shape of the paper's CNC stream."""
    rng, data, model = np.random.default_rng(0), work / "log.csv", work / "mill.thd"
    state = np.arange(6000) // 200 % 3
    rows = rng.normal(0, 3000, (len(state), 90)) + rng.normal(0, 500, (3, 90))[state]
    header = ",".join([*(f"channel{n}" for n in range(90)), "label"])
    np.savetxt(data, np.c_[np.rint(rows), state], "%d", ",", header=header, comments="")
    windows, found = ("--window", 10, "--stride", 1), []
    for bus in ("uart", "spi"):
        target = (*ICEBREAKER, "--standalone", bus)
        thermohd("train", data, "-o", model, *windows, *target, "--normal", 0)
        built = thermohd("build", model, *target, "-o", work / bus)
        sent = thermohd("simulate", model, data, *target, "--row-rate", 500, "--limit", 200)
        found += [
            (f"{bus}: {key}", sent[key], None, 0) for key in ("mismatches", "overruns", "lost_rows")
        ]
        found += [
            (f"{bus}: windows", sent["windows"], 1991, None),
            (f"{bus}: LUTs", built["luts"], None, None),
            (f"{bus}: clock, MHz", built["clock_mhz"], None, built["fmax_mhz"]),
        ]
    return found


def spram(folder, work):
    data, model = folder / "isolet/isolet.npz", work / "large.thd"
    trained = thermohd("train", data, "-o", model, *ICEBREAKER, "--dim", 10_000)
    built = thermohd("build", model, *ICEBREAKER, "-o", work / "build")
    ran = thermohd(
        "run", model, data, "--build", work / "build", "--port", "virtual", "--limit", 50
    )
    return [
        ("accuracy", trained["accuracy"], None, None),
        ("mismatches, booted from flash", ran["mismatches"], None, 0),
        ("samples/s", built["clock_mhz"] * 1e6 / ran["cycles_per_sample"], None, None),
        ("clock, MHz", built["clock_mhz"], None, built["fmax_mhz"]),
        ("flash, kB", Path(built["bitstream"]).stat().st_size / 1000, None, None),
    ]


def boards(folder, work):
    data, model, rows = folder / "isolet/isolet.npz", work / "model.thd", []
    thermohd("train", data, "-o", model, "--dim", 1024, "--basis", "hadamard")
    for board in BOARDS:
        built = thermohd("build", model, "--board", board, "-o", work / board)
        rows += [
            (f"{board}: clock, MHz", built["clock_mhz"], None, built["fmax_mhz"]),
            (f"{board}: samples/s", built["samples_per_second"], None, None),
            (f"{board}: LUTs", built["luts"], None, None),
            (f"{board}: build, s", built["seconds"], None, None),
        ]
    start = time.perf_counter()
    replayed = thermohd("verify", model, data, *ICEBREAKER, "--netlist")
    rows.append(("netlist: mismatches", replayed["mismatches"], None, 0))
    return [*rows, ("netlist: s", time.perf_counter() - start, None, None)]


PARTS = {part.__name__: part for part in (link, standalone, spram, boards)}


if __name__ == "__main__":
    sys.exit(check_parts(__doc__, PARTS))
