"""Reading the files of a `Layout` into one `Dataset`, a part at a time."""

import logging
from dataclasses import replace

import numpy as np

from thermohd.data.dataset import Dataset, Samples, format_list
from thermohd.golden.arrays import Array, factorized
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.schema import Schema
from thermohd.golden.progress import track
from thermohd.readers.entry import IMAGES, TABLES, TEXT, Entry
from thermohd.readers.formats.text import read_lines
from thermohd.readers.labels import as_labels
from thermohd.readers.names import PARTS, TEST, TRAINING, VALIDATION, is_label_name, is_normal
from thermohd.readers.request import Request, check_size, errors_prefixed
from thermohd.readers.source import Source
from thermohd.readers.tabular.roles import LABEL_COPY
from thermohd.readers.tabular.rows import RowCollector
from thermohd.readers.tabular.windows import windowed

from .layout import Layout

log = logging.getLogger(__name__)

#: A last column of at most this many distinct whole numbers may be the label.
_MAX_LABEL_VALUES = 10


def assemble(layout: Layout, request: Request) -> Dataset:
    """Read every part of `layout`. The training part fixes the schema for the other parts."""
    parts = {part: [e for e in layout.entries if (e.part or TRAINING) == part] for part in PARTS}
    parts = {part: entries for part, entries in parts.items() if entries}
    if request.is_off("parts"):
        parts = {TRAINING: layout.entries}
    if TRAINING not in parts:
        if request.learning or (request.labelled and not request.model):
            raise ThermoHDError(
                f"it has only a {' and a '.join(parts)} part, and nothing is learnt from that: "
                "add the training part, or give --parts none"
            )
        parts = {TRAINING: parts.get(TEST) or parts[VALIDATION]}
    first = None
    samples_by_part = {}
    for part, entries in parts.items():
        dataset = _read_part(layout, entries, replace(request, like=first))
        if first and first.samples.codes is not None and dataset.samples.codes is None:
            log.warning("Left out the %s part, which has no labels", part)
            continue
        first = first or dataset
        samples_by_part[part] = dataset.samples
    assert first is not None
    if len(samples_by_part) == 1:
        return first
    # With no test part, the validation part is scored, and so must not choose options.
    test = samples_by_part.get(TEST) or samples_by_part.pop(VALIDATION)
    return replace(first, test=test, validation=samples_by_part.get(VALIDATION))


def _read_part(layout: Layout, entries: list[Entry], request: Request) -> Dataset:
    """Read the `entries` of one part, with the reader for the layout's kind of data."""
    several = len({entry.file for entry in layout.entries}) > 1
    if layout.kind == TABLES:
        return _read_tables(layout, entries, request, several)
    if layout.kind == IMAGES:
        from thermohd.readers.formats.images import read_images

        dataset = read_images([entry.file for entry in entries], request)
        samples = _with_labels_and_runs(dataset.samples, entries, [1] * len(entries), by_file=False)
        return replace(dataset, samples=samples)
    if layout.kind == TEXT:
        request.refuse_other_options("text")
        for entry in entries:
            with errors_prefixed(entry.name if several else ""):
                entry.samples = read_lines(entry.file, request)
    pieces = [entry.samples for entry in entries if entry.samples is not None]
    samples = pieces[0] if len(pieces) == 1 else _joined(pieces, entries)
    samples = _with_labels_and_runs(
        samples, entries, list(map(len, pieces)), by_file=layout.kind != TEXT
    )
    return Dataset(samples) if layout.kind == TEXT else dataset_from_arrays(samples, request)


def dataset_from_arrays(samples: Samples, request: Request) -> Dataset:
    """Make a `Dataset` from samples that came as arrays, cutting rows into windows if needed.

    Windows are cut if the user asks for them, or if the rows are channels of a model's windows.
    """
    request.refuse_other_options("arrays", "window", "stride")
    window, stride, shape = request.window, request.stride, request.shape
    if shape and request.schema.stride and samples.x.shape[1:] == shape[1:]:
        window, stride = shape[0], stride or request.schema.stride
    elif shape and samples.x.shape[1:] == shape:
        window = None
    if stride and not window:
        raise ThermoHDError("--stride needs --window, and rows to cut windows from")
    return Dataset(windowed(samples, window, stride), schema=Schema(stride=stride or window))


