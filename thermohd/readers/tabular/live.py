"""Samples from rows that are still being written."""

import codecs
import io
import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.schema import folded
from thermohd.golden.model.model import Model
from thermohd.golden.model.sensor import Sensor
from thermohd.readers.cells import is_number
from thermohd.readers.formats.delimited import RowParser, source_of
from thermohd.readers.formats.heading import Heading, find_heading
from thermohd.readers.request import Request, naming, unnamed
from thermohd.readers.source import Chunk

from .rows import Rows

log = logging.getLogger(__name__)

_MOST_BYTES = 1 << 26
#: Lines that may pass before the first row of numbers.
_MOST_TITLES = 20


def arriving(stream: Any, model: Model, reading: dict[str, Any]) -> Iterator[Array]:
    """Raw samples, each time that the binary `stream` has completed some. Never waits for more."""
    request = Request(model=model, labelled=False, **reading)
    batches = _lines(stream, request.encoding or "utf-8-sig")
    with naming("standard input"):
        if model.geometry.encoder.kind == "ngram":
            texts = ([line.strip() for line in lines if line.strip()] for lines in batches)
            yield from map(np.array, filter(None, texts))
            return
        windowed = model.shape is not None and bool(model.columns or model.schema.stride)
        sensor, kept, skip = Sensor.of(model, "uart"), np.empty((0, 0)), 0
        sensor = replace(sensor, stride=request.stride or sensor.stride)
        for rows in _rows(batches, request, every_row=not windowed):
            if not windowed:
                yield rows
                continue
            rows, skip = rows[skip:], max(skip - len(rows), 0)
            kept = np.concatenate([kept, rows]) if len(kept) else rows
            if len(windows := sensor.windows(kept)):
                used = len(windows) * sensor.stride
                kept, skip = kept[used:], max(used - len(kept), 0)
                yield windows


def _lines(stream: Any, encoding: str) -> Iterator[list[str]]:
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), True)
    rest, data = "", b"."
    while data:
        data = stream.read1(1 << 20)
        try:
            *lines, rest = (rest + decoder.decode(data, not data) + "\n" * (not data)).split("\n")
        except UnicodeError:
            raise ThermoHDError(f"it is not {encoding} text: give its --encoding") from None
        if len(rest) > _MOST_BYTES:
            raise ThermoHDError(f"a line is over {_MOST_BYTES >> 20} MB long")
        yield [f"{line}\n" for line in lines]


def _rows(batches: Iterator[list[str]], request: Request, *, every_row: bool) -> Iterator[Array]:
    """The layout is settled on the lines up to the first row of numbers, and then kept."""
    head: list[str] = []
    parser = None
    for lines in filter(None, batches):
        if parser is None:
            head += lines
            if (heading := _layout(head, request)) is None:
                continue
            parser, lines = RowParser(heading, heading.skip), head[heading.skip :]
        chunk = parser.parse("".join(lines), every_row=every_row, last=False)
        parser.give_notice("", every_row=every_row)
        if len(chunk.lines):
            yield _values(chunk, parser.heading, request)
    if parser is None and "".join(head).strip():
        raise ThermoHDError("it has no row of numbers")


def _values(chunk: Chunk, heading: Heading, request: Request) -> Array:
    source = source_of(heading, lambda _: iter([chunk])).respelt(request.names)
    rows = Rows(source, None, replace(request, bare=True))
    rows.add(source, None)
    return rows.dataset().samples.x


def _layout(head: list[str], request: Request) -> Heading | None:
    named, names = False, [folded(name) for name in request.expected]
    for line in head:
        cells = line.translate(str.maketrans(',;|"', "    ")).split()
        # A title may hold a number too, but few.
        if (numbers := sum(map(is_number, cells))) and (named or 2 * numbers > len(cells)):
            break
        named |= bool(names) and all(name in folded(line) for name in names)
    else:
        if len(head) > _MOST_TITLES:
            raise ThermoHDError(f"its first {_MOST_TITLES} lines have no row of numbers")
        return None
    heading = find_heading(head, request.expected)
    if heading.skip >= len(head):
        return None
    columns = request.columns
    if columns and heading.names == [unnamed(n + 1) for n in range(len(columns))]:
        log.info("The columns are taken to be the model's, in its order")
        return replace(heading, names=list(columns))
    return heading
