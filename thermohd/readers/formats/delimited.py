"""Opening delimited text, such as CSV, as a table that is read in chunks."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from itertools import islice
from typing import TextIO

from thermohd.golden.errors import ThermoHDError
from thermohd.readers.source import Chunk, Source

from .heading import Heading, find_heading
from .row_parser import RowParser

#: The heading is searched for in about this many lines, or fewer if they are long.
_HEAD_LINES = 500
_HEAD_CHARACTERS = 1 << 19
#: A block of text has this many characters, or `_COLUMN_CHARACTERS` a column if that is more.
CHUNK_CHARACTERS = 1 << 22
_COLUMN_CHARACTERS = 1 << 12
#: If more than this share of the rows is damaged, the heading is probably wrong: refuse the file.
_MAX_DAMAGED_SHARE = 0.1

Opener = Callable[[], AbstractContextManager[TextIO]]


def open_delimited(opener: Opener, expected: Sequence[str], name: str = "") -> Source:
    """Return the table in the text that `opener` opens, with every cell as it was written.

    The header is recognised by the `expected` column names, if there are any. Warnings call the
    file `name`.
    """
    with opener() as file:
        head = list(islice(file, 20))
        longest = max(map(len, head), default=1)
        head += islice(file, min(_HEAD_LINES, _HEAD_CHARACTERS // longest))
    if sum(line.count("\0") for line in head) > sum(map(len, head)) / 4:
        raise ThermoHDError("it is not text in a usual encoding: give its --encoding")
    heading = find_heading([line.replace("\0", "") for line in head], expected)

    def chunks(every_row: bool) -> Iterator[Chunk]:
        parser = RowParser(heading, heading.skip)
        size = min(max(CHUNK_CHARACTERS, _COLUMN_CHARACTERS * heading.width), 16 * CHUNK_CHARACTERS)
        with opener() as file, ThreadPoolExecutor(1) as worker:
            for _ in range(heading.skip):
                file.readline()
            text, parsed = _read_block(file, size), None
            # While the caller converts one chunk, the worker parses the next.
            while text:
                following = _read_block(file, size)
                parsing = worker.submit(parser.parse, text, every_row=every_row, last=not following)
                if parsed:
                    yield parsed.result()
                text, parsed = following, parsing
            if parsed:
                yield parsed.result()
        if len(parser.damaged) > _MAX_DAMAGED_SHARE * parser.rows:
            raise ThermoHDError(
                f"line {parser.damaged[0]} has more values or fewer than the table has columns "
                f"({len(parser.damaged):,} of its {parser.rows:,} rows do): correct those rows"
            )
        if every_row:
            # The caller expects a result for each row, so it must hear of every skipped line.
            parser.remarks[:0] = heading.unit_lines
        parser.warn_of_skipped_lines(name, every_row=every_row)

    return table_from_heading(heading, chunks)


def table_from_heading(heading: Heading, chunks: Callable[[bool], Iterator[Chunk]]) -> Source:
    """Return the table that has the columns of `heading` and the rows that `chunks` yields."""
    return Source(
        [name for name in heading.names if name],
        chunks,
        decimal=heading.decimal,
        left_out=heading.left_out,
        numeric=heading.numeric,
        first_row=heading.first_row,
    )


def _read_block(file: TextIO, size: int) -> str:
    """Read about `size` characters, up to the end of a line that is not inside a quoted cell."""
    text = file.read(size) + file.readline()
    quotes = text.count('"') if '"' in text else 0  # Searching is much faster than counting.
    more: list[str] = []
    while quotes % 2 and len(more) < _HEAD_LINES and (line := file.readline()):
        quotes += line.count('"')
        more.append(line)
    return text + "".join(more)