def _joined(pieces: list[Samples], entries: list[Entry]) -> Samples:
    """Concatenate the samples of several files. Labels and runs are kept if every file has them."""
    for piece, entry in zip(pieces, entries, strict=True):
        if piece.x.shape[1:] != pieces[0].x.shape[1:]:
            raise ThermoHDError(
                f"{entry.name} has samples of shape {piece.x.shape[1:]}, but {entries[0].name} has "
                f"{pieces[0].x.shape[1:]}"
            )
    check_size(sum(piece.x.size for piece in pieces))

    def concatenated(attribute: str) -> Array | None:
        arrays = [getattr(piece, attribute) for piece in pieces]
        return None if any(array is None for array in arrays) else np.concatenate(arrays)

    return Samples(concatenated("x"), concatenated("y"), concatenated("runs"))


def _with_labels_and_runs(
    samples: Samples, entries: list[Entry], sizes: list[int], *, by_file: bool
) -> Samples:
    """Give `samples` the labels and runs of their `entries`, which have `sizes` samples each.

    Runs come from folders, or from files if `by_file` is set and some class has several files.
    """
    entry_of_sample = np.repeat(np.arange(len(entries)), sizes)
    labels = [entry.label for entry in entries]
    if all(labels):
        samples.classes, codes = factorized(as_labels(labels))
        samples.codes = codes[entry_of_sample]
    names = list(dict.fromkeys(entry.run for entry in entries))
    one_for_each_class = len(names) == len(set(labels)) and all(labels)
    by_folder = entries[0].run != entries[0].name
    names_are_runs = by_folder or (by_file and not one_for_each_class)
    if samples.runs is None and len(names) > 1 and names_are_runs:
        numbers = {name: n for n, name in enumerate(names)}
        samples.runs = np.array([numbers[entry.run] for entry in entries])[entry_of_sample]
        samples.run_names = names
    return samples


def _read_tables(layout: Layout, entries: list[Entry], request: Request, several: bool) -> Dataset:
    """Read the tables of one part. If the data has `several` files, errors name the file."""
    request = replace(request, recordings=layout.label_place is not None)
    rows = None
    labelled = all(entry.label for entry in entries)
    for entry in track(entries, "reading files") if several else entries:
        with errors_prefixed(entry.name if several else ""):
            label = None if labelled else _label_column(entry.table, request, several)
            rows = rows or RowCollector(entry.table, label, request)
            rows.add(entry.table, label, run=entry.run, run_label=entry.label if labelled else "")
        entry.source = None
    assert rows is not None
    dataset = rows.dataset()
    if layout.label_place and not (request.precedent or request.label_from):
        _refuse_ambiguous_labels(dataset, layout.label_place)
    if layout.label_column:
        return replace(dataset, schema=replace(dataset.schema, label_column=layout.label_column))
    return dataset


def _label_column(table: Source, request: Request, several: bool) -> str | None:
    """Return the table's column of classes, or None. Only a training part must have one."""
    if request.like:
        return request.label_column_or_none(table.names, table.label)
    label = request.find_label_column(table.names, table.label)
    if label is None and request.labelled and not request.precedent:
        others = ", or take them from names with --label-from" if several else ""
        raise ThermoHDError(
            f"name the column of classes with --label{others}; it has {format_list(table.names)}"
        )
    return label


def _refuse_ambiguous_labels(dataset: Dataset, place: str) -> None:
    """Refuse to take the classes from paths if a column of the tables could equally hold them."""
    schema, classes = dataset.schema, list(dataset.samples.counts())
    explained = {
        n for n, reason in schema.left_out.items() if reason in (LABEL_COPY, "ignored", "empty")
    }
    candidates = [n for n in (*(schema.columns or ()), *schema.left_out) if is_label_name(n)]
    if place == "name" and not any(is_normal(str(label)) for label in classes):
        last = dataset.samples.x[..., -1]
        candidates += schema.categories
        if (last == np.rint(last)).all() and 1 < len(np.unique(last)) <= _MAX_LABEL_VALUES:
            candidates += (schema.columns or ())[-1:]
    if candidates := [name for name in candidates if name not in explained]:
        raise ThermoHDError(
            f"the classes may be {format_list(classes)} (--label-from {place}), or those in column "
            f"{candidates[0]!r} (--label {candidates[0]!r}): say which"
        )
