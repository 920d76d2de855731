"""The commands and their options, as the command line spells them."""

import argparse
from collections.abc import Iterable
from typing import Any

import thermohd
from thermohd.constraints import BOARDS

#: The fields of `Options`: each one's type, placeholder and help.
_OPTIONS: dict[str, tuple[type, Any, str]] = {
    "encoder": (str, "NAME", "rff (default), rp, record, ngram (for text) or spatiotemporal"),
    "basis": (str, "hadamard|gaussian|local", "of rff and rp"),
    "training": (str, "aware|perceptron|centroid", "default: aware"),
    "dim": (int, "D", "dimensions"),
    "bits": (int, "B", "thermometer bits a dimension; default: 3"),
    "poles": (int, "I", "quantisation poles; default: B + 1"),
    "first-pole": (float, "S", "outermost pole in deviations; default: 1"),
    "points": (int, "P", "dimensions in a step of the encoder; the Hadamard butterfly's size"),
    "sigma": (float, "S", "RFF bandwidth"),
    "shift": (int, "N", "bits dropped from a projection before its cosine; default: by sigma"),
    "scaling": (str, "feature|shared|sensor", "for each feature, for all, or for each channel"),
    "framing": (str, "none|frames|patches", "a front end for vibration or texture"),
    "frame": (int, "32|64|128", "values in a frame or patch"),
    "blocks": (int, "N", "transforms of each frame, 1 to 8"),
    "width": (int, "W", "of an image that comes as a flat row"),
    "levels": (int, "N", "of an input; default: 10 for record, 21 for spatiotemporal"),
    "level-vectors": (str, "thermometer|correlated", "default: the first for record only"),
    "value-range": (float, ("LOW", "HIGH"), "of the first and last level; default: the data's"),
    "ngram": (int, "N", "n-gram size; default: 3 for ngram, 4 for spatiotemporal"),
    "length": (int, "N", "bytes of text, or instants of a window, to use; default: 128, 6"),
    "margin": (float, "M", "by which aware training wants the right class to win; default: chosen"),
    "jitter": (int, "N", "pixels by which training moves an image, for the local basis"),
    "epochs": (int, "N", "passes over the data"),
    "seed": (int, "N", "default: 0"),
}
_BOARDS = f"{', '.join(BOARDS)}, or a board's .toml file"


def _add_options(add: Any, names: Iterable[str], nargs: str | None = None) -> None:
    for name in names:
        kind, metavar, text = _OPTIONS[name]
        count = len(metavar) if isinstance(metavar, tuple) else nargs
        add(f"--{name}", type=kind, nargs=count, metavar=metavar, help=text)


