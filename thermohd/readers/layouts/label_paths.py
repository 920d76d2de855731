"""Labels that come from a file's path: from the name of a folder, or from the file's own name.

A *place* is the position in the path that gives the class. It is one of the values of
`--label-from`, which are the keys of `FINDINGS`.
"""

import re
from collections import Counter
from collections.abc import Sequence

from thermohd.data.dataset import format_list
from thermohd.golden.errors import ThermoHDError
from thermohd.readers.entry import IMAGES, TABLES, TEXT, Entry, warn_left_out
from thermohd.readers.names import (
    classes_in_names,
    differ_only_in_numbers,
    is_normal,
    without_numbering,
    words,
)
from thermohd.readers.request import Request

from .sensor_files import are_different_sensors, is_sensor_name

#: How each place is described to the user. Models store these phrases in their schema.
FINDINGS = {
    "top-folder": "from the names of the outermost folders",
    "folder": "from the names of the files' folders",
    "numbered-folder": "from the names of the outermost folders, less their numbers",
    "name": "from the names of the files",
}


def _strip_shared_folders(entries: list[Entry]) -> None:
    """Remove the outer folders that all the entries share from their `path_names`."""
    while all(entry.folders for entry in entries) and len({e.path_names[0] for e in entries}) == 1:
        for entry in entries:
            del entry.path_names[0]


def in_class_folders(entries: list[Entry]) -> bool:
    """Return whether the entries are in several folders whose names differ in more than numbers."""
    folders = {entry.folders[-1] for entry in entries if entry.folders}
    return len(folders) > 1 and not differ_only_in_numbers(folders)


def label_from_paths(
    entries: list[Entry], kind: str, request: Request
) -> tuple[list[Entry], str | None]:
    """Give the entries their labels and runs from their paths.

    Return the entries that remain, and the place that gave the labels. That is None if no place
    tells classes apart.
    """
    place = request.label_from or _place_matching_model(entries, kind, request)
    if place is None:
        _strip_shared_folders(entries)
        top_folders = {entry.folders[0] for entry in entries if entry.folders}
        # Training needs two classes, but a model can be scored on one.
        if len(top_folders) >= (1 if request.model else 2):
            entries = _without_loose_files(entries, request)
            place = _likeliest_place([entry for entry in entries if entry.folders], kind)
        elif request.model or not _names_are_classes(entries, kind):
            return entries, None
    place = place or "name"
    labels = _classes_at(place, entries, kind, request)
    known = {label for label in labels if label}
    for entry, label in zip(entries, labels, strict=True):
        entry.label = label or _label_at_start(entry.path_names[-1], known)
    if request.label_from:
        warn_left_out(
            (entry.file for entry in entries if not entry.label), "the files with no label"
        )
        if not (entries := [entry for entry in entries if entry.label]):
            raise ThermoHDError(f"no file has a class by --label-from {place}")
    assign_runs(entries)
    return entries, place


def _without_loose_files(entries: list[Entry], request: Request) -> list[Entry]:
    """Drop the files outside the class folders. Refuse to train if they are half or more."""
    # A part with no folders at all may still have its classes in its file names.
    parts_with_folders = {entry.part for entry in entries if entry.folders}
    loose = [e for e in entries if not e.folders and e.part in parts_with_folders]
    if not request.model and 2 * len(loose) >= len(entries):
        stems = [entry.path_names[0] for entry in loose]
        tops = [entry.path_names[0] for entry in entries if entry.folders]
        raise _ambiguity_error(("name", stems), ("top-folder", tops))
    warn_left_out((entry.file for entry in loose), "the files that are in no class's folder")
    return [e for e in entries if e.folders or e.part not in parts_with_folders]


def _classes_at(place: str, entries: list[Entry], kind: str, request: Request) -> list[str]:
    """Return the class that `place` gives each entry, or "" where it gives none."""
    if place != "name":
        at = -1 if place == "folder" else 0
        folders = [entry.folders[at] if entry.folders else "" for entry in entries]
        return without_numbering(folders) if place == "numbered-folder" else folders
    stems = [entry.path_names[-1] for entry in entries]
    if kind == TEXT:
        return stems
    known = set(map(str, request.model.labels)) if request.model else set()
    known_classes = [_label_at_start(stem, known) for stem in stems]
    if all(known_classes):
        return known_classes
    classes = classes_in_names(stems)
    if request.label_from and not request.model and len(set(classes)) == 1:
        return stems
    return [label or other for label, other in zip(known_classes, classes, strict=True)]


def _label_at_start(stem: str, labels: set[str]) -> str:
    """Return the longest of `labels` that precedes the numbering in a file name, if any does."""
    fitting = (
        label
        for label in labels
        if stem.casefold().startswith(label.casefold())
        and not re.match(r"\d" if label[-1:].isdigit() else r"[ _-]?[^\W\d_]", stem[len(label) :])
    )
    return max(fitting, key=len, default="")


def _place_matching_model(entries: list[Entry], kind: str, request: Request) -> str | None:
    """Return the place whose names most often match the model's classes, or None."""
    if request.model is None:
        return None
    known = {str(label).casefold() for label in request.model.labels}
    hits = {
        place: sum(name.casefold() in known for name in _classes_at(place, entries, kind, request))
        for place in ("folder", "top-folder", "numbered-folder")
    }
    # Files called 1.png and 2.png are just numbered, unless the model's own were labelled so.
    by_name = kind == TEXT or request.schema.findings.get("labels") == FINDINGS["name"]
    stems = (
        entry.path_names[-1]
        for entry in entries
        if by_name or not entry.path_names[-1][:1].isdigit()
    )
    hits["name"] = sum(bool(_label_at_start(stem, known)) for stem in stems)
    best = max(hits, key=lambda place: hits[place])
    if hits[best]:
        return best
    return "name" if kind == TEXT and not any(entry.folders for entry in entries) else None


