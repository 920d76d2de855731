"""The command line: each command passes its options to the Python function of the same name."""

import argparse
import dataclasses
import io
import json
import logging
import os
import sys
from collections.abc import Sequence
from typing import Any

import thermohd

from .constraints import BOARDS
from .golden.errors import ThermoHDError
from .summary import summarize


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="thermohd", description=thermohd.__doc__.split("\n")[0])
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *inputs: str) -> Any:
        """Add a command with the usual `inputs`, and return its `add_argument`."""
        add = commands.add_parser(
            name, help=summary, description=summary, argument_default=argparse.SUPPRESS
        ).add_argument
        if "model" in inputs:
            add("model", metavar="MODEL", help="a file written by train")
        if "data" in inputs:
            add("data", metavar="DATA", help="a .npz or .csv file")
            add("--label", metavar="COL", help="the CSV column that holds the class")
        if "board" in inputs:
            add("--board", required=True, choices=BOARDS)
        if "limit" in inputs:
            add("--limit", type=int, metavar="N", help="use only the first N samples")
        add("--json", action="store_true", help="print the result as one JSON object")
        return add

    add = command("demo", "train, simulate and build on handwritten digits")
    add("--board", choices=BOARDS, help="default: icebreaker")
    add("-o", "--output", metavar="DIR", help="default: thermohd-demo")

    add = command("train", "train a model; options left open are chosen on validation data", "data")
    add("-o", "--output", required=True, metavar="MODEL")
    add("--ignore", action="append", metavar="COL", help="a CSV column to leave out; repeatable")
    add("--board", choices=BOARDS, help="choose the fastest size that fits and loses no accuracy")
    add("--min-rate", type=float, metavar="R", help="choose the most accurate at R samples/s")
    add("--encoder", metavar="rff|rp", help="default: rff")
    add("--basis", metavar="hadamard|gaussian")
    add("--training", metavar="aware|perceptron|centroid", help="default: aware")
    add("--dim", type=int, metavar="D", help="dimensions")
    add("--bits", type=int, metavar="B", help="thermometer bits a dimension; default: 3")
    add("--poles", type=int, metavar="I", help="quantisation poles; default: B + 1")
    add("--first-pole", type=float, metavar="S", help="outermost pole in deviations; default: 1")
    add("--points", type=int, metavar="P", help="size of the Hadamard butterfly")
    add("--sigma", type=float, metavar="S", help="RFF bandwidth")
    add("--scaling", metavar="feature|shared", help="a scale for each feature, or one for all")
    add("--epochs", type=int, metavar="N", help="passes over the data")
    add("--seed", type=int, metavar="N", help="default: 0")

    command("evaluate", "score a model", "model", "data")
    command("predict", "print a label for each sample", "model", "data")
    command("estimate", "estimate resources and speed, without building", "model", "board")

    checks = ("model", "data", "board", "limit")
    add = command("simulate", "run the compiled RTL against the golden model", *checks)
    add("--vcd", metavar="FILE", help="write waveforms")
    add = command("verify", "stress the emitted Verilog under cocotb", *checks)
    add("--simulator", metavar="icarus|verilator", help="default: each one installed")

    add = command("build", "build a bitstream", "model", "board")
    add("-o", "--output", required=True, metavar="DIR")
    add("--clock-mhz", type=int, metavar="F", help="default: the estimate's")
    add = command("run", "classify on a board, and time its core by on-chip replay", *checks)
    add("--port", required=True, help="a serial port, or 'virtual' for a simulated board")

    command("doctor", "list the tools found")
    return parser


def _fields(command: str, result: Any) -> dict[str, Any]:
    if command in ("predict", "doctor"):
        return {"labels" if command == "predict" else "tools": result}
    return {f.name: getattr(result, f.name) for f in dataclasses.fields(result) if f.repr}


def _plain(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else vars(value)


def main(argv: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(argv))
    command, as_json = options.pop("command"), options.pop("json", False)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    log, handler = logging.getLogger("thermohd"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        fields = _fields(command, getattr(thermohd, command)(**options))
        print(json.dumps(fields, default=_plain) if as_json else summarize(command, fields))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ThermoHDError, OSError, MemoryError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}"
        print(f"thermohd: error: {message or 'out of memory'}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        log.removeHandler(handler)
    return 1 if fields.get("mismatches") else 0
