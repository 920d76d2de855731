"""The `verify` command."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from thermohd.data.dataset import Data
from thermohd.flow.board_file import BoardOrName
from thermohd.flow.target import Target
from thermohd.golden.errors import require_choice
from thermohd.keywords import taken
from thermohd.scoring.inputs import scored_part
from thermohd.storage.files import ModelOrPath, as_model

#: Without a limit, verification takes as many samples as fill this many cycles.
_VERIFY_CYCLES = 8192


@dataclass(frozen=True)
class Verification:
    """`mismatches` covers the `samples` and the `corner_cases`, under all the `simulators`."""

    samples: int
    corner_cases: int
    mismatches: int
    simulators: list[str]


def verify(
    model: ModelOrPath,
    data: Data,
    *,
    board: BoardOrName,
    limit: int | None = None,
    simulator: str | None = None,
    netlist: bool = False,
    **options: Any,
) -> Verification:
    """Stress the emitted Verilog under `simulator`; by default, under each one installed.

    With `netlist`, replay the samples on the core as synthesised instead, by default under Icarus.
    """
    from thermohd.flow.netlist import netlist as synthesized
    from thermohd.sim.cocotb import runner, verification

    model = as_model(model)
    planned, image = Target(board=board, **taken(options, Target)).placed(model)
    if limit is None:
        limit = min(max(2, _VERIFY_CYCLES // (1 + 3 * netlist) // planned.cycles_per_sample), 32)
    _, inputs = scored_part(model, data, limit=limit, scoring=False, **options)
    simulators = [simulator] if simulator else ([] if netlist else runner.installed()) or ["icarus"]
    require_choice("the simulator", simulators[0], runner.SIMULATORS)
    runner.require(simulators[0])
    source = synthesized(planned, image) if netlist else None
    runs = [verification.verify(image, model, inputs, name, netlist=source) for name in simulators]
    flags = np.any(runs, axis=0)
    return Verification(len(inputs), len(flags) - len(inputs), int(flags.sum()), simulators)
