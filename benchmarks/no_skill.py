"""Count how often default `train` claims to beat the majority class, where nothing can be learnt.

    python benchmarks/no_skill.py [FIRST_SEED]

Each of 200 seeded data sets has one of the layouts below, with its sizes and names drawn at random.
Its labels have nothing to do with its readings. Exits with 1 if there are more than 10 claims.
"""

import logging
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import thermohd

SETS = 200
MAX_CLAIMS = 10


def table(x, y):
    """Return a data frame of the features `x`, with the class indices `y` as labels a, b and c."""
    return pd.DataFrame(x.round(4)).add_prefix("f").assign(label=np.array([*"abc"])[y])


def noise(rng, rows=None):
    """Return a table of independent readings with random labels."""
    rows = rows or rng.integers(200, 600)
    return table(rng.normal(size=(rows, rng.integers(3, 12))), rng.integers(2, size=rows))


def units(rng):
    """Return a table of machines that each have one label and their own offsets.

    Each row's machine and its step within that machine's log are returned too.
    """
    count, channels = rng.integers(12, 50), rng.integers(3, 9)
    lengths = rng.integers(15, 40, count) if rng.random() < 0.5 else np.full(count, 25)
    unit = np.repeat(np.arange(count), lengths)
    x = rng.normal(size=(count, channels))[unit]
    x += rng.uniform(0.1, 1) * rng.normal(size=x.shape)
    labels = np.arange(count) % rng.integers(2, 4)
    labels = np.sort(labels) if rng.random() < 0.5 else rng.permutation(labels)
    return table(x, labels[unit]), unit, np.concatenate([np.arange(n) for n in lengths])


def with_id(rng, frame, unit):
    """Add a column that identifies each row's machine, with a random name and form of ID."""
    spellings = (unit + 1, 1000 + rng.permutation(9000)[unit], [f"M-{n}" for n in unit])
    name = rng.choice(["unit", "patient_id", "who", "engine", "nr"])
    return frame.assign(**{name: spellings[rng.integers(3)]})


def drift(rng):
    """Return a log of slowly drifting sensors, whose label alternates at regular intervals."""
    rows, length, memory = 1000, rng.choice([25, 50, 100]), rng.choice([0.9, 0.98, 0.995])
    x = lfilter([1], [1, -memory], rng.normal(size=(rows, rng.integers(2, 8))), axis=0)
    return table(x, np.arange(rows) // length % 2)


# Each layout takes a random generator and a folder. It returns a data frame to be saved there, or
# else writes its own files and may return reading options.


def independent_rows(rng, _):
    """Return a plain table, with no trap in it."""
    return noise(rng)


def drifting_log(rng, _):
    """Return a drifting log, half of the time with a clock in milliseconds."""
    frame = drift(rng)
    return frame.assign(millis=100 * frame.index) if rng.random() < 0.5 else frame


def shuffled_log(rng, _):
    """Return a drifting log whose order only its timestamps show."""
    times = pd.date_range("2026-01-01", periods=1000, freq="s")
    return drift(rng).assign(when=times).sample(frac=1, random_state=rng)


def units_in_blocks(rng, _):
    """Return machines with an ID, one machine's rows after another's."""
    return with_id(rng, *units(rng)[:2])


def units_shuffled(rng, _):
    """Return machines with an ID, with all their rows shuffled."""
    return with_id(rng, *units(rng)[:2]).sample(frac=1, random_state=rng)


def units_with_no_id(rng, _):
    """Return machines that only the order of the rows tells apart."""
    return units(rng)[0]


def units_interleaved(rng, _):
    """Return machines with an ID that take turns in one log."""
    frame, unit, step = units(rng)
    return with_id(rng, frame, unit).assign(tick=step).sort_values("tick", kind="stable")


def copied_rows(rng, _):
    """Return a shuffled table in which every row occurs two to four times."""
    return pd.concat([noise(rng, 150)] * rng.integers(2, 5)).sample(frac=1, random_state=rng)


def oversampled_class(rng, _):
    """Return a table whose rare class has been balanced by repeating its rows."""
    frame = noise(rng, 300).assign(label=["a"] * 270 + ["b"] * 30)
    return pd.concat([frame, *[frame[270:]] * 8])


def counter_in_a_sorted_table(rng, _):
    """Return a table sorted by class, with a row counter that sometimes stalls."""
    frame = noise(rng).sort_values("label")
    return frame.assign(sample=np.cumsum(rng.random(len(frame)) > 0.02))


def copy_of_the_label(rng, _):
    """Return a table with a column of numbers that encodes the label."""
    frame = noise(rng)
    return frame.assign(code=frame.label.map({"a": 7, "b": 3}))


def test_part_inside_the_training_part(rng, folder):
    """Write a training file, and a test file of rows drawn from it."""
    frame = noise(rng)
    frame.to_csv(folder / "train.csv", index=False)
    frame.sample(80, random_state=rng).to_csv(folder / "test.csv", index=False)


def recordings(rng, folder):
    """Write a folder of signals for each class. Pitch and offset depend on the file alone."""
    files = rng.integers(2, 12)
    for label, n in np.ndindex(2, files):
        signal = np.sin(rng.uniform(0.1, 1) * np.arange(640)) + rng.normal(rng.normal(), 0.2, 640)
        (folder / "ab"[label]).mkdir(exist_ok=True)
        np.savetxt(folder / "ab"[label] / f"{n}.csv", signal, "%.3f")
    return {"window": 32}


def overlapping_windows(rng, folder):
    """Write overlapping windows as arrays, cut from recordings that each have their own gain."""
    signals = [rng.normal(0, rng.uniform(0.5, 3), 400) for _ in range(20)]
    windows = [np.lib.stride_tricks.sliding_window_view(s, 48)[::12] for s in signals]
    np.savez(folder / "d.npz", X=np.concatenate(windows), y=np.repeat(np.arange(20) % 2, 30))


LAYOUTS = (
    independent_rows, drifting_log, shuffled_log, units_in_blocks, units_shuffled, units_with_no_id,
    units_interleaved, copied_rows, oversampled_class, counter_in_a_sorted_table, copy_of_the_label,
    test_part_inside_the_training_part, recordings, overlapping_windows,
)  # fmt: skip


def claims_skill(layout, seed):
    """Return whether `train` claims to beat the majority class on one data set of this layout."""
    with tempfile.TemporaryDirectory() as name:
        made = layout(np.random.default_rng(seed), folder := Path(name))
        if isinstance(made, pd.DataFrame):
            made.to_csv(folder / "data.csv", index=False)
        return thermohd.train(folder, **(made if isinstance(made, dict) else {})).beats_majority


if __name__ == "__main__":
    logging.getLogger("thermohd").setLevel(logging.ERROR)
    first = int(sys.argv[1]) if sys.argv[1:] else 0
    counts = Counter()
    for seed in range(first, first + SETS):
        layout = LAYOUTS[seed % len(LAYOUTS)]
        counts[layout.__name__] += claims_skill(layout, seed)
    for name, count in counts.items():
        print(f"{name.replace('_', ' '):40} {count}")
    print(f"{counts.total()} claims in {SETS} sets; the target is at most {MAX_CLAIMS}")
    sys.exit(counts.total() > MAX_CLAIMS)
