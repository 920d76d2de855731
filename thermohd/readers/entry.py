"""`Entry`, which records the part, label and run of one data file."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field

from thermohd.data.dataset import Samples, format_list

from .data_file import DataFile
from .source import Source

log = logging.getLogger(__name__)

#: The kinds of data that a file can hold.
IMAGES, TEXT, TABLES, ARRAYS = "images", "text", "tables", "arrays"


@dataclass(eq=False)
class Entry:
    """One data file, and what has been decided about it so far.

    file: the file itself.
    path_names: the names of the file's folders, outermost first, and then its stem. Names that only
        say which part the file is in are removed once the parts are known.
    part: the training, validation or test part that the file belongs to, if that is known.
    label: the class of all its samples. It is empty if the file holds its own labels.
    run: the name of the run that the file belongs to. By default each file is its own run.
    source: the file's table, once a file of rows has been opened.
    samples: the file's samples, once a file of whole samples has been read.
    """

    file: DataFile
    path_names: list[str] = field(default_factory=list)
    part: str | None = None
    label: str = ""
    run: str = ""
    source: Source | None = None
    samples: Samples | None = None

    def __post_init__(self) -> None:
        self.path_names = self.path_names or [*self.file.name.parent.parts, self.file.stem]
        self.run = self.run or self.name

    @property
    def name(self) -> str:
        """The file's path within the data, for messages."""
        return str(self.file.name)

    @property
    def folders(self) -> list[str]:
        """The names of the folders above the file, outermost first."""
        return self.path_names[:-1]

    @property
    def table(self) -> Source:
        """The file's table, which must have been opened."""
        assert self.source is not None
        return self.source


def warn_left_out(files: Iterable[DataFile], reason: str) -> None:
    """Warn that `files` are not read, if there are any. `reason` describes them."""
    if names := [str(file.name) for file in files]:
        log.warning("Left out %s: %s", reason, format_list(names))
