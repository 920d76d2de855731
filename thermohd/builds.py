"""The commands `build` and `flash`, and the folder that lies between them."""

import hashlib
import itertools
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from .alarms import AlarmRule, require_alarm_rule
from .boards import BoardOrName, board_named, board_of
from .constraints import SUPERSEDED
from .files import FilePath, ModelOrPath, OwnKind, as_model, is_model, marked
from .golden import modelfile
from .golden.atomic import replacing
from .golden.errors import ThermoHDError
from .golden.model import Label, Model
from .loader import Flashing, program
from .outputs import check_folder, write_folder
from .rtl import rates
from .rtl.description import describe, described
from .rtl.image import Image
from .rtl.plan import Plan
from .rtl.top import pins
from .rtl.transfers import flash_contents
from .targets import Target

_RECORD = "thermohd.json"
BUILT_IN_MODEL = "thermohd-built-in.thd"
_BITSTREAMS = ("thermohd.bin", "thermohd.bit", "thermohd.fs")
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


@dataclass(frozen=True)
class Build:
    """Post-route figures. The rates are as in `Estimate`, and the serial link has its own.

    `alarms` are the classes that raise the alarm, or None if the model has no alarm rule.
    """

    bitstream: Path
    nextpnr_report: Path
    input_bits: int
    clock_mhz: int
    fmax_mhz: float
    luts: int
    block_rams: int
    dsps: int
    cycles_per_sample: int
    latency_cycles: int
    samples_per_second: float
    rows_per_second: float | None
    link_samples_per_second: float
    alarms: tuple[Label, ...] | None
    pins: dict[str, str]


def build_folder(path: FilePath) -> Path:
    """The folder of a build that is named by that folder, or by the bitstream in it."""
    return Path(path).parent if Path(path).name in _BITSTREAMS else Path(path)


@dataclass(frozen=True)
class Built:
    """A folder that `build` wrote. `figures` are those of its `Build`."""

    folder: Path
    plan: Plan
    figures: dict[str, Any]

    @classmethod
    def at(cls, path: FilePath, wanted: BoardOrName | None = None) -> Built:
        """`path` is the folder, or the bitstream in it. It has to be for `wanted`, if given."""
        folder = build_folder(path)
        try:
            record = json.loads((folder / _RECORD).read_text(encoding="utf-8"))
            board, design = board_of(record["board"]), record["design"]
        except FileNotFoundError, NotADirectoryError, KeyError, TypeError, ValueError:
            raise ThermoHDError(f"{path} holds no build of this release: run build") from None
        board = SUPERSEDED.get(board, board)
        if wanted is not None:
            built_for, board = board, board_named(wanted)
            programming = {key: getattr(board, key) for key in ("programmer", "bootloader_bytes")}
            if replace(built_for, **programming) != board:
                raise ThermoHDError(f"{path} was built for {built_for.name}, not this {board.name}")
        design, clock_mhz = described(design)
        plan = replace(Plan.of(design, board), clock_mhz=clock_mhz)
        # Release 0.3.0 recorded the core's rate even for a stand-alone design.
        return cls(folder, plan, record | _rates(plan))

    @property
    def model(self) -> Model:
        """The one that the bitstream starts with, under the alarm rule that it was built with."""
        return modelfile.load(self.folder / BUILT_IN_MODEL)

    def holds(self, model: Model) -> bool:
        """Whether this is a build of `model`, with its own alarm rule or one given to `build`."""
        design, own = self.plan.design, self.model
        if design.differences(model) or len(model.labels) != len(own.labels):
            return False
        alarms = tuple(model.labels[own.labels.index(label)] for label in own.alarms)
        return bool(self.figures["model"] == Image.of(replace(model, alarms=alarms), design).model)