def _add_reading(add: Any) -> None:
    """Add the fields of `Reading`."""
    add("--label", metavar="COL", help="the column that holds the class, by name or number")
    text = "take the class from a name: folder, top-folder, numbered-folder or name (the file's)"
    add("--label-from", metavar="PLACE", help=text)
    text = "the column that names each row's run; none makes the samples independent"
    add("--group", metavar="COL|none", help=text)
    text = "the column that orders the rows; none keeps the file's order"
    add("--time", metavar="COL|none", help=text)
    text = "whether names such as train and test mark the parts of a split"
    add("--parts", metavar="names|none", help=text)
    add("--ignore", action="append", metavar="COL", help="a column to leave out; repeatable")
    text = "a column to use although it looks like an ID or a counter; repeatable"
    add("--keep", action="append", metavar="COL", help=text)
    add("--window", type=int, metavar="N", help="rows in a sample")
    add("--stride", type=int, metavar="N", help="rows between windows; default: a window")
    add("--size", type=int, nargs=2, metavar=("W", "H"), help="resize images to W x H")
    text = "the sheet of a workbook, or the group of an HDF5, MATLAB or TDMS file, to read"
    add("--sheet", metavar="NAME", help=text)
    text = "the encoding of text that is not UTF-8, UTF-16 or Windows-1252"
    add("--encoding", metavar="NAME", help=text)
    add("--decimal", metavar=".|,", help="the decimal mark, where a file leaves it open")


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(prog="thermohd", description=thermohd.__doc__.split("\n")[0])
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *inputs: str) -> Any:
        """Add a command with the usual `inputs`, and return its `add_argument`."""
        add = commands.add_parser(
            name, help=summary, description=summary, argument_default=argparse.SUPPRESS
        ).add_argument
        if "model" in inputs:
            add("model", metavar="MODEL", help="a file written by train")
        if "arrays" in inputs:
            add("arrays", metavar="ARRAYS", help="a .npz file with class_vectors")
        if "data" in inputs:
            text = "a table, arrays, or a folder or zip file of images, recordings, text or runs"
            add("data", metavar="DATA", help=text)
            _add_reading(add)
        if "watts" in inputs:
            add(
                "--watts", type=float, metavar="W", help="a busy core's, for estimates; default: 10"
            )
        if "board" in inputs:
            add("--board", required=True, metavar="B", help=_BOARDS)
        if "port" in inputs or "port?" in inputs:
            text = "a serial port, or 'virtual' for a simulated board"
            add("--port", required="port" in inputs, help=text)
            add("--board", metavar="B", help=_BOARDS)
            add("--build", metavar="DIR", help="in place of --board: the build that it holds")
        if "target" in inputs or "core" in inputs:
            add("--learn", action="store_true", help="with the learner")
            add("--spare", type=int, metavar="N", help="class slots beyond the model's; default: 0")
        if "target" in inputs:
            add(
                "--standalone",
                metavar="uart|spi",
                help="classify a sensor's raw rows, with no host",
            )
        if "alarms" in inputs:
            text = "a class that raises no alarm; repeatable; default: one named like ok or healthy"
            add("--normal", action="append", metavar="LABEL", help=text)
            text = "in place of --normal: a class that raises the alarm; repeatable"
            add("--alarm", action="append", metavar="LABEL", help=text)
        if "writes" in inputs:
            text = "replace an existing file even if it is an input, read-only or of another kind"
            add("--force", action="store_true", help=text)
        if "limit" in inputs:
            add("--limit", type=int, metavar="N", help="use only the first N samples")
        add("--json", action="store_true", help="print the result as one JSON object")
        return add

    add = command("demo", "train, simulate and build on handwritten digits", "writes")
    add("--board", metavar="B", help=f"{_BOARDS}; default: icebreaker")
    add("-o", "--output", metavar="DIR", help="default: thermohd-demo")

    command("inspect", "show what the data is taken to be, without training", "data")

    summary = "train a model; options left open are chosen on validation data"
    add = command("train", summary, "data", "target", "alarms", "writes")
    add("-o", "--output", required=True, metavar="MODEL")
    add("--board", metavar="B", help="choose the fastest size that fits and loses no accuracy")
    add("--min-rate", type=float, metavar="R", help="choose the most accurate at R samples/s")
    add("--like", metavar="DIR|MODEL", help="make a model that this build's bitstream can take")
    text = "cross-validate by run in N folds, and then learn from all the data"
    add("--folds", type=int, metavar="N", help=text)
    _add_options(add, _OPTIONS)

    summary = "search for the most accurate model within limits; the options given stay fixed"
    add = command("tune", summary, "data", "watts", "target", "alarms", "writes")
    add("-o", "--output", required=True, metavar="MODEL")
    add("--board", metavar="B", help="the model has to fit, and latency is the chip's")
    add("--trials", type=int, metavar="N", help="in the whole study; default: 50")
    add("--min-accuracy", type=float, metavar="A", help="a fraction, on validation data")
    add("--max-latency-us", type=float, metavar="T")
    add("--max-training-seconds", type=float, metavar="T")
    add("--max-training-joules", type=float, metavar="E")
    add("--storage", metavar="URL", help="a database that workers share; default: MODEL.study")
    add("--sampler", metavar="bayesian|random", help="default: bayesian")
    _add_options(add, _OPTIONS)

    summary = "quantise a model trained elsewhere"
    add = command("convert", summary, "arrays", "data", "writes")
    add("-o", "--output", required=True, metavar="MODEL")
    add("--weight-bits", type=int, metavar="N", help="of a stored projection, 2 to 8; default: 8")
    _add_options(add, ["bits", "poles", "first-pole"])

    summary = "train and score every combination of the values given"
    add = command("sweep", summary, "data", "watts", "writes")
    add("-o", "--output", required=True, metavar="DIR")
    _add_options(add, _OPTIONS, nargs="+")
    add("--seeds", type=int, metavar="N", help="seeds 0 to N - 1")
    add("--fault-rate", type=float, nargs="+", metavar="P", help="shares of stored bits to flip")
    add("--samples", type=int, nargs="+", metavar="N", help="training-set sizes; default: all")
    add(
        "--quantizer",
        nargs="+",
        metavar="NAME",
        help="chip (default), tqhd, float, sign, quanthd-binary, quanthd-ternary, rehd or pqhdc",
    )

    command("evaluate", "score a model", "model", "data")
    command("predict", "print a label for each sample", "model", "data")
    command(
        "estimate", "estimate resources and speed, without building", "model", "board", "target"
    )

    checks = ("model", "data", "board", "target", "limit")
    add = command("simulate", "run the compiled RTL against the golden model", *checks, "writes")
    add("--simulator", metavar="verilator|cxxrtl", help="default: Verilator, if it is installed")
    add("--vcd", metavar="FILE", help="write waveforms")
    add("--row-rate", type=float, metavar="HZ", help="of a sensor; default: rows back to back")
    add = command("verify", "stress the emitted Verilog under cocotb", *checks)
    add("--simulator", metavar="icarus|verilator", help="default: each one installed")
    add("--netlist", action="store_true", help="replay on the synthesised core instead (iCE40)")

    add = command("build", "build a bitstream", "model", "board", "target", "alarms", "writes")
    add("-o", "--output", required=True, metavar="DIR")
    add("--clock-mhz", type=int, metavar="F", help="default: the estimate's")
    add("--tools", metavar="builtin|system", help="whose Yosys and nextpnr; default: builtin")
    add = command("flash", "write a build to a board, with openFPGALoader")
    add("build", metavar="DIR", help="a folder written by build, or the bitstream in it")
    add("--board", metavar="B", help="default: the build's")
    add("--volatile", action="store_true", help="leave the flash alone; lasts until power-off")

    summary = "classify a file on a board and time its core; or with DATA '-', live rows"
    command("run", summary, "model", "data", "port", "target", "limit")
    command("status", "show what a board holds, and its counters", "port")
    add = command("upload", "load a model into a board, or check and repair it", "model", "port")
    add("--discard", action="store_true", help="overwrite what it has learnt and not saved")
    summary = "save what a board has learnt since it was given MODEL"
    add = command("download", summary, "model", "port?", "writes")
    add("-o", "--output", required=True, metavar="MODEL2")
    add("--state", metavar="FILE", help="in place of --port: what an exported core's driver saved")
    summary = "go on learning, in software, in a board's simulated core, or with --port on it"
    add = command("learn", summary, "model", "data", "port?", "limit", "writes")
    add("-o", "--output", required=True, metavar="MODEL2")
    add("--reset", action="store_true", help="start from an empty memory")
    text = "learn even if the old classes may lose over 2 points"
    add("--allow-forgetting", action="store_true", help=text)
    add("--epochs", type=int, metavar="N", help="passes over the data; default: 1")
    add("--seed", type=int, metavar="N", help="of the order of the samples; default: 0")

    add = command("export", "write an IP core that needs no Python", "model", "core", "writes")
    add("-o", "--output", required=True, metavar="DIR")
    add("--board", metavar="B", help="fold it as for this board; default: the smallest that fits")
    add("--name", help="the prefix of every module, file and C name; default: thermohd")
    add("--bus", metavar="axi|wishbone", help="of the registers; default: axi")

    add = command("report", "write an HTML page on a model", "model", "data", "limit", "writes")
    add("-o", "--output", metavar="FILE", help="default: report.html")
    add("--board", metavar="B", help="default: the model's, or the smallest that it fits")
    add("--build", metavar="DIR", help="take post-route figures from this model's build")

    command("doctor", "list the tools found")
    return root
