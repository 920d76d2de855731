"""Recognising parts, labels, runs and times from the names of files, arrays and columns."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from thermohd.data.dataset import format_list
from thermohd.golden.errors import ThermoHDError

TRAINING, VALIDATION, TEST = PARTS = ("training", "validation", "test")
#: The roles that a file or an array can have.
SAMPLES, LABELS, RUNS = ("samples", "labels", "runs")
#: A column with one of these names holds the classes, unless the user names another.
LABEL_NAMES = ("label", "class", "target")

_PART_WORDS = {
    TRAINING: "train|training|trn|learn|learning",
    VALIDATION: "val|valid|validation|validate|dev",
    TEST: "test|testing|tst|t10k|holdout|heldout|eval|evaluation",
}
_PART = re.compile(
    "(?P<before>[xy]?)(?:{})(?P<after>data|set|labels?|[xy]|)".format(
        "|".join(f"(?P<{part}>{names})" for part, names in _PART_WORDS.items())
    )
)
#: Words that add nothing to the name of a part, as in `test_data`.
_FILLERS = {"data", "dataset", "set", "part", "split", "files", "images"}
_RUN_WORDS = {"run", "batch", "lot", "experiment", "trial", "session", "subject", "recording"}
_ROLE_WORDS = {
    SAMPLES: {"x", "data", "features", "images", "inputs"},
    LABELS: {"y", "label", "labels", "target", "targets"},
    RUNS: {"group", "groups", "runs", "subjects", "user", "users", *_RUN_WORDS},
}
_ID_WORDS = {"id", "uuid", "serial", "sn"}
_TIME_WORDS = {
    "time", "timestamp", "date", "datetime", "epoch", "elapsed", "t", "ts", "zeit", "millis",
    "micros", "second", "seconds",
}  # fmt: skip
_WORD = re.compile(r"t10k|[0-9]+|[A-Z]+(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+")
_NORMAL = re.compile(r"ok|okay|normal|healthy|good|no[ _-]?(fault|defect|failure)s?", re.I)
#: A number, or a date with or without its time, that tells one recording from the next.
_NUMBERING = r"\(?(?:20\d\d-?\d\d-?\d\d(?:[ _T-]?\d\d[-_.]?\d\d(?:[-_.]?\d\d)?)?|\d+)\)?"


def words(name: str) -> list[str]:
    """Return the words and numbers in a name, in lower case: pump, train, 2 for `PumpTRAIN_2`."""
    return [word.lower() for word in _WORD.findall(name)]


def split_part(name: str) -> tuple[str | None, str]:
    """Return the part that `name` mentions, or None, and the rest of the name.

    `pump_train` gives `("training", "pump")`, and `test_data` gives `("test", "")`.
    """
    for word in reversed(list(_WORD.finditer(name))):
        if match := _PART.fullmatch(word[0].lower()):
            part = next(part for part in PARTS if match[part])
            pieces = name[: word.start()], match["before"], match["after"], name[word.end() :]
            rest = "_".join(filter(None, (piece.strip(" _-./") for piece in pieces)))
            return part, "" if set(words(rest)) <= _FILLERS else rest
    return None, name


def split_role(name: str) -> tuple[str | None, tuple[str | None, ...]]:
    """Return the role that `name` mentions (samples, labels, runs or None), and a pairing key.

    Names that belong together have equal keys, as `X_train` and `y_train` do, or `pump` and
    `pump_labels`. The key is the part, followed by the name's other words.
    """
    part, rest = split_part(name)
    other_words = words(rest)
    for role in (LABELS, RUNS, SAMPLES):
        if _ROLE_WORDS[role].intersection(other_words):
            role_words = _ROLE_WORDS[role] | _ROLE_WORDS[SAMPLES] | {"id", "ids"}
            return role, (part, *(word for word in other_words if word not in role_words))
    # The word `data` or `images` beside a part's name has already been dropped.
    return SAMPLES if _ROLE_WORDS[SAMPLES] & set(words(name)) else None, (part, *other_words)


def is_label_name(name: str) -> bool:
    """Return whether a column is called `label`, `class` or `target`, in any case."""
    return name.casefold() in LABEL_NAMES


def is_run_name(name: str) -> bool:
    """Return whether a column has a name such as `batch` or `subject_id`."""
    first, *rest = words(name) or [""]
    id_words = {"id", "no", "nr", "number", "name"}
    return first.removesuffix("id") in _RUN_WORDS and set(rest) <= id_words


def is_id_name(name: str) -> bool:
    """Return whether a column's name has a word such as `id` or `serial`."""
    return not _ID_WORDS.isdisjoint(words(name))


