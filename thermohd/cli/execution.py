"""Runs a parsed command, and prints its notices, its result or its error."""

import dataclasses
import io
import json
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import thermohd
from thermohd.golden import progress
from thermohd.golden.errors import ThermoHDError

from .next_step import next_step
from .summary import summarize

#: The JSON key of each command whose function returns a plain list or dictionary.
_RESULT_KEYS = {"predict": "labels", "doctor": "tools"}


def execute(command: str, arguments: dict[str, Any]) -> int:
    """Call the function of `command` with the parsed `arguments`, and return the exit status."""
    options = dict(arguments)
    as_json = options.pop("json", False)
    verbose = options.pop("verbose", False)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        # Standard output takes one thing: the JSON object, or else live results or the summary.
        live = options.get("data") == "-" and not as_json
        with _printing_notices(verbose), redirect_stdout(sys.stdout if live else sys.stderr):
            fields = _result_fields(command, getattr(thermohd, command)(**options))
        if as_json:
            text = json.dumps(fields, default=_json_value)
        else:
            text = summarize(command, fields)
            if line := next_step(command, options, fields):
                text += f"\n\nNext: {line}"
        print(text, file=sys.stderr if live else sys.stdout)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes standard output again as it exits, which must not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ThermoHDError, OSError, MemoryError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}"
        progress.print_above(f"thermohd: error: {message or 'out of memory'}")
        return 1
    except KeyboardInterrupt:
        return 130
    return 1 if fields.get("mismatches") else 0


class _NoticePrinter(logging.Handler):
    """Prints log records above the progress bar, and counts a search's trials beside the bar."""

    def __init__(self, verbose: bool) -> None:
        super().__init__()
        self._lowest_printed = logging.DEBUG if verbose else logging.INFO
        self._trials = 0

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "trial", False):
            self._trials += 1
            progress.note(f"trial {self._trials}")
        if record.levelno >= self._lowest_printed:
            progress.print_above(self.format(record))


@contextmanager
def _printing_notices(verbose: bool) -> Iterator[None]:
    log = logging.getLogger("thermohd")
    printer, earlier_level = _NoticePrinter(verbose), log.level
    log.addHandler(printer)
    log.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        log.setLevel(earlier_level)
        log.removeHandler(printer)


def _result_fields(command: str, result: Any) -> dict[str, Any]:
    """Return the fields of `result` to print. Models and arrays, with `repr=False`, are not."""
    if command in _RESULT_KEYS:
        return {_RESULT_KEYS[command]: result}
    printed = (field.name for field in dataclasses.fields(result) if field.repr)
    return {name: getattr(result, name) for name in printed}


def _json_value(value: Any) -> Any:
    """Convert a path or a dataclass, which the `json` module cannot write."""
    return os.fspath(value) if isinstance(value, os.PathLike) else vars(value)
