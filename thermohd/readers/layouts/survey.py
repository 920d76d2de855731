"""Telling the data in a folder from the side files around it, by their contents."""

import statistics
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from thermohd.golden.errors import ThermoHDError
from thermohd.golden.progress import track
from thermohd.readers.data_file import DataFile
from thermohd.readers.entry import ARRAYS, IMAGES, TABLES, TEXT, Entry
from thermohd.readers.formats.arrays import read_samples
from thermohd.readers.formats.tables import open_table
from thermohd.readers.request import Request, is_unnamed, naming

#: A text in which over this share of the characters are digits is a table, and not prose.
_DIGITS = 0.3
_JUDGED_CHARACTERS = 1 << 15
#: A smaller table beside images is a note on them.
_NOTE_BYTES = 1 << 10
#: A table with other columns, and under this share of the data files' size, is a side file.
_SIDE_SHARE = 0.25


@dataclass
class Survey:
    """The `entries` hold data of one `kind`. The `side` files may at most hold its labels."""

    kind: str
    entries: list[Entry]
    side: list[DataFile] = field(default_factory=list)


def survey_file(file: DataFile, request: Request) -> Survey:
    """What a single file holds."""
    if not file.size:
        raise ThermoHDError("it is empty")
    if file.format == "image":
        return Survey(IMAGES, [Entry(file)])
    if file.format == "text" and request.wants_text:
        return Survey(TEXT, [Entry(file)])
    if entries := _array_entries(file, request):
        return Survey(ARRAYS, entries)
    return Survey(TABLES, [_opened(file, request)])


def survey_folder(files: list[DataFile], request: Request) -> Survey:
    """The data among a folder's `files`: those of the commonest kind that are like each other."""
    usable = [file for file in files if file.size and file.format]
    images = [file for file in usable if file.format == "image"]
    others = [file for file in usable if file.format != "image"]
    prose = [file for file in others if file.suffix == ".txt" and _is_prose(file, request)]
    if images and len(images) > sum(_could_be_recording(file, request) for file in others):
        found = Survey(IMAGES, list(map(Entry, images)))
    elif 2 * len(prose) > len(others):
        found = Survey(TEXT, list(map(Entry, prose)))
    elif others:
        found = _arrays(others, request) or _tables(others, request)
    else:
        raise ThermoHDError("it holds no tables, recordings, arrays, images or text")
    used = {entry.file for entry in found.entries}
    found.side = [file for file in files if file not in used]
    return found


def _has_numbers(file: DataFile, request: Request) -> bool:
    try:
        with file.text(request.encoding) as text:
            head = "".join(text.read(_JUDGED_CHARACTERS).split())
    except ThermoHDError:
        return False
    return sum(map(head.count, "0123456789")) > _DIGITS * len(head)


def _is_prose(file: DataFile, request: Request) -> bool:
    if request.wants_text or request.label or request.columns:
        return request.wants_text
    return not _has_numbers(file, request)


def _could_be_recording(file: DataFile, request: Request) -> bool:
    if file.size < _NOTE_BYTES or file.format == "JSON":
        return False
    return file.format != "text" or _has_numbers(file, request)


def _array_entries(file: DataFile, request: Request) -> list[Entry]:
    return [Entry(file, part=part, samples=s) for part, s in read_samples(file, request).items()]


def _arrays(files: list[DataFile], request: Request) -> Survey | None:
    """The files of whole samples, if the largest file is one. A bare matrix is a recording."""
    largest = max(files, key=lambda file: (file.format == "ts", file.size))
    with naming(largest.name):
        first = _array_entries(largest, request)
    if not any(e.samples and (e.samples.codes is not None or e.samples.x.ndim > 2) for e in first):
        return None
    entries = []
    for file in (file for file in files if file.suffix == largest.suffix):
        with naming(file.name):
            entries += first if file == largest else _array_entries(file, request)
    return Survey(ARRAYS, entries)


def _opened(file: DataFile, request: Request) -> Entry:
    return Entry(file, source=open_table(file, request, request.expected))


def _tables(files: list[DataFile], request: Request) -> Survey:
    """The tables with the columns that hold the most numbers, and all that could be like them."""
    entries, faults = [], {}
    for file in track(files, "opening files"):
        try:
            with naming(file.name):
                entries.append(_opened(file, request))
        except ThermoHDError as error:
            faults[file] = error
    if not entries:
        raise faults[max(faults, key=lambda file: file.size)]
    main = _main_tables(entries, request)
    for file, fault in faults.items():
        if main.is_sizeable(file) or (file.size > main.size and file.format != "text"):
            raise fault
    return Survey(TABLES, [entry for entry in entries if main.is_like(entry, request)])


@dataclass(frozen=True)
class _MainTables:
    """What the tables that are surely data have in common, and their usual `size` in bytes."""

    columns: frozenset[str]
    suffix: str
    size: float
    stems: set[PurePosixPath]
    folders: set[PurePosixPath]
    have_labels: bool

    def is_sizeable(self, file: DataFile) -> bool:
        return file.suffix == self.suffix and file.size >= _SIDE_SHARE * self.size

    def is_like(self, entry: Entry, request: Request) -> bool:
        """Whether the entry is data too."""
        file, table = entry.file, entry.table
        if file.suffix != self.suffix and file.name.with_suffix("") in self.stems:
            return False  # It is the same table in another format, or the settings for it.
        if self.columns == frozenset(table.names):
            return self.is_sizeable(file) or table.numeric > 0
        shared = self.columns.intersection(name for name in table.names if not is_unnamed(name))
        has_labels = request.label_in(table.names) is not None
        if 2 * len(shared) >= len(self.columns) or len(shared) == len(table.names):
            return True
        # A large table may be another sensor's, or a run saved differently. That must be seen.
        alone = file.name.parent not in self.folders and file.size >= self.size
        large = self.is_sizeable(file) or alone
        return large and table.numeric > 0 and has_labels == self.have_labels


def _main_tables(entries: list[Entry], request: Request) -> _MainTables:
    """Of the tables that have the columns asked for, the kind that holds the most numbers."""
    wanted = set(request.columns or ())
    kinds: dict[tuple[frozenset[str], str], list[Entry]] = {}
    for entry in [e for e in entries if wanted <= set(e.table.names)] or entries:
        kinds.setdefault((frozenset(entry.table.names), entry.file.suffix), []).append(entry)
    main = max(
        kinds.values(), key=lambda kind: sum(1 + e.file.size * e.table.numeric for e in kind)
    )
    return _MainTables(
        columns=frozenset(main[0].table.names),
        suffix=main[0].file.suffix,
        size=statistics.median(entry.file.size for entry in main),
        stems={entry.file.name.with_suffix("") for entry in main},
        folders={entry.file.name.parent for entry in main},
        have_labels=request.label_in(main[0].table.names) is not None,
    )