def is_time_name(name: str) -> bool:
    """Return whether a column's name has a word such as `time` or `date`."""
    return not _TIME_WORDS.isdisjoint(words(name))


def is_normal(name: str) -> bool:
    """Return whether a class's whole name means that all is well: `ok` does, `not_ok` does not."""
    return bool(_NORMAL.fullmatch(name))


def differ_only_in_numbers(names: Collection[str]) -> bool:
    """Return whether the names differ in nothing but their numbers, as `day1` and `day2` do."""
    return len({re.sub(r"[\W\d_]+", "", name).casefold() for name in names}) == 1


def classes_in_names(stems: Sequence[str]) -> list[str]:
    """Return the class in each file name, by removing the number or date of the recording.

    `worn`, `worn_3`, `worn.3`, `003_worn` and `worn_2026-01-31` are all of the class `worn`. Names
    that could be read in two ways are refused.
    """
    names = [re.split(r"(?<![0-9])\.|\.(?![0-9])", stem)[0] for stem in stems]
    leading = [re.match(rf"{_NUMBERING}[ _-]+(?=[^\W\d])", name) for name in names]
    starts = [match[0] for match in leading if match]
    if len(starts) == len(names):
        rests = [name.removeprefix(start) for name, start in zip(names, starts, strict=True)]
        if 1 < len(set(starts)) < len(starts) and all(re.search(r"\d$", rest) for rest in rests):
            _refuse_ambiguous_classes(starts, without_numbering(rests))
        names = rests
    classes = without_numbering(names)
    counts = Counter(classes)
    if len(counts) > 1:
        # In `ok`, `fault1` and `fault2`, the numbers may belong to the classes.
        pairs = list(zip(names, classes, strict=True))
        followed_by_digit = {
            label for name, label in pairs if name.removeprefix(label)[:1].isdigit()
        }
        unnumbered = counts.keys() & set(names)
        if unnumbered and any(counts[label] > 1 for label in followed_by_digit - unnumbered):
            _refuse_ambiguous_classes(names, classes)
        # So may the first of the two numbers in `worn_1_3`.
        coarser = [re.sub(r"[ _-]\d+$", "", label) for label in classes]
        if 1 < len(set(coarser)) < len(counts):
            _refuse_ambiguous_classes(classes, coarser)
    return classes


def without_numbering(names: Sequence[str]) -> list[str]:
    """Return the names without a final number, or a word such as `run` that all have before it."""
    bare = [re.sub(rf"(?<=.)[ _-]*{_NUMBERING}$", "", name) for name in names]
    bare = [
        name if re.fullmatch(r"[\d.]+", name) else stripped
        for name, stripped in zip(names, bare, strict=True)
    ]
    last_word_splits = [re.fullmatch(r"(.+)[ _-]([^ _-]+)", name) for name in bare]
    endings = {match and match[2].casefold() for match in last_word_splits}
    if len(endings) == 1 and endings <= {*_RUN_WORDS, "sample", "take", "rep", "test", "rec"}:
        return [match[1] for match in last_word_splits if match]
    return bare


def _refuse_ambiguous_classes(first: Sequence[str], second: Sequence[str]) -> None:
    one, other = (sorted({name.strip(" _-") for name in names}) for names in (first, second))
    raise ThermoHDError(
        f"by the file names, the classes may be {format_list(one)}, or {format_list(other)}: "
        "put the files in a folder for each class, or name them CLASS.NUMBER"
    )
