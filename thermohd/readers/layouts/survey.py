"""Telling the data files in a folder from the side files around them, by their contents."""

import statistics
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from thermohd.golden.errors import ThermoHDError
from thermohd.golden.progress import track
from thermohd.readers.data_file import DataFile
from thermohd.readers.entry import ARRAYS, IMAGES, TABLES, TEXT, Entry
from thermohd.readers.formats.arrays import read_samples
from thermohd.readers.formats.tables import open_table
from thermohd.readers.request import Request, errors_prefixed, is_unnamed

#: A text in which more than this share of the characters are digits is a table, and not prose.
_DIGIT_SHARE = 0.3
#: That share is measured on this many characters at the start of the file.
_EXAMINED_CHARACTERS = 1 << 15
#: Beside images, a file with fewer bytes than this is a note, and not a recording.
_NOTE_BYTES = 1 << 10
#: A table with other columns, and under this share of the data files' size, is a side file.
_SIDE_SHARE = 0.25


@dataclass
class Survey:
    """The files of a folder, sorted into `entries` with data of one `kind`, and `side` files.

    A side file is not data, but it may be a table of labels.
    """

    kind: str
    entries: list[Entry]
    side: list[DataFile] = field(default_factory=list)


def survey_file(file: DataFile, request: Request) -> Survey:
    """Open a single file, and find which kind of data it holds."""
    if not file.size:
        raise ThermoHDError("it is empty")
    if file.format == "image":
        return Survey(IMAGES, [Entry(file)])
    if file.format == "text" and request.wants_text:
        return Survey(TEXT, [Entry(file)])
    if entries := _array_entries(file, request):
        return Survey(ARRAYS, entries)
    return Survey(TABLES, [_table_entry(file, request)])


def survey_folder(files: list[DataFile], request: Request) -> Survey:
    """Find the data among a folder's `files`: the similar files of the commonest kind."""
    usable = [file for file in files if file.size and file.format]
    images = [file for file in usable if file.format == "image"]
    others = [file for file in usable if file.format != "image"]
    prose = [file for file in others if file.suffix == ".txt" and _is_prose(file, request)]
    if images and len(images) > sum(_could_be_recording(file, request) for file in others):
        survey = Survey(IMAGES, list(map(Entry, images)))
    elif 2 * len(prose) > len(others):
        survey = Survey(TEXT, list(map(Entry, prose)))
    elif others:
        survey = _survey_arrays(others, request) or _survey_tables(others, request)
    else:
        raise ThermoHDError("it holds no tables, recordings, arrays, images or text")
    used = {entry.file for entry in survey.entries}
    survey.side = [file for file in files if file not in used]
    return survey


def _has_numbers(file: DataFile, request: Request) -> bool:
    """Return whether so much of a text file is digits that it must be a table."""
    try:
        with file.text(request.encoding) as text:
            head = "".join(text.read(_EXAMINED_CHARACTERS).split())
    except ThermoHDError:
        return False
    return sum(map(head.count, "0123456789")) > _DIGIT_SHARE * len(head)


def _is_prose(file: DataFile, request: Request) -> bool:
    """Return whether a text file holds samples of text, by the options or else by its digits."""
    if request.wants_text or request.label or request.columns:
        return request.wants_text
    return not _has_numbers(file, request)


def _could_be_recording(file: DataFile, request: Request) -> bool:
    """Return whether a file among images may hold readings, and is not just a note or settings."""
    if file.size < _NOTE_BYTES or file.format == "JSON":
        return False
    return file.format != "text" or _has_numbers(file, request)


def _array_entries(file: DataFile, request: Request) -> list[Entry]:
    """Return an entry for each part in a file of whole samples, or none if the file is a table."""
    return [Entry(file, part=part, samples=s) for part, s in read_samples(file, request).items()]


