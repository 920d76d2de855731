"""Reading samples from a stream of text as its rows arrive."""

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
from thermohd.readers.formats.delimited import table_from_heading
from thermohd.readers.formats.heading import Heading, find_heading
from thermohd.readers.formats.row_parser import RowParser
from thermohd.readers.request import Request, default_column_name, errors_prefixed
from thermohd.readers.source import Chunk

from .rows import RowCollector

log = logging.getLogger(__name__)

_MAX_LINE_LENGTH = 1 << 26
#: At most this many lines may come before the first row of numbers.
_MAX_TITLE_LINES = 20


def live_samples(stream: Any, model: Model, reading: dict[str, Any]) -> Iterator[Array]:
    """Yield an array of unscaled samples whenever the binary `stream` has completed some.

    `reading` has the user's reading options. A complete sample is never held back to wait for more
    input.
    """
    request = Request(model=model, labelled=False, **reading)
    batches = _line_batches(stream, request.encoding or "utf-8-sig")
    with errors_prefixed("standard input"):
        if model.geometry.encoder.reads_text:
            texts = ([line.strip() for line in lines if line.strip()] for lines in batches)
            yield from map(np.array, filter(None, texts))
            return
        windowed = model.shape is not None and bool(model.columns or model.schema.stride)
        sensor = Sensor.of(model, "uart")
        sensor = replace(sensor, stride=request.stride or sensor.stride)
        kept = np.empty((0, 0))
        # A stride longer than the window skips rows that may not have arrived yet.
        skip = 0
        for rows in _feature_batches(batches, request, every_row=not windowed):
            if not windowed:
                yield rows
                continue
            rows, skip = rows[skip:], max(skip - len(rows), 0)
            kept = np.concatenate([kept, rows]) if len(kept) else rows
            if len(windows := sensor.windows(kept)):
                used = len(windows) * sensor.stride
                kept, skip = kept[used:], max(used - len(kept), 0)
                yield windows


def _line_batches(stream: Any, encoding: str) -> Iterator[list[str]]:
    """Yield the lines that each read from `stream` completes, each with its newline."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), True)
    rest, at_end = "", False
    while not at_end:
        data = stream.read1(1 << 20)
        at_end = not data
        try:
            text = rest + decoder.decode(data, at_end)
        except UnicodeError:
            raise ThermoHDError(f"it is not {encoding} text: give its --encoding") from None
        *lines, rest = (f"{text}\n" if at_end else text).split("\n")
        if len(rest) > _MAX_LINE_LENGTH:
            raise ThermoHDError(f"a line is over {_MAX_LINE_LENGTH >> 20} MB long")
        yield [f"{line}\n" for line in lines]


def _feature_batches(
    batches: Iterator[list[str]], request: Request, *, every_row: bool
) -> Iterator[Array]:
    """Yield the features of the rows in each batch of lines.

    The heading is found from the lines up to the first row of numbers, and does not change.
    """
    head: list[str] = []
    parser = None
    for lines in filter(None, batches):
        if parser is None:
            head += lines
            if (heading := _heading_so_far(head, request)) is None:
                continue
            parser, lines = RowParser(heading, heading.skip), head[heading.skip :]
        chunk = parser.parse("".join(lines), every_row=every_row, last=False)
        parser.warn_of_skipped_lines("", every_row=every_row)
        if len(chunk.lines):
            yield _chunk_features(chunk, parser.heading, request)
    if parser is None and "".join(head).strip():
        raise ThermoHDError("it has no row of numbers")


def _chunk_features(chunk: Chunk, heading: Heading, request: Request) -> Array:
    """Convert a chunk of rows to the model's features."""
    source = table_from_heading(heading, lambda _: iter([chunk])).with_matching_names(request.names)
    rows = RowCollector(source, None, replace(request, rows_as_given=True))
    rows.add(source, None)
    return rows.dataset().samples.x


def _heading_so_far(head: list[str], request: Request) -> Heading | None:
    """Return the heading of the lines so far, or None if no row of numbers has arrived yet."""
    names = [folded(name) for name in request.header_names]
    header_seen = False
    for line in head:
        cells = line.translate(str.maketrans(',;|"', "    ")).split()
        # A title may hold numbers too, but they are a minority of its words.
        if (numbers := sum(map(is_number, cells))) and (header_seen or 2 * numbers > len(cells)):
            break
        header_seen |= bool(names) and all(name in folded(line) for name in names)
    else:
        if len(head) > _MAX_TITLE_LINES:
            raise ThermoHDError(f"its first {_MAX_TITLE_LINES} lines have no row of numbers")
        return None
    heading = find_heading(head, request.header_names)
    if heading.skip >= len(head):
        return None
    columns = request.columns
    if columns and heading.names == [default_column_name(n + 1) for n in range(len(columns))]:
        log.info("The columns are taken to be the model's, in its order")
        return replace(heading, names=list(columns))
    return heading
