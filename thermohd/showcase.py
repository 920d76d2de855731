"""The demo: every stage, on scikit-learn's handwritten digits."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from .boards import board_named
from .builds import build
from .files import FilePath
from .golden.atomic import replacing
from .golden.errors import ThermoHDError
from .golden.splits import stratified_folds
from .hardware import simulate
from .training import train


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


def demo(output: FilePath = "thermohd-demo", *, board: str = "icebreaker") -> Demo:
    """Train, simulate and build, leaving the data, the model and the bitstream in `output`."""
    board_named(board)
    folder = Path(output).resolve()
    data, model = folder / "digits.npz", folder / "digits.thd"
    x, y = load_digits(return_X_y=True)
    test = np.isin(np.arange(len(y)), stratified_folds(y, 5)[0])
    with replacing(data) as scratch:
        np.savez(scratch, X_train=x[~test], y_train=y[~test], X_test=x[test], y_test=y[test])

    train(data, model, board=board)
    simulated = simulate(model, data, board=board)
    if simulated.mismatches:
        raise ThermoHDError(
            f"the RTL differs from the golden model on {simulated.mismatches} digits"
        )
    built = build(model, folder, board=board)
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