def _names_are_classes(entries: list[Entry], kind: str) -> bool:
    """Return whether the names of the files in one folder tell several classes apart."""
    stems = [entry.path_names[-1] for entry in entries]
    if kind == TEXT:
        return len(set(stems)) > 1
    # A leading number may be the class, as in `3_ann` or `3_12`.
    begin_with_numbers = all(re.fullmatch(r"\d+[._-]\D.*|\d+_\d+", stem) for stem in stems)
    if differ_only_in_numbers(stems) and not begin_with_numbers:
        return False
    classes = set(classes_in_names(stems))
    sensors = {word for name in classes for word in words(name)[1:] if is_sensor_name(word)}
    if len(sensors) > 1:
        raise ThermoHDError(
            f"the files named with {format_list(sorted(sensors))} look like different sensors in "
            "one recording: join them into one table with a column for each channel. If they are "
            "classes, give --label-from name"
        )
    return len(classes) > 1 and (kind != IMAGES or 2 * len(classes) <= len(stems))


def _likeliest_place(entries: list[Entry], kind: str) -> str:
    """Choose the place that gives the classes, for files that are all in folders.

    The outermost folders are the default. Another place wins if only its names include one such as
    `ok`, or if the outermost folders are merely numbered. If two places are equally likely, the
    user is asked to choose.
    """
    tops = [entry.folders[0] for entry in entries]
    parents = [entry.folders[-1] for entry in entries]
    place = _likeliest_folder_level(tops, parents)
    classes = parents if place == "folder" else tops
    stems = [re.sub(r"[\W\d_]+$", "", entry.path_names[-1].split(".")[0]) for entry in entries]
    folders = ["/".join(entry.folders) for entry in entries]
    if any(map(is_normal, stems)) and not any(map(is_normal, classes)):
        repeated = 1 < len(set(stems)) <= len(stems) / 2
        if _recur_under_each(folders, stems) or (repeated and differ_only_in_numbers(classes)):
            return "name"
    if kind == TABLES and _recur_under_each(folders, stems):
        if are_different_sensors(entries, folders, stems):
            raise ThermoHDError(
                f"every folder has the files {format_list(sorted(set(stems)))}, which look like "
                "different sensors in one recording: join them into one table with a column for "
                "each channel, or keep only one. If they are separate recordings by one sensor, "
                f"give --label-from {place}, or --label-from name if they are the classes"
            )
        if differ_only_in_numbers(classes) and min(map(len, stems)) > 2:
            raise _ambiguity_error((place, classes), ("name", stems))
    # A folder for each recording, such as `worn_1` and `worn_2`, is not one for each class.
    bases = Counter(without_numbering(sorted(set(tops))))
    if place == "top-folder" and len(bases) > 1 and min(bases.values()) > 1:
        if not any(map(is_normal, bases)):
            raise _ambiguity_error(("top-folder", tops), ("numbered-folder", list(bases)))
        return "numbered-folder"
    return "folder" if tops == parents else place


def _likeliest_folder_level(tops: list[str], parents: list[str]) -> str:
    """Choose `top-folder` or `folder`, given each file's outermost folder and its own folder."""
    if tops == parents or any(map(is_normal, tops)):
        return "top-folder"
    if any(map(is_normal, parents)):
        return "folder"
    if not _recur_under_each(tops, parents) or differ_only_in_numbers(parents):
        return "top-folder"
    if differ_only_in_numbers(tops):
        return "folder"
    raise _ambiguity_error(("top-folder", tops), ("folder", parents))


def _recur_under_each(outer: Sequence[str], inner: Sequence[str]) -> bool:
    """Return whether several `inner` names occur under every one of the `outer` names."""
    under: dict[str, set[str]] = {}
    for parent, name in zip(outer, inner, strict=True):
        under.setdefault(parent, set()).add(name)
    return len(set.intersection(*under.values())) > 1


def _ambiguity_error(*candidates: tuple[str, Sequence[str]]) -> ThermoHDError:
    """Return an error that asks the user to choose among places, each given with its classes."""
    choices = (
        f"{format_list(sorted(set(names)))} (--label-from {place})" for place, names in candidates
    )
    return ThermoHDError(f"the classes may be {', or '.join(choices)}: say which")


def assign_runs(entries: list[Entry]) -> None:
    """Group the files into runs by the folders that are not classes, such as days or people.

    This is done only if every class then has several runs. Otherwise each file stays its own run.
    """
    runs = ["/".join(name for name in entry.folders if name != entry.label) for entry in entries]
    runs_of_class: dict[str, set[str]] = {}
    for entry, run in zip(entries, runs, strict=True):
        runs_of_class.setdefault(entry.label, set()).add(run)
    if all(runs) and min(map(len, runs_of_class.values())) > 1:
        for entry, run in zip(entries, runs, strict=True):
            # Folders that are merely numbered within each class have nothing in common.
            numbered_within_class = run.isdigit() and entry.folders[0] == entry.label
            entry.run = "/".join(entry.folders) if numbered_within_class else run
