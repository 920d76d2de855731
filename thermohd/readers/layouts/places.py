"""Labels that come from where a file is: from the name of a folder, or from its own name."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from thermohd.data.dataset import listing
from thermohd.golden.errors import ThermoHDError
from thermohd.readers.cells import is_number, is_time
from thermohd.readers.entry import IMAGES, TABLES, TEXT, Entry, pass_over
from thermohd.readers.names import (
    classes_in_names,
    is_normal,
    is_time_name,
    only_numbered,
    unnumbered,
    words,
)
from thermohd.readers.request import Request
from thermohd.readers.tabular.columns import NUMBERS, Column

FINDINGS = {
    "top-folder": "from the names of the outermost folders",
    "folder": "from the names of the files' folders",
    "numbered-folder": "from the names of the outermost folders, less their numbers",
    "name": "from the names of the files",
}
_SENSOR_NAME = re.compile(r"acc(el.*)?|gyr.*|mag(net.*)?|gravity|[xyz]")
#: Readings whose spread differs by this factor, in every folder, are of different sensors.
_OTHER_SCALE = 4


def unwrap(entries: list[Entry]) -> None:
    """Take the folders that hold every entry out of their places."""
    while all(entry.folders for entry in entries) and len({e.place[0] for e in entries}) == 1:
        for entry in entries:
            del entry.place[0]


def in_class_folders(entries: list[Entry]) -> bool:
    """Whether the entries are in folders whose names could be classes, and not just numbers."""
    folders = {entry.folders[-1] for entry in entries if entry.folders}
    return len(folders) > 1 and not only_numbered(folders)


def label_from_places(
    entries: list[Entry], kind: str, request: Request
) -> tuple[list[Entry], str | None]:
    """The entries with their labels and runs; and the key in `FINDINGS` of what gave them."""
    place = request.label_from or _known_place(entries, kind, request)
    if place is None:
        unwrap(entries)
        if len({entry.folders[0] for entry in entries if entry.folders}) > (not request.model):
            # A part with no folders at all may still have its classes in its names.
            sorted_parts = {entry.part for entry in entries if entry.folders}
            loose = [e for e in entries if not e.folders and e.part in sorted_parts]
            if not request.model and 2 * len(loose) >= len(entries):
                stems, tops = (
                    [e.place[0] for e in loose],
                    [e.place[0] for e in entries if e.folders],
                )
                raise _either(("name", stems), ("top-folder", tops))
            pass_over((entry.file for entry in loose), "the files that are in no class's folder")
            entries = [e for e in entries if e.folders or e.part not in sorted_parts]
            place = _likeliest_place([entry for entry in entries if entry.folders], kind)
        elif request.model or not _names_are_classes(entries, kind):
            return entries, None
    place = place or "name"
    labels = _names_at(place, entries, kind, request)
    known = {label for label in labels if label}
    for entry, label in zip(entries, labels, strict=True):
        entry.label = label or _known_start(entry.place[-1], known)
    if request.label_from:
        pass_over((entry.file for entry in entries if not entry.label), "the files with no label")
        if not (entries := [entry for entry in entries if entry.label]):
            raise ThermoHDError(f"no file has a class by --label-from {place}")
    assign_runs(entries)
    return entries, place


def _names_at(place: str, entries: list[Entry], kind: str, request: Request) -> list[str]:
    """The class that each entry has by `place`, or "" if it has none."""
    if place != "name":
        at = -1 if place == "folder" else 0
        folders = [entry.folders[at] if entry.folders else "" for entry in entries]
        return unnumbered(folders) if place == "numbered-folder" else folders
    stems = [entry.place[-1] for entry in entries]
    if kind == TEXT:
        return stems
    known = set(map(str, request.model.labels)) if request.model else set()
    found = [_known_start(stem, known) for stem in stems]
    if all(found):
        return found
    classes = classes_in_names(stems)
    if request.label_from and not request.model and len(set(classes)) == 1:
        return stems
    return [label or other for label, other in zip(found, classes, strict=True)]


def _known_start(stem: str, labels: set[str]) -> str:
    """The longest of `labels` with which a file's name begins, before its numbering."""
    fitting = (
        label
        for label in labels
        if stem.casefold().startswith(label.casefold())
        and not re.match(r"\d" if label[-1:].isdigit() else r"[ _-]?[^\W\d_]", stem[len(label) :])
    )
    return max(fitting, key=len, default="")


def _known_place(entries: list[Entry], kind: str, request: Request) -> str | None:
    """The place whose names are most often classes of the model."""
    if request.model is None:
        return None
    known = {str(label).casefold() for label in request.model.labels}
    hits = {
        place: sum(name.casefold() in known for name in _names_at(place, entries, kind, request))
        for place in ("folder", "top-folder", "numbered-folder")
    }
    # Files called 1.png and 2.png are just numbered, unless the model's own were labelled so.
    by_name = kind == TEXT or request.schema.findings.get("labels") == FINDINGS["name"]
    stems = (entry.place[-1] for entry in entries if by_name or not entry.place[-1][:1].isdigit())
    hits["name"] = sum(bool(_known_start(stem, known)) for stem in stems)
    best = max(hits, key=lambda place: hits[place])
    if hits[best]:
        return best
    return "name" if kind == TEXT and not any(entry.folders for entry in entries) else None


def _names_are_classes(entries: list[Entry], kind: str) -> bool:
    """Whether the names of the files in one folder tell several classes apart."""
    stems = [entry.place[-1] for entry in entries]
    if kind == TEXT:
        return len(set(stems)) > 1
    if only_numbered(stems) and not all(re.fullmatch(r"\d+[._-]\D.*|\d+_\d+", s) for s in stems):
        return False
    classes = set(classes_in_names(stems))
    sensors = {word for name in classes for word in words(name)[1:] if _SENSOR_NAME.fullmatch(word)}
    if len(sensors) > 1:
        raise ThermoHDError(
            f"the files named with {listing(sorted(sensors))} look like different sensors in one "
            "recording: join them into one table with a column for each channel. If they are "
            "classes, give --label-from name"
        )
    return len(classes) > 1 and (kind != IMAGES or 2 * len(classes) <= len(stems))


