"""Which files, or which rows, are the training, validation and test parts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from thermohd.data.dataset import listing
from thermohd.golden.errors import ThermoHDError
from thermohd.readers.entry import Entry, pass_over
from thermohd.readers.names import TEST, TRAINING, VALIDATION, split_part, words
from thermohd.readers.request import Request
from thermohd.readers.source import Chunk, Source, distinct_texts

#: These name a part only beside a training part. By themselves they may be anything.
_WEAK_WORDS = {"valid", "dev", "eval", "evaluation", "learn", "learning"}


def assign_parts(entries: list[Entry], request: Request) -> tuple[list[Entry], str | None]:
    """The entries that are in some part, with its name taken out of their places; and a finding.

    The parts are named at one level of the folders, or in the files' names.
    """
    if request.is_off("parts") or len(entries) < 2:
        return entries, None
    levels = [*range(max(len(entry.place) for entry in entries) - 1), -1]
    readings = {
        level: [split_part(e.place[level]) if level < len(e.place) else (None, "") for e in entries]
        for level in levels
    }
    for level, names in readings.items():
        if TRAINING in (found := {part for part, _ in names}) and found & {TEST, VALIDATION}:
            unnamed = (
                entry.file for entry, (part, _) in zip(entries, names, strict=True) if not part
            )
            pass_over(unnamed, "what is in none of the parts")
            return _assigned(entries, names, level)
    for level, names in readings.items():
        named = {e.place[level]: n for e, n in zip(entries, names, strict=True) if n[0]}
        named = {name: n for name, n in named.items() if _WEAK_WORDS.isdisjoint(words(name))}
        others = {e.place[level] for e in entries if level < len(e.place)} - set(named)
        if not named or (not others and len({part for part, _ in named.values()}) == 1):
            continue
        plain = all(part != TRAINING and rest in ("", *others) for part, rest in named.values())
        if not (others and plain) and request.parts is None:
            raise ThermoHDError(
                f"{listing(list(named))} may be a part of a split, or data like "
                f"{listing(sorted(others)) or 'any other'}: give --parts names for the first, or "
                "--parts none for the second"
            )
        # What has no part's name is the part that is missing.
        missing = TEST if any(part == TRAINING for part, _ in named.values()) else TRAINING
        here = (entry.place[min(level, len(entry.place) - 1)] for entry in entries)
        return _assigned(entries, [named.get(name, (missing, name)) for name in here], level)
    return entries, None


def _assigned(
    entries: list[Entry], names: list[tuple[str | None, str]], level: int
) -> tuple[list[Entry], str]:
    """The entries that `names` put in a part, each with the rest of its name at `level`."""
    written: dict[str, dict[str, None]] = {}
    # If each part has one folder, as in `train_2025` and `test_2026`, its name says nothing more.
    one_each = len(set(names)) == len({part for part, _ in names})
    for entry, (part, rest) in zip(entries, names, strict=True):
        if part is None:
            continue
        at = min(level, len(entry.place) - 1)
        written.setdefault(part, {})[entry.file.name.parts[at]] = None
        entry.part, is_folder = part, 0 <= at < len(entry.place) - 1
        entry.place[at : at + 1 or None] = [] if is_folder and (one_each or not rest) else [rest]
    finding = "; ".join(f"{part}: {listing(list(found))}" for part, found in written.items())
    return [entry for entry in entries if entry.part], finding


def part_column(found: Source, label: str | None) -> tuple[str, list[str | None]] | None:
    """The column that names each row's part, if there is one; and those parts."""
    for name, first in found.first_row.items():
        if name != label and _part(first) and name in found.names:
            texts = found.texts([name])[name]
            parts = {text: _part(text) for text in set(texts) if text}
            if TRAINING in parts.values() and len(set(parts.values())) > 1 and all(parts.values()):
                return name, [parts.get(text) for text in texts]
    return None


def _part(text: str) -> str | None:
    part, rest = split_part(text)
    return None if rest else part


def rows_of_part(found: Source, column: str, part: str) -> Source:
    """The table's rows that `column` puts in `part`."""

    def chunks(every_row: bool) -> Iterator[Chunk]:
        for chunk in found.chunks(every_row):
            texts, places = distinct_texts(chunk.columns[column])
            yield chunk.where(np.array([_part(text) == part for text in texts], bool)[places])

    names = [name for name in found.names if name != column]
    left_out = found.left_out | {column: "names the parts"}
    return replace(found, names=names, chunks=chunks, left_out=left_out)
