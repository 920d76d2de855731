"""Deciding what a file or a folder holds: its data files, their parts, and where the labels are."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from thermohd.data.dataset import format_list
from thermohd.golden.errors import ThermoHDError
from thermohd.readers.data_file import DataFile
from thermohd.readers.entry import ARRAYS, TABLES, Entry, warn_left_out
from thermohd.readers.formats.folders import Unpacker, is_zip, siblings
from thermohd.readers.formats.tables import open_table
from thermohd.readers.names import (
    LABELS,
    PARTS,
    RUNS,
    SAMPLES,
    TEST,
    TRAINING,
    differ_only_in_numbers,
    is_label_name,
    split_role,
)
from thermohd.readers.request import MAX_WHOLE_BYTES, Request, errors_prefixed

from . import label_paths, label_tables
from .parallel_files import (
    Parallel,
    find_parallel_files,
    with_parallel_arrays,
    with_parallel_columns,
)
from .parts import assign_parts, part_column, rows_of_part
from .survey import Survey, survey_file, survey_folder

#: Files count as pairs of data and labels only if their folders have at most this many per pair.
_MAX_FILES_PER_PAIR = 7
#: The formats that a table of labels may have.
_LIST_FORMATS = ("text", "workbook", "Parquet", "ARFF")


@dataclass
class Layout:
    """The data files of a file or a folder, and what has been decided about them.

    kind: `IMAGES`, `TEXT`, `TABLES` or `ARRAYS`.
    entries: an entry for each data file, or for each part of a file that holds several.
    findings: phrases that tell the user how the parts, labels and runs were found.
    label_place: the value of `--label-from` that applies, if paths gave the labels.
    label_column: the column that gave the labels, if a table of labels did.
    """

    kind: str
    entries: list[Entry]
    findings: dict[str, str] = field(default_factory=dict)
    label_place: str | None = None
    label_column: str | None = None


def find_layout(path: Path, request: Request, unpacker: Unpacker) -> Layout:
    """Work out the layout of the file, folder or archive at `path`."""
    files = unpacker.files(path)
    if path.is_dir() or (is_zip(path) and len(files) != 1):
        return _folder_layout(files, request)
    (file,) = files
    survey = survey_file(file, request)
    layout = Layout(survey.kind, survey.entries)
    if request.labelled is not False and not any(_has_labels(e, request) for e in layout.entries):
        if request.label_from == "name":
            layout.entries, layout.label_place = label_paths.label_from_paths(
                layout.entries, layout.kind, request
            )
        elif parallel := find_parallel_files([file, *siblings(path)]).get(file):
            unpacked = {role: unpacker.unpacked(other) for role, other in parallel.items()}
            _attach_parallel_files(layout, layout.entries[0], unpacked, request)
    return with_parts_from_column(layout, request)


def _has_labels(entry: Entry, request: Request) -> bool:
    """Return whether the file holds its own labels."""
    if entry.source is None:
        return entry.samples is not None and entry.samples.codes is not None
    names = entry.source.names
    ambiguous = not (request.label or request.label_from) and sum(map(is_label_name, names)) > 1
    return ambiguous or request.label_column_or_none(names, entry.source.label) is not None


def _attach_parallel_files(
    layout: Layout, entry: Entry, parallel: Parallel, request: Request
) -> None:
    """Add the labels and runs of its `parallel` files to `entry`, and record the finding."""
    if entry.samples is not None:
        entry.samples = with_parallel_arrays(entry.samples, parallel, request)
    elif entry.source is not None:
        entry.source = with_parallel_columns(entry.source, parallel, request)
    for role, subject in ((LABELS, "labels"), (RUNS, "runs")):
        if role in parallel and entry.part in (None, TRAINING):
            layout.findings.setdefault(subject, f"from the file {parallel[role].name}")


def _folder_layout(files: list[DataFile], request: Request) -> Layout:
    """Work out the layout of the `files` in a folder or an archive."""
    parallel = find_parallel_files([file for file in files if file.size and file.format])
    paired = {file.name.parent for file in parallel}
    # One `data.csv` and a `labels.csv` among many runs are not a pair.
    if sum(file.name.parent in paired for file in files) > _MAX_FILES_PER_PAIR * len(parallel):
        parallel = {}
    parallel_members = {file for roles in parallel.values() for file in roles.values()}
    survey = _survey_pairs(parallel, files, request) if parallel else survey_folder(files, request)
    layout = Layout(survey.kind, survey.entries)
    label_lists = [] if parallel else _label_from_lists(layout, survey, request)
    side = [f for f in survey.side if f not in parallel_members and f not in label_lists]
    warn_left_out(side, "the side files, which are empty or unlike the data")

    if len({entry.part for entry in layout.entries}) == 1:
        layout.entries, finding = assign_parts(layout.entries, request)
        layout.findings |= {"parts": finding} if finding else {}
    for entry in layout.entries if request.labelled is not False else ():
        if entry.file in parallel and not _has_labels(entry, request):
            with errors_prefixed(entry.name):
                _attach_parallel_files(layout, entry, parallel[entry.file], request)
    if request.labelled is not False and "labels" not in layout.findings:
        _label_from_contents_or_paths(layout, request)
    return with_parts_from_column(layout, request)


def _survey_pairs(
    parallel: dict[DataFile, Parallel], files: list[DataFile], request: Request
) -> Survey:
    """Survey the files that have parallel labels, and a matching test file that has none."""
    unlabelled = [
        f for f in files if split_role(f.stem) == (SAMPLES, (TEST,)) and f not in parallel
    ]
    surveys = []
    for file in (*parallel, *unlabelled):
        with errors_prefixed(file.name):
            surveys.append(survey_file(file, request))
    entries = [entry for survey in surveys for entry in survey.entries]
    used = {entry.file for entry in entries}
    return Survey(surveys[0].kind, entries, [file for file in files if file not in used])


def _label_from_lists(layout: Layout, survey: Survey, request: Request) -> list[DataFile]:
    """Label the entries from side files that list them, and return those side files."""
    lists = list(filter(label_tables.is_edge_impulse_list, survey.side))
    if request.label_from or any(_has_labels(entry, request) for entry in layout.entries):
        return []
    if lists and not request.label:
        if request.labelled is not False:
            layout.entries = label_tables.label_from_edge_impulse(layout.entries, lists)
            layout.findings["labels"] = f"from the file {lists[0].name}"
        return lists
    tables = _tables_of_labels(survey.side, request)
    if not tables or request.labelled is False:
        return [table.file for table in tables]
    label = request.find_label_column(tables[0].table.names)
    assert label is not None
    try:
        layout.entries = label_tables.label_from_table(layout.entries, tables, label)
    except ThermoHDError:
        if request.label or not label_paths.in_class_folders(layout.entries):
            raise
        return []
    label_paths.assign_runs(layout.entries)
    layout.findings["labels"] = f"from column {label!r} of {tables[0].name}"
    layout.label_column = label
    return [table.file for table in tables]


def _tables_of_labels(side: list[DataFile], request: Request) -> list[Entry]:
    """Open the side files that are tables with a column of labels."""
    tables, expected = [], [*filter(None, [request.known_label])]
    for file in side:
        if 0 < file.size < MAX_WHOLE_BYTES and file.format in _LIST_FORMATS:
            with suppress(ThermoHDError):
                tables.append(Entry(file, source=open_table(file, request, expected)))
    # A column number would match any table, so only a column name identifies a table of labels.
    named = replace(request, label=None) if request.label and not request.header_names else request
    return [table for table in tables if _has_labels(table, named)]


def _label_from_contents_or_paths(layout: Layout, request: Request) -> None:
    """Check that the files hold their own labels, or else label them from their paths."""
    entries = layout.entries
    self_labelled = [entry for entry in entries if _has_labels(entry, request)]
    # A column called `label` in a folder for each class usually repeats the folder's name.
    by_folder = (
        layout.kind == TABLES and not request.known_label and label_paths.in_class_folders(entries)
    )
    if self_labelled and not by_folder and not request.label_from:
        if lacking := [e.name for e in entries if e.part != TEST and not _has_labels(e, request)]:
            what = "labels" if layout.kind == ARRAYS else "column of labels"
            raise ThermoHDError(
                f"the {what} has to be in every run or in one table of labels, but it is not in "
                f"{format_list(lacking)}"
            )
        folders = {"/".join(entry.folders) for entry in entries}
        if len(folders) > 2 and differ_only_in_numbers(folders):
            label_paths.assign_runs(entries)
    elif request.label:
        raise ThermoHDError(
            f"the column {request.label!r} has to be in every run or in one table of labels, but "
            "it is in no file"
        )
    else:
        layout.entries, layout.label_place = label_paths.label_from_paths(
            entries, layout.kind, request
        )
        if layout.label_place:
            layout.findings["labels"] = label_paths.FINDINGS[layout.label_place]


def with_parts_from_column(layout: Layout, request: Request) -> Layout:
    """Split the layout's single table into an entry for each part, if a column names the parts."""
    (entry, *others) = layout.entries
    # `predict` gives a result for every row, whatever its part.
    if others or entry.source is None or request.is_off("parts") or request.labelled is False:
        return layout
    label = request.label_column_or_none(entry.source.names, entry.source.label)
    if column_and_parts := part_column(entry.source, label):
        column, parts = column_and_parts
        layout.entries = [
            replace(entry, part=part, source=rows_of_part(entry.source, column, part))
            for part in PARTS
            if part in parts
        ]
        layout.findings["parts"] = f"named by column {column!r}"
    return layout
