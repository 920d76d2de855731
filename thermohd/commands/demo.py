"""The demo: every stage, on scikit-learn's handwritten digits."""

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
    """`accuracy` and `mismatches` are from simulating the RTL on `samples` held-out digits."""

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
    """Train, simulate and build, leaving the data, the model and the bitstream in `output`.

    `force` lets those replace any file.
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
    """Whether the file has the demo's four arrays and no others, however the rows are split."""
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
