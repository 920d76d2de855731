"""Finding which files, or which rows, are the training, validation and test parts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from thermohd.data.dataset import format_list
from thermohd.golden.errors import ThermoHDError
from thermohd.readers.entry import Entry, warn_left_out
from thermohd.readers.names import TEST, TRAINING, VALIDATION, split_part, words
from thermohd.readers.request import Request
from thermohd.readers.source import Chunk, Source, distinct_texts

#: These words name a part only beside a training part. By themselves they may mean anything.
_WEAK_WORDS = {"valid", "dev", "eval", "evaluation", "learn", "learning"}

#: What `split_part` returns: the part that a name mentions, if any, and the rest of the name.
_SplitName = tuple[str | None, str]


def assign_parts(entries: list[Entry], request: Request) -> tuple[list[Entry], str | None]:
    """Give the entries their parts, from the names at one level of folders or from the file names.

    Return the entries that are in some part, and a phrase that tells the user how the parts were
    found, or None if there are none. The part's name is removed from each `path_names`.
    """
    if request.is_off("parts") or len(entries) < 2:
        return entries, None
    # The levels of folders come first, outermost first. Level -1 is the files' own names.
    levels = [*range(max(len(entry.path_names) for entry in entries) - 1), -1]
    splits_by_level = {
        level: [
            split_part(e.path_names[level]) if level < len(e.path_names) else (None, "")
            for e in entries
        ]
        for level in levels
    }
    # First look for a level that names both a training part and a part to score.
    for level, names in splits_by_level.items():
        if TRAINING in (parts := {part for part, _ in names}) and parts & {TEST, VALIDATION}:
            unnamed = (
                entry.file for entry, (part, _) in zip(entries, names, strict=True) if not part
            )
            warn_left_out(unnamed, "the files that are in none of the parts")
            return _apply_parts(entries, names, level)
    # Otherwise a level may name one side of the split, and leave the other side unnamed.
    for level, names in splits_by_level.items():
        if completed := _complete_split(entries, names, level, request):
            return _apply_parts(entries, completed, level)
    return entries, None


def _complete_split(
    entries: list[Entry], names: list[_SplitName], level: int, request: Request
) -> list[_SplitName] | None:
    """Put the entries whose names at `level` mention no part on the other side of the split.

    Return None if that level has no split. Names that may equally be classes or runs, such as
    `train` beside `bus`, are refused unless the user gave `--parts names`.
    """
    named = {e.path_names[level]: n for e, n in zip(entries, names, strict=True) if n[0]}
    named = {name: n for name, n in named.items() if _WEAK_WORDS.isdisjoint(words(name))}
    named_parts = {part for part, _ in named.values()}
    others = {e.path_names[level] for e in entries if level < len(e.path_names)} - set(named)
    if not named or (not others and len(named_parts) == 1):
        return None
    unambiguous = all(part != TRAINING and rest in ("", *others) for part, rest in named.values())
    if not (others and unambiguous) and request.parts is None:
        raise ThermoHDError(
            f"{format_list(list(named))} may be a part of a split, or data like "
            f"{format_list(sorted(others)) or 'any other'}: give --parts names for the first, or "
            "--parts none for the second"
        )
    other_side = TEST if TRAINING in named_parts else TRAINING
    at_level = (entry.path_names[min(level, len(entry.path_names) - 1)] for entry in entries)
    return [named.get(name, (other_side, name)) for name in at_level]


def _apply_parts(
    entries: list[Entry], names: list[_SplitName], level: int
) -> tuple[list[Entry], str]:
    """Give each entry the part in `names`, and keep only the rest of its name at `level`.

    Return the entries that have a part, and a phrase that lists the names of each part.
    """
    written: dict[str, dict[str, None]] = {}
    # If each part has one folder, as in `train_2025` and `test_2026`, its name says nothing more.
    one_each = len(set(names)) == len({part for part, _ in names})
    for entry, (part, rest) in zip(entries, names, strict=True):
        if part is None:
            continue
        at = min(level, len(entry.path_names) - 1)
        written.setdefault(part, {})[entry.file.name.parts[at]] = None
        entry.part = part
        is_folder = 0 <= at < len(entry.path_names) - 1
        entry.path_names[at : at + 1 or None] = (
            [] if is_folder and (one_each or not rest) else [rest]
        )
    finding = "; ".join(
        f"{part}: {format_list(list(spellings))}" for part, spellings in written.items()
    )
    return [entry for entry in entries if entry.part], finding


def part_column(table: Source, label: str | None) -> tuple[str, list[str | None]] | None:
    """Return the column that names each row's part, and those parts; or None if there is none."""
    for name, first in table.first_row.items():
        if name != label and _part_in_cell(first) and name in table.names:
            texts = table.texts([name])[name]
            parts = {text: _part_in_cell(text) for text in set(texts) if text}
            if TRAINING in parts.values() and len(set(parts.values())) > 1 and all(parts.values()):
                return name, [parts.get(text) for text in texts]
    return None


def _part_in_cell(text: str) -> str | None:
    """Return the part that a cell names, if the cell says nothing else."""
    part, rest = split_part(text)
    return None if rest else part


def rows_of_part(table: Source, column: str, part: str) -> Source:
    """Return the rows of `table` that `column` puts in `part`, without that column."""

    def chunks(every_row: bool) -> Iterator[Chunk]:
        for chunk in table.chunks(every_row):
            texts, indices = distinct_texts(chunk.columns[column])
            names_this_part = np.array([_part_in_cell(text) == part for text in texts], bool)
            yield chunk.where(names_this_part[indices])

    names = [name for name in table.names if name != column]
    left_out = table.left_out | {column: "names the parts"}
    return replace(table, names=names, chunks=chunks, left_out=left_out)
