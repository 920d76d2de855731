"""What the names of files, folders, arrays and columns say, as people usually write them."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from thermohd.data.dataset import listing
from thermohd.golden.errors import ThermoHDError

TRAINING, VALIDATION, TEST = PARTS = ("training", "validation", "test")
SAMPLES, LABELS, RUNS = ("samples", "labels", "runs")
#: A column of one of these names holds the classes, unless another is named.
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
    """The words and numbers in a name, in lower case: `PumpTRAIN_2` has pump, train and 2."""
    return [word.lower() for word in _WORD.findall(name)]


def split_part(name: str) -> tuple[str | None, str]:
    """The part of the data that `name` speaks of, if any, and what else the name says."""
    for word in reversed(list(_WORD.finditer(name))):
        if found := _PART.fullmatch(word[0].lower()):
            part = next(part for part in PARTS if found[part])
            pieces = name[: word.start()], found["before"], found["after"], name[word.end() :]
            rest = "_".join(filter(None, (piece.strip(" _-./") for piece in pieces)))
            return part, "" if set(words(rest)) <= _FILLERS else rest
    return None, name


def split_role(name: str) -> tuple[str | None, tuple[str | None, ...]]:
    """Whether `name` is that of samples, labels or runs; and the key that it shares with those.

    `X_train` and `y_train` have one key, and so have `pump` and `pump_labels`.
    """
    part, rest = split_part(name)
    found = words(rest)
    for role in (LABELS, RUNS, SAMPLES):
        if _ROLE_WORDS[role].intersection(found):
            spent = _ROLE_WORDS[role] | _ROLE_WORDS[SAMPLES] | {"id", "ids"}
            return role, (part, *(word for word in found if word not in spent))
    # The word `data` or `images` beside a part's name has already been dropped.
    return SAMPLES if _ROLE_WORDS[SAMPLES] & set(words(name)) else None, (part, *found)


def is_label_name(name: str) -> bool:
    return name.casefold() in LABEL_NAMES


def is_run_name(name: str) -> bool:
    """Whether a column is called something like `batch` or `subject_id`."""
    first, *rest = words(name) or [""]
    numbers = {"id", "no", "nr", "number", "name"}
    return first.removesuffix("id") in _RUN_WORDS and set(rest) <= numbers


def is_id_name(name: str) -> bool:
    return not _ID_WORDS.isdisjoint(words(name))


def is_time_name(name: str) -> bool:
    return not _TIME_WORDS.isdisjoint(words(name))


def is_normal(name: str) -> bool:
    """Whether a class's whole name plainly says that all is well. `not_ok` does not."""
    return bool(_NORMAL.fullmatch(name))


def only_numbered(names: Collection[str]) -> bool:
    """Whether the names differ in nothing but their numbers, as `day1` and `day2` do."""
    return len({re.sub(r"[\W\d_]+", "", name).casefold() for name in names}) == 1


def classes_in_names(stems: Sequence[str]) -> list[str]:
    """The class in each file name, without what tells one file of that class from the next.

    `worn`, `worn_3`, `worn.3`, `003_worn` and `worn_2026-01-31` are all of the class `worn`.
    """
    names = [re.split(r"(?<![0-9])\.|\.(?![0-9])", stem)[0] for stem in stems]
    leading = [re.match(rf"{_NUMBERING}[ _-]+(?=[^\W\d])", name) for name in names]
    starts = [found[0] for found in leading if found]
    if len(starts) == len(names):
        rests = [name.removeprefix(start) for name, start in zip(names, starts, strict=True)]
        if 1 < len(set(starts)) < len(starts) and all(re.search(r"\d$", rest) for rest in rests):
            _refuse_both(starts, unnumbered(rests))
        names = rests
    classes = unnumbered(names)
    counts = Counter(classes)
    if len(counts) > 1:
        # In `ok`, `fault1` and `fault2`, the numbers may belong to the classes.
        pairs = list(zip(names, classes, strict=True))
        glued = {kind for name, kind in pairs if name.removeprefix(kind)[:1].isdigit()}
        if counts.keys() & set(names) and any(counts[kind] > 1 for kind in glued - set(names)):
            _refuse_both(names, classes)
        # So may the first of the two numbers in `worn_1_3`.
        coarser = [re.sub(r"[ _-]\d+$", "", kind) for kind in classes]
        if 1 < len(set(coarser)) < len(counts):
            _refuse_both(classes, coarser)
    return classes


def unnumbered(names: Sequence[str]) -> list[str]:
    """The names without a final number, nor a word such as `run` that all have before it."""
    bare = [re.sub(rf"(?<=.)[ _-]*{_NUMBERING}$", "", name) for name in names]
    bare = [
        name if re.fullmatch(r"[\d.]+", name) else b for name, b in zip(names, bare, strict=True)
    ]
    shorter = [re.fullmatch(r"(.+)[ _-]([^ _-]+)", name) for name in bare]
    endings = {found and found[2].casefold() for found in shorter}
    if len(endings) == 1 and endings <= {*_RUN_WORDS, "sample", "take", "rep", "test", "rec"}:
        return [found[1] for found in shorter if found]
    return bare


def _refuse_both(first: Sequence[str], second: Sequence[str]) -> None:
    one, other = (sorted({name.strip(" _-") for name in names}) for names in (first, second))
    raise ThermoHDError(
        f"by the file names, the classes may be {listing(one)}, or {listing(other)}: put the files "
        "in a folder for each class, or name them CLASS.NUMBER"
    )