def build(
    model: ModelOrPath,
    output: FilePath,
    *,
    board: BoardOrName,
    clock_mhz: int | None = None,
    tools: str = "builtin",
    normal: Sequence[Label] | None = None,
    alarm: Sequence[Label] | None = None,
    force: bool = False,
    **target: Any,
) -> Build:
    """Build a bitstream for a `Target` in the folder `output`. It fails unless timing closes.

    `tools` is `builtin`, or `system` for the Yosys, nextpnr and packer on the path. The `normal`
    classes, or those that raise the `alarm`, replace the model's own rule; a stand-alone build with
    no rule is refused. Without `force`, only the files of an earlier build are replaced.
    """
    from .flow import REPORT, Flow
    from .toolchain import toolchain_of

    source, folder = model, Path(output).resolve()
    model = AlarmRule(normal=normal, alarm=alarm).applied(as_model(model))
    planned, image = Target(board=board, **target).placed(model)
    if planned.design.extras.sensor:
        require_alarm_rule(model)
    planned = planned if clock_mhz is None else planned.at(clock_mhz)
    flow = Flow(planned, toolchain_of(planned.board, tools))
    check_folder(folder, _own_kinds(folder, flow.files), source, board, force=force)
    try:
        cached = flow.built(image, _folder_for_logs(folder))
    except ThermoHDError as error:
        stale = [name for name in _BITSTREAMS if (folder / name).exists()]
        note = f"; {stale[0]} is still that of an earlier build" if stale else ""
        raise ThermoHDError(f"{error}{note}") from None
    routed, name = flow.routed(cached), flow.tools.bitstream
    result = Build(
        bitstream=folder / name,
        nextpnr_report=folder / REPORT,
        input_bits=planned.input_bits,
        clock_mhz=planned.clock_mhz,
        fmax_mhz=routed.fmax_mhz,
        **vars(routed.resources),
        cycles_per_sample=planned.cycles_per_sample,
        latency_cycles=planned.latency_cycles,
        **_rates(planned),
        link_samples_per_second=planned.link_samples_per_second,
        alarms=model.alarms if model.has_alarm_rule else None,
        pins=pins(planned),
    )
    files = {path.name: path.read_bytes() for path in cached.iterdir() if path.name in flow.files}
    files[name] = flash_contents(files[name], image)
    record = {key: value for key, value in vars(result).items() if not isinstance(value, Path)}
    record |= {"board": asdict(planned.board), "model": image.model}
    record |= {"design": describe(planned.design, planned.clock_mhz)}
    record |= {"bitstream": name, "sha256": hashlib.sha256(files[name]).hexdigest()}
    files[_RECORD] = json.dumps(record, indent=2).encode()
    with replacing(folder / BUILT_IN_MODEL) as scratch:
        modelfile.save(model, scratch)
        write_folder(folder, files)
    return result


def flash(build: FilePath, *, board: BoardOrName | None = None, volatile: bool = False) -> Flashing:
    """Write a build to the board's flash with openFPGALoader; if `volatile`, only to its FPGA."""
    built = Built.at(build, board)
    bitstream = built.folder.resolve() / built.figures["bitstream"]
    if hashlib.sha256(bitstream.read_bytes()).hexdigest() != built.figures["sha256"]:
        raise ThermoHDError(f"{bitstream} is not the file that was built: run build again")
    return program(built.plan.board, bitstream, volatile=volatile)


def _rates(plan: Plan) -> dict[str, Any]:
    return {
        "samples_per_second": rates.samples_per_second(plan),
        "rows_per_second": rates.rows_per_second(plan),
    }


def _own_kinds(folder: Path, tool_files: Sequence[str]) -> dict[str, OwnKind]:
    """For each file of a build, the test of whether an earlier build wrote it.

    Other projects' files come from the same tools, so none counts unless a record lies beside it.
    """

    def is_own(path: Path) -> bool:
        recorded = (folder / _RECORD).is_file() and _is_record(folder / _RECORD)
        return recorded and marked(_MARKS.get(path.name, b""))(path)

    return {_RECORD: _is_record, BUILT_IN_MODEL: is_model} | dict.fromkeys(tool_files, is_own)


def _folder_for_logs(folder: Path) -> Path:
    """The first of `failed`, `failed-2` and so on that is empty or has a failed build's logs."""
    for number in itertools.count(1):
        logs = folder / ("failed" if number == 1 else f"failed-{number}")
        if not logs.exists() or (logs.is_dir() and not any(logs.glob("*.log"))):
            break
        if (logs / "yosys.log").is_file() and marked(b"thermohd.v")(logs / "yosys.log"):
            break
    return logs
