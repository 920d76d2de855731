"""The command line: each command passes its options to the Python function of the same name."""

import dataclasses
import io
import json
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

import thermohd
from thermohd.golden.errors import ThermoHDError

from .arguments import parser
from .summary import summarize


def _fields(command: str, result: Any) -> dict[str, Any]:
    if command in ("predict", "doctor"):
        return {"labels" if command == "predict" else "tools": result}
    return {f.name: getattr(result, f.name) for f in dataclasses.fields(result) if f.repr}


def _plain(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else vars(value)


def main(argv: Sequence[str] | None = None) -> int:
    options = vars(parser().parse_args(argv))
    command, as_json = options.pop("command"), options.pop("json", False)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    log, handler = logging.getLogger("thermohd"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        # Standard output takes one thing: the JSON object, or else live results or the summary.
        live = options.get("data") == "-" and not as_json
        with redirect_stdout(sys.stdout if live else sys.stderr):
            fields = _fields(command, getattr(thermohd, command)(**options))
        text = json.dumps(fields, default=_plain) if as_json else summarize(command, fields)
        print(text, file=sys.stderr if live else sys.stdout)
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
