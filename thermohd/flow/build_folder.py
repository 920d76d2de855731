"""The folder that `build` writes, and that later commands read."""

import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from thermohd.constraints import SUPERSEDED
from thermohd.constraints.families import FAMILIES
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model import model_file
from thermohd.golden.model.model import Model
from thermohd.rtl.planner import rates
from thermohd.rtl.planner.plan import Plan
from thermohd.rtl.spec.descriptor import parse_descriptor
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.storage.files import FilePath, OwnKind, has_signature, is_model

from .board_file import BoardOrName, board_from_fields, board_named

#: The file that records a build's board, design and results.
RECORD = "thermohd.json"
#: The copy of the model that the bitstream starts with.
BUILT_IN_MODEL = "thermohd-built-in.thd"
#: The names that a bitstream can have.
BITSTREAMS = tuple(family.recipe.bitstream for family in FAMILIES.values())
#: For the files that every family's build has, the bytes near the start that identify them.
_COMMON_MARKS = {
    "thermohd.v": b"module thermohd",
    "netlist.json": b'"creator": "Yosys',
    "nextpnr.json": b'"critical_paths"',
}
_is_record = has_signature(b'"link_samples_per_second"')


def build_folder(path: FilePath) -> Path:
    """Return the folder of a build, given either that folder or the bitstream in it."""
    return Path(path).parent if Path(path).name in BITSTREAMS else Path(path)


@dataclass(frozen=True)
class BuildFolder:
    """A folder that `build` wrote, with the plan that was built.

    `figures` holds the build's record, which includes the fields of the `Build` that was returned.
    """

    folder: Path
    plan: Plan
    figures: dict[str, Any]

    @classmethod
    def open(cls, path: FilePath, wanted: BoardOrName | None = None) -> BuildFolder:
        """Read the build at `path`, which is its folder or its bitstream.

        If the board `wanted` is given, the build must be for that board. The two may differ only
        in how they are programmed, and `wanted` decides that.
        """
        folder = build_folder(path)
        try:
            record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
            board = board_from_fields(record["board"])
            descriptor = record["design"]
        except FileNotFoundError, NotADirectoryError, KeyError, TypeError, ValueError:
            raise ThermoHDError(
                f"{path} holds no build that this release can read: run thermohd build"
            ) from None
        board = SUPERSEDED.get(board, board)
        if wanted is not None:
            built_for = board
            board = board_named(wanted)
            programming = {key: getattr(board, key) for key in ("programmer", "bootloader_bytes")}
            if replace(built_for, **programming) != board:
                raise ThermoHDError(f"{path} was built for {built_for.name}, not this {board.name}")
        design, clock_mhz = parse_descriptor(descriptor)
        plan = replace(Plan.of(design, board), clock_mhz=clock_mhz)
        # The rates are computed again, because a stand-alone build of release 0.3.0 records the
        # core's rate in place of the sensor's.
        return cls(folder, plan, record | rate_figures(plan))

    @property
    def model(self) -> Model:
        """The model that the bitstream starts with, including the alarm rule of the build."""
        return model_file.load(self.folder / BUILT_IN_MODEL)

    def holds(self, model: Model) -> bool:
        """Return whether this is a build of `model`, even if `build` replaced its alarm rule."""
        design = self.plan.design
        built_in = self.model
        if design.differences(model) or len(model.labels) != len(built_in.labels):
            return False
        alarms = tuple(model.labels[built_in.labels.index(label)] for label in built_in.alarms)
        image = MemoryImage.of(replace(model, alarms=alarms), design)
        return bool(self.figures["model"] == image.model)


def rate_figures(plan: Plan) -> dict[str, Any]:
    """Return the plan's rates of samples and of sensor rows, under their keys in the record."""
    return {
        "samples_per_second": rates.samples_per_second(plan),
        "rows_per_second": rates.rows_per_second(plan),
    }


def own_kinds(folder: Path, tool_files: Sequence[str]) -> dict[str, OwnKind]:
    """Return, for each file name of a build, a test of whether an earlier build wrote that file.

    Other projects use the same tools, so one of the `tool_files` passes only if `folder` also
    holds a build's record.
    """

    def is_from_a_build(path: Path) -> bool:
        if not ((folder / RECORD).is_file() and _is_record(folder / RECORD)):
            return False
        # Logs have no fixed form, and so no mark.
        marks = _marks_of(path.name) or [b""]
        return any(has_signature(mark)(path) for mark in marks)

    own_files = {RECORD: _is_record, BUILT_IN_MODEL: is_model}
    return own_files | dict.fromkeys(tool_files, is_from_a_build)


def _marks_of(file_name: str) -> list[bytes]:
    """Return the marks that identify a tool's file. Several families may use the same name."""
    known = list(_COMMON_MARKS.items())
    for family in FAMILIES.values():
        known.append((family.pin_format.file_name, family.pin_format.mark))
        known.append((family.recipe.bitstream, family.recipe.bitstream_mark))
    return [mark for name, mark in known if name == file_name]


def folder_for_logs(folder: Path) -> Path:
    """Return the subfolder for a failed build's logs, so that they replace no one else's.

    It is the first of `failed`, `failed-2` and so on that has no logs, or has those of a build.
    """
    for number in itertools.count(1):
        logs = folder / ("failed" if number == 1 else f"failed-{number}")
        if not logs.exists() or (logs.is_dir() and not any(logs.glob("*.log"))):
            break
        if (logs / "yosys.log").is_file() and has_signature(b"thermohd.v")(logs / "yosys.log"):
            break
    return logs
