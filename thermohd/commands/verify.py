"""The `verify` command: the generated Verilog under cocotb, with stalls and corner cases."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np

from thermohd.data.dataset import Data
from thermohd.flow.board_file import BoardOrName
from thermohd.flow.target import Target
from thermohd.golden.errors import require_choice
from thermohd.reading_options import ReadingKeywords
from thermohd.scoring.inputs import scored_part
from thermohd.signatures import spell_out_options
from thermohd.storage.files import ModelOrPath, as_model

#: Without a limit, verification takes as many samples as fill this many cycles.
_VERIFY_CYCLES = 8192
#: A netlist simulates more slowly, so it gets fewer.
_NETLIST_CYCLES = 2048


@dataclass(frozen=True)
class Verification:
    """The result of stressing the Verilog.

    Attributes
    ----------
    samples, corner_cases
        The number of inputs that came from the data, and the number of extreme ones added.
    mismatches
        The number of inputs on which any simulator differed from the golden model.
    simulators
        The simulators that ran.
    """

    samples: int
    corner_cases: int
    mismatches: int
    simulators: list[str]


@spell_out_options
def verify(
    model: ModelOrPath,
    data: Data,
    *,
    board: BoardOrName,
    learn: bool = False,
    spare: int = 0,
    standalone: str | None = None,
    limit: int | None = None,
    simulator: str | None = None,
    netlist: bool = False,
    **reading: Unpack[ReadingKeywords],
) -> Verification:
    """Stress the generated Verilog with stalls and corner cases, against the golden model.

    Parameters
    ----------
    model
        The model, or the path of its file.
    data
        A file or a folder; or a data frame, `(X, y)` or a `Dataset`.
    board
        The name of a board, such as "icebreaker", or the path of a board's .toml file.
    learn
        Add the learner, so that the chip can go on learning.
    spare
        The number of empty class slots, for classes that come later.
    standalone
        "uart" or "spi": classify the raw rows that a sensor sends over this bus.
    limit
        The number of samples to use. The default is from 2 to 32, by the circuit's speed.
    simulator
        "icarus" or "verilator". The default is each one that is installed, or Icarus for a netlist.
    netlist
        Simulate the synthesised core in place of the Verilog. This needs an iCE40 board.

    Returns
    -------
    Verification
        The number of inputs, and of mismatches.

    Examples
    --------
    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = thermohd.train((X, y), dim=64).model
    >>> thermohd.verify(model, X[:2], board="icebreaker", simulator="icarus").mismatches
    0
    """
    from thermohd.flow.netlist import netlist as synthesized
    from thermohd.sim.cocotb import runner, verification

    model = as_model(model)
    target = Target(board=board, learn=learn, spare=spare, standalone=standalone)
    planned, image = target.plan_and_image(model)
    if limit is None:
        cycles = _NETLIST_CYCLES if netlist else _VERIFY_CYCLES
        limit = min(max(2, cycles // planned.cycles_per_sample), 32)
    _, inputs = scored_part(model, data, limit=limit, scoring=False, **reading)
    if simulator:
        simulators = [simulator]
    elif netlist:
        simulators = ["icarus"]
    else:
        simulators = runner.installed() or ["icarus"]
    require_choice("the simulator", simulators[0], runner.SIMULATORS)
    runner.require(simulators[0])
    source = synthesized(planned, image) if netlist else None
    runs = [verification.verify(image, model, inputs, name, netlist=source) for name in simulators]
    flags = np.any(runs, axis=0)
    return Verification(len(inputs), len(flags) - len(inputs), int(flags.sum()), simulators)
