"""One file of the data, and what has been decided about it."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field

from thermohd.data.dataset import Samples, listing

from .data_file import DataFile
from .source import Source

log = logging.getLogger(__name__)

IMAGES, TEXT, TABLES, ARRAYS = "images", "text", "tables", "arrays"


@dataclass(eq=False)
class Entry:
    """`place` has the names of the file's folders and its stem, less any that only name a part.

    `label` is the class of all its samples, unless it holds its own labels. It is of one `run` and
    of one `part`. Once it has been opened, it has a `source` or `samples`.
    """

    file: DataFile
    place: list[str] = field(default_factory=list)
    part: str | None = None
    label: str = ""
    run: str = ""
    source: Source | None = None
    samples: Samples | None = None

    def __post_init__(self) -> None:
        self.place = self.place or [*self.file.name.parent.parts, self.file.stem]
        self.run = self.run or self.name

    @property
    def name(self) -> str:
        return str(self.file.name)

    @property
    def folders(self) -> list[str]:
        return self.place[:-1]

    @property
    def table(self) -> Source:
        assert self.source is not None
        return self.source


def pass_over(files: Iterable[DataFile], reason: str) -> None:
    """Give notice of files that are not read."""
    if names := [str(file.name) for file in files]:
        log.warning("Left out %s: %s", reason, listing(names))
