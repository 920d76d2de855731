"""The commands `build` and `flash`, and the folder that lies between them."""

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from .boards import BoardOrName, board_named, board_of
from .files import FilePath, ModelOrPath, as_model
from .golden import modelfile
from .golden.errors import ThermoHDError
from .golden.model import Model
from .rtl.description import describe, described
from .rtl.image import Image
from .rtl.plan import Plan
from .rtl.top import pins
from .rtl.transfers import flash_contents
from .targets import Target

_RECORD = "thermohd.json"
_MODEL = "thermohd-built-in.thd"
_BITSTREAMS = ("thermohd.bin", "thermohd.bit", "thermohd.fs")


@dataclass(frozen=True)
class Build:
    """Post-route figures. `samples_per_second` is the core's; the serial link has its own."""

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
    link_samples_per_second: float
    pins: dict[str, str]


@dataclass(frozen=True)
class Built:
    """A folder that `build` wrote. `figures` are those of its `Build`."""

    folder: Path
    plan: Plan
    figures: dict[str, Any]

    @classmethod
    def at(cls, path: FilePath, wanted: BoardOrName | None = None) -> "Built":
        """`path` is the folder, or the bitstream in it. It has to be for `wanted`, if given."""
        folder = Path(path).parent if Path(path).name in _BITSTREAMS else Path(path)
        try:
            record = json.loads((folder / _RECORD).read_text(encoding="utf-8"))
            board, design = board_of(record["board"]), record["design"]
        except (FileNotFoundError, NotADirectoryError, KeyError, TypeError, ValueError):
            raise ThermoHDError(f"{path} holds no build of this release: run build") from None
        if wanted is not None:
            built_for, board = board, board_named(wanted)
            if replace(built_for, programmer=board.programmer) != board:
                raise ThermoHDError(f"{path} was built for {built_for.name}, not this {board.name}")
        design, clock_mhz = described(design)
        return cls(folder, replace(Plan.of(design, board), clock_mhz=clock_mhz), record)

    @property
    def model(self) -> Model:
        """The one that the bitstream starts with."""
        return modelfile.load(self.folder / _MODEL)

    def holds(self, model: Model) -> bool:
        design = self.plan.design
        return (
            not design.differences(model) and self.figures["model"] == Image.of(model, design).model
        )


@dataclass(frozen=True)
class Flashing:
    bitstream: Path
    arguments: list[str]


def build(
    model: ModelOrPath,
    output: FilePath,
    *,
    board: BoardOrName,
    clock_mhz: int | None = None,
    tools: str = "builtin",
    **target: Any,
) -> Build:
    """Build a bitstream for a `Target` in the folder `output`. It fails unless timing closes.

    `tools` is `builtin`, or `system` for the Yosys, nextpnr and packer on the path.
    """
    from .flow import REPORT, Flow
    from .toolchain import toolchain_of

    model, folder = as_model(model), Path(output).resolve()
    planned, image = Target(board=board, **target).placed(model)
    planned = planned if clock_mhz is None else planned.at(clock_mhz)
    flow = Flow(planned, toolchain_of(planned.board, tools))
    if folder.exists() and not folder.is_dir():
        raise ThermoHDError(f"{output} is a file; the output has to be a folder")
    try:
        cached = flow.built(image, folder / "failed")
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
        samples_per_second=planned.samples_per_second,
        link_samples_per_second=planned.link_samples_per_second,
        pins=pins(planned),
    )
    contents = flash_contents((cached / name).read_bytes(), image)
    record = {key: value for key, value in vars(result).items() if not isinstance(value, Path)}
    record |= {"board": asdict(planned.board), "model": image.model}
    record |= {"design": describe(planned.design, planned.clock_mhz)}
    record |= {"bitstream": name, "sha256": hashlib.sha256(contents).hexdigest()}
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".thermohd-") as scratch:
        shutil.copytree(cached, scratch, dirs_exist_ok=True)
        Path(scratch, name).write_bytes(contents)
        Path(scratch, _RECORD).write_text(json.dumps(record, indent=2), encoding="utf-8")
        modelfile.save(model, Path(scratch, _MODEL))
        for path in Path(scratch).iterdir():
            path.replace(folder / path.name)
    return result


def flash(build: FilePath, *, board: BoardOrName | None = None, volatile: bool = False) -> Flashing:
    """Write a build to the board's flash with openFPGALoader; if `volatile`, only to its FPGA."""
    built = Built.at(build, board)
    board, bitstream = built.plan.board, built.folder.resolve() / built.figures["bitstream"]
    if hashlib.sha256(bitstream.read_bytes()).hexdigest() != built.figures["sha256"]:
        raise ThermoHDError(f"{bitstream} is not the file that was built: run build again")
    if not board.programmer:
        raise ThermoHDError(f"{board.name} has no programmer: give openFPGALoader's options for it")
    if volatile and board.family == "ice40":
        raise ThermoHDError("an iCE40 board is configured from its flash: leave out --volatile")
    if not (program := shutil.which("openFPGALoader")):
        raise ThermoHDError("flash needs openFPGALoader: install it from your system's packages")
    arguments = [*board.programmer, "-m" if volatile else "-f", str(bitstream)]
    done = subprocess.run([program, *arguments], stdin=subprocess.DEVNULL, stdout=sys.__stderr__)
    if done.returncode:
        raise ThermoHDError(
            f"openFPGALoader failed (status {done.returncode}): check the cable, and that you may "
            "use the USB device"
        )
    return Flashing(bitstream, arguments)