def _likeliest_place(entries: list[Entry], kind: str) -> str:
    """The outermost folders are the classes, unless other names have as good a claim."""
    tops, owns = ([entry.folders[at] for entry in entries] for at in (0, -1))
    stems = [re.sub(r"[\W\d_]+$", "", entry.place[-1].split(".")[0]) for entry in entries]
    place, classes = "top-folder", tops
    if tops != owns and not any(map(is_normal, tops)):
        if any(map(is_normal, owns)):
            place, classes = "folder", owns
        elif _crossed(tops, owns) and not only_numbered(owns):
            if not only_numbered(tops):
                raise _either(("top-folder", tops), ("folder", owns))
            place, classes = "folder", owns
    folders = ["/".join(entry.folders) for entry in entries]
    if any(map(is_normal, stems)) and not any(map(is_normal, classes)):
        repeated = 1 < len(set(stems)) <= len(stems) / 2
        if _crossed(folders, stems) or (repeated and only_numbered(classes)):
            return "name"
    if kind == TABLES and _crossed(folders, stems):
        if _are_sensors(entries, folders, stems):
            raise ThermoHDError(
                f"every folder has the files {listing(sorted(set(stems)))}, which look like "
                "different sensors in one recording: join them into one table with a column for "
                "each channel, or keep only one. If they are separate recordings by one sensor, "
                f"give --label-from {place}, or --label-from name if they are the classes"
            )
        if only_numbered(classes) and min(map(len, stems)) > 2:
            raise _either((place, classes), ("name", stems))
    # A folder for each recording, such as `worn_1` and `worn_2`, is not one for each class.
    bases = Counter(unnumbered(sorted(set(tops))))
    if place == "top-folder" and len(bases) > 1 and min(bases.values()) > 1:
        if not any(map(is_normal, bases)):
            raise _either(("top-folder", tops), ("numbered-folder", list(bases)))
        return "numbered-folder"
    return "folder" if tops == owns else place


def _crossed(outer: Sequence[str], inner: Sequence[str]) -> bool:
    """Whether several of the `inner` names are found under every one of the `outer` names."""
    under: dict[str, set[str]] = {}
    for parent, name in zip(outer, inner, strict=True):
        under.setdefault(parent, set()).add(name)
    return len(set.intersection(*under.values())) > 1


def _either(*readings: tuple[str, Sequence[str]]) -> ThermoHDError:
    choices = (f"{listing(sorted(set(names)))} (--label-from {place})" for place, names in readings)
    return ThermoHDError(f"the classes may be {', or '.join(choices)}: say which")


def _are_sensors(entries: list[Entry], folders: list[str], stems: list[str]) -> bool:
    """Whether files in one folder have other columns, start at one moment, or differ in scale."""
    if sum(bool(_SENSOR_NAME.fullmatch(stem.casefold())) for stem in set(stems)) > 1:
        return True
    verdicts = []
    for folder in list(dict.fromkeys(folders))[:3]:
        files = {s: e for e, f, s in zip(entries, folders, stems, strict=True) if f == folder}
        one, *others = (files[stem] for stem in sorted(files))
        verdicts.append(any(_differ_as_sensors(one, other) for other in others))
    return all(verdicts)


def _differ_as_sensors(one: Entry, other: Entry) -> bool:
    first, second = one.table, other.table
    shared = set(first.names) & set(second.names)
    if 2 * len(shared) <= len(first.names):
        return True
    for name in filter(is_time_name, shared):
        start, other_start = (_to_the_second(t.first_row.get(name, "")) for t in (first, second))
        if start and start == other_start:
            return True
    ratios = np.divide(_spreads(one, sorted(shared)), _spreads(other, sorted(shared)))
    ratios = np.abs(np.log(ratios[np.isfinite(ratios)]))
    return bool(len(ratios) and np.median(ratios) > np.log(_OTHER_SCALE))


def _to_the_second(cell: str) -> str:
    """A Unix time or a date with its time, without fractions of a second; "" for anything else."""
    whole = cell.partition(".")[0] if is_number(cell) else cell
    return "" if len(whole) < 10 else whole[:10] if is_number(cell) else whole[:19] * is_time(cell)


def _spreads(entry: Entry, names: list[str]) -> list[float]:
    """The root mean square of the first values in each column of readings, or NaN."""
    chunk, spreads = next(iter(entry.table.chunks(False))), []
    for name in (name for name in names if not is_time_name(name)):
        column = Column(name)
        column.add(chunk.columns[name], chunk.lines, entry.table.decimal, compact=False)
        size = np.sqrt(np.nanmean(np.square(column.values()))) if column.kind == NUMBERS else 0
        spreads.append(float(size) or np.nan)
    return spreads


def assign_runs(entries: list[Entry]) -> None:
    """Files in one folder that is no class, such as a day's or a person's, are of one run."""
    runs = ["/".join(name for name in entry.folders if name != entry.label) for entry in entries]
    of_class: dict[str, set[str]] = {}
    for entry, run in zip(entries, runs, strict=True):
        of_class.setdefault(entry.label, set()).add(run)
    if all(runs) and min(map(len, of_class.values())) > 1:
        for entry, run in zip(entries, runs, strict=True):
            # Folders that are merely numbered within each class have nothing in common.
            own = run.isdigit() and entry.folders[0] == entry.label
            entry.run = "/".join(entry.folders) if own else run
