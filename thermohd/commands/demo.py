"""The `demo` command, which runs every stage on scikit-learn's handwritten digits."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from thermohd.flow.board_file import board_named
from thermohd.golden.atomic import replacing
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.train.splits import stratified_folds
from thermohd.storage.files import FilePath, check_output

from .build import build
from .simulate import simulate
from .train import train


@dataclass(frozen=True)
class Demo:
    """What the demo made.

    Attributes
    ----------
    accuracy, samples, mismatches
        The results of simulating the RTL on the held-out digits.
    clock_mhz, samples_per_second, link_samples_per_second
        The bitstream's clock, the core's throughput, and the most that the serial link can carry.
    data, model, bitstream
        The files that were written.
    """

    accuracy: float | None
    samples: int
    mismatches: int
    clock_mhz: int
    samples_per_second: float
    link_samples_per_second: float
    data: Path
    model: Path
    bitstream: Path


def demo(
    output: FilePath = "thermohd-demo", *, board: str = "icebreaker", force: bool = False
) -> Demo:
    """Train, simulate and build a classifier of handwritten digits. This takes minutes.

    Parameters
    ----------
    output
        The folder for the data, the model and the bitstream.
    board
        The name of a board, such as "icebreaker", or the path of a board's .toml file.
    force
        Replace an existing file even if it is an input, read-only or of another kind.

    Returns
    -------
    Demo
        The simulated accuracy, the post-route speed, and the paths of the files.

    Examples
    --------
    >>> import thermohd
    >>> thermohd.demo(board="icebreaker").mismatches  # doctest: +SKIP
    0

    An unknown board is refused before any work.

    >>> thermohd.demo(board="arty")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    thermohd.golden.errors.ThermoHDError: ...icebreaker...
    """
    board_named(board)
    folder = Path(output).resolve()
    data, model = folder / "digits.npz", folder / "digits.thd"
    check_output(data, own=_holds_the_digits, force=force)
    check_output(model, force=force)
    x, y = load_digits(return_X_y=True)
    test = np.isin(np.arange(len(y)), stratified_folds(y, 5)[0])
    with replacing(data) as scratch:
        np.savez(scratch, X_train=x[~test], y_train=y[~test], X_test=x[test], y_test=y[test])

    train(data, model, board=board, force=force)
    simulated = simulate(model, data, board=board)
    if simulated.mismatches:
        raise ThermoHDError(
            f"the RTL differs from the golden model on {simulated.mismatches} digits"
        )
    built = build(model, folder, board=board, force=force)
    return Demo(
        accuracy=simulated.accuracy,
        samples=simulated.samples,
        mismatches=simulated.mismatches,
        clock_mhz=built.clock_mhz,
        samples_per_second=built.samples_per_second,
        link_samples_per_second=built.link_samples_per_second,
        data=data,
        model=model,
        bitstream=built.bitstream,
    )


def _holds_the_digits(path: Path) -> bool:
    """Say whether the file has just the demo's four arrays, however the rows are split."""
    if not zipfile.is_zipfile(path):
        return False
    with np.load(path) as stored:
        if set(stored) != {"X_train", "y_train", "X_test", "y_test"}:
            return False
        try:
            parts = [(stored[f"X_{part}"], stored[f"y_{part}"]) for part in ("train", "test")]
            rows = np.vstack([np.column_stack(part) for part in parts])
        except ValueError, zipfile.BadZipFile:
            return False
    return sorted(rows.tolist()) == sorted(np.column_stack(load_digits(return_X_y=True)).tolist())