def _survey_arrays(files: list[DataFile], request: Request) -> Survey | None:
    """Read the files of whole samples, or return None if the largest file is not one.

    A matrix with no labels counts as a recording, and so as a table.
    """
    largest = max(files, key=lambda file: (file.format == "ts", file.size))
    with errors_prefixed(largest.name):
        first = _array_entries(largest, request)
    if not any(e.samples and (e.samples.codes is not None or e.samples.x.ndim > 2) for e in first):
        return None
    entries = []
    for file in (file for file in files if file.suffix == largest.suffix):
        with errors_prefixed(file.name):
            entries += first if file == largest else _array_entries(file, request)
    return Survey(ARRAYS, entries)


def _table_entry(file: DataFile, request: Request) -> Entry:
    return Entry(file, source=open_table(file, request, request.header_names))


def _survey_tables(files: list[DataFile], request: Request) -> Survey:
    """Open the files as tables, and keep the main group and every table that resembles it.

    A file that cannot be opened is an error if it is large enough to be data.
    """
    entries, errors = [], {}
    for file in track(files, "opening files"):
        try:
            with errors_prefixed(file.name):
                entries.append(_table_entry(file, request))
        except ThermoHDError as error:
            errors[file] = error
    if not entries:
        raise errors[max(errors, key=lambda file: file.size)]
    main = _main_tables(entries, request)
    for file, failure in errors.items():
        if main.is_sizeable(file) or (file.size > main.size and file.format != "text"):
            raise failure
    return Survey(TABLES, [entry for entry in entries if main.is_like(entry, request)])


@dataclass(frozen=True)
class _MainTables:
    """What the tables that are certainly data have in common. `size` is their median in bytes."""

    columns: frozenset[str]
    suffix: str
    size: float
    stems: set[PurePosixPath]
    folders: set[PurePosixPath]
    have_labels: bool

    def is_sizeable(self, file: DataFile) -> bool:
        """Return whether a file has these tables' suffix, and is not much smaller than they are."""
        return file.suffix == self.suffix and file.size >= _SIDE_SHARE * self.size

    def is_like(self, entry: Entry, request: Request) -> bool:
        """Return whether the entry is data too, and not a side file."""
        file, table = entry.file, entry.table
        if file.suffix != self.suffix and file.name.with_suffix("") in self.stems:
            return False  # It is the same table in another format, or the settings for it.
        if self.columns == frozenset(table.names):
            return self.is_sizeable(file) or table.numeric > 0
        shared = self.columns.intersection(name for name in table.names if not is_unnamed(name))
        has_labels = request.label_column_or_none(table.names) is not None
        if 2 * len(shared) >= len(self.columns) or len(shared) == len(table.names):
            return True
        # A large table may be another sensor's, or a run that was saved differently. It counts as
        # data, so that the mismatch is reported and the file is not silently skipped.
        alone = file.name.parent not in self.folders and file.size >= self.size
        large = self.is_sizeable(file) or alone
        return large and table.numeric > 0 and has_labels == self.have_labels


def _main_tables(entries: list[Entry], request: Request) -> _MainTables:
    """Group the tables by columns and suffix, and describe the group with the most numeric data.

    If some tables have the columns that a model needs, only those are considered.
    """
    wanted = set(request.columns or ())
    groups: dict[tuple[frozenset[str], str], list[Entry]] = {}
    for entry in [e for e in entries if wanted <= set(e.table.names)] or entries:
        groups.setdefault((frozenset(entry.table.names), entry.file.suffix), []).append(entry)
    main = max(
        groups.values(), key=lambda group: sum(1 + e.file.size * e.table.numeric for e in group)
    )
    return _MainTables(
        columns=frozenset(main[0].table.names),
        suffix=main[0].file.suffix,
        size=statistics.median(entry.file.size for entry in main),
        stems={entry.file.name.with_suffix("") for entry in main},
        folders={entry.file.name.parent for entry in main},
        have_labels=request.label_column_or_none(main[0].table.names) is not None,
    )
