"""The folder that `build` writes, and that later commands read."""

import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from thermohd.constraints import SUPERSEDED
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model import model_file
from thermohd.golden.model.model import Model
from thermohd.rtl.planner import rates
from thermohd.rtl.planner.plan import Plan
from thermohd.rtl.spec.descriptor import parse_descriptor
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.storage.files import FilePath, OwnKind, is_model, marked

from .board_file import BoardOrName, board_named, board_of

RECORD = "thermohd.json"
BUILT_IN_MODEL = "thermohd-built-in.thd"
BITSTREAMS = ("thermohd.bin", "thermohd.bit", "thermohd.fs")
#: What the tools' files have near their start. Their logs have no fixed form.
_MARKS = {
    "thermohd.v": b"module thermohd",
    "thermohd.pcf": b"set_io oscillator",
    "thermohd.lpf": b'LOCATE COMP "oscillator"',
    "thermohd.cst": b'IO_LOC "oscillator"',
    "netlist.json": b'"creator": "Yosys',
    "nextpnr.json": b'"critical_paths"',
    "thermohd.bin": b"\x7e\xaa\x99\x7e",
    "thermohd.bit": b"\xff\xff\xbd\xb3",
    "thermohd.fs": b"1010010111000011",
}
_is_record = marked(b'"link_samples_per_second"')


def build_folder(path: FilePath) -> Path:
    """The folder of a build that is named by that folder, or by the bitstream in it."""
    return Path(path).parent if Path(path).name in BITSTREAMS else Path(path)


@dataclass(frozen=True)
class BuildFolder:
    """A folder that `build` wrote. `figures` are those of its `Build`."""

    folder: Path
    plan: Plan
    figures: dict[str, Any]

    @classmethod
    def at(cls, path: FilePath, wanted: BoardOrName | None = None) -> BuildFolder:
        """`path` is the folder, or the bitstream in it. It has to be for `wanted`, if given."""
        folder = build_folder(path)
        try:
            record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
            board, design = board_of(record["board"]), record["design"]
        except FileNotFoundError, NotADirectoryError, KeyError, TypeError, ValueError:
            raise ThermoHDError(f"{path} holds no build of this release: run build") from None
        board = SUPERSEDED.get(board, board)
        if wanted is not None:
            built_for, board = board, board_named(wanted)
            programming = {key: getattr(board, key) for key in ("programmer", "bootloader_bytes")}
            if replace(built_for, **programming) != board:
                raise ThermoHDError(f"{path} was built for {built_for.name}, not this {board.name}")
        design, clock_mhz = parse_descriptor(design)
        plan = replace(Plan.of(design, board), clock_mhz=clock_mhz)
        # Release 0.3.0 recorded the core's rate even for a stand-alone design.
        return cls(folder, plan, record | rate_figures(plan))

    @property
    def model(self) -> Model:
        """The one that the bitstream starts with, under the alarm rule that it was built with."""
        return model_file.load(self.folder / BUILT_IN_MODEL)

    def holds(self, model: Model) -> bool:
        """Whether this is a build of `model`, with its own alarm rule or one given to `build`."""
        design, own = self.plan.design, self.model
        if design.differences(model) or len(model.labels) != len(own.labels):
            return False
        alarms = tuple(model.labels[own.labels.index(label)] for label in own.alarms)
        return bool(
            self.figures["model"] == MemoryImage.of(replace(model, alarms=alarms), design).model
        )


def rate_figures(plan: Plan) -> dict[str, Any]:
    return {
        "samples_per_second": rates.samples_per_second(plan),
        "rows_per_second": rates.rows_per_second(plan),
    }


def own_kinds(folder: Path, tool_files: Sequence[str]) -> dict[str, OwnKind]:
    """For each file of a build, the test of whether an earlier build wrote it.

    Other projects' files come from the same tools, so none counts unless a record lies beside it.
    """

    def is_own(path: Path) -> bool:
        recorded = (folder / RECORD).is_file() and _is_record(folder / RECORD)
        return recorded and marked(_MARKS.get(path.name, b""))(path)

    return {RECORD: _is_record, BUILT_IN_MODEL: is_model} | dict.fromkeys(tool_files, is_own)


def folder_for_logs(folder: Path) -> Path:
    """The first of `failed`, `failed-2` and so on that is empty or has a failed build's logs."""
    for number in itertools.count(1):
        logs = folder / ("failed" if number == 1 else f"failed-{number}")
        if not logs.exists() or (logs.is_dir() and not any(logs.glob("*.log"))):
            break
        if (logs / "yosys.log").is_file() and marked(b"thermohd.v")(logs / "yosys.log"):
            break
    return logs
