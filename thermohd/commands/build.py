"""The commands `build` and `flash`."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from thermohd.alarms import AlarmRule, require_alarm_rule
from thermohd.flow.board_file import BoardOrName
from thermohd.flow.build_folder import (
    BITSTREAMS,
    BUILT_IN_MODEL,
    RECORD,
    BuildFolder,
    folder_for_logs,
    own_kinds,
    rate_figures,
)
from thermohd.flow.programmer import Flashing, program
from thermohd.flow.target import Target
from thermohd.golden.atomic import replacing
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model import model_file
from thermohd.golden.model.model import Label
from thermohd.rtl.spec.descriptor import descriptor_of
from thermohd.rtl.spec.transfers import flash_contents
from thermohd.rtl.top.board import pins_of
from thermohd.storage.files import FilePath, ModelOrPath, as_model
from thermohd.storage.folders import check_folder, write_folder


@dataclass(frozen=True)
class Build:
    """A bitstream, and its post-route figures. Those not listed here are as in `Estimate`.

    Attributes
    ----------
    bitstream, nextpnr_report
        The file to flash, and nextpnr's report of resources and timing.
    clock_mhz, fmax_mhz
        The clock frequency that the bitstream runs at, and the highest at which timing closes.
    link_samples_per_second
        The most samples a second that the serial link can carry.
    alarms
        The classes that raise the alarm, or None if the model has no alarm rule.
    pins
        The pin of each signal that the user has to wire.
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


def build(
    model: ModelOrPath,
    output: FilePath,
    *,
    board: BoardOrName,
    learn: bool = False,
    spare: int = 0,
    standalone: str | None = None,
    clock_mhz: int | None = None,
    tools: str = "builtin",
    normal: Sequence[Label] | None = None,
    alarm: Sequence[Label] | None = None,
    force: bool = False,
) -> Build:
    """Synthesise, place and route a model's circuit into a bitstream.

    The build fails unless the circuit fits and timing closes. A stand-alone build is refused unless
    the model, `normal` or `alarm` says which classes raise the alarm.

    Parameters
    ----------
    model
        The model, or the path of its file.
    output
        The folder for the bitstream, the Verilog and the tools' reports.
    board
        The name of a board, such as "icebreaker", or the path of a board's .toml file.
    learn
        Add the learner, so that the chip can go on learning.
    spare
        The number of empty class slots, for classes that come later.
    standalone
        "uart" or "spi": classify the raw rows that a sensor sends over this bus.
    clock_mhz
        The clock frequency. The default is the one that `estimate` gives.
    tools
        "builtin" for the Yosys and nextpnr that come with ThermoHD, or "system" for those on the
        path.
    normal, alarm
        The classes that raise no alarm, or those that do, in place of the model's own rule.
    force
        Replace files in `output` even if they are not from an earlier build.

    Returns
    -------
    Build
        The path of the bitstream, and its post-route figures.

    Examples
    --------
    A build takes minutes, so check first that the model fits.

    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = thermohd.train((X, y), dim=64).model
    >>> thermohd.estimate(model, board="icebreaker").fits
    True
    >>> built = thermohd.build(model, "bitstream", board="icebreaker")  # doctest: +SKIP
    """
    from thermohd.flow.place_route import REPORT, Flow
    from thermohd.flow.toolchain import toolchain_of

    source, folder = model, Path(output).resolve()
    model = AlarmRule(normal=normal, alarm=alarm).apply_to(as_model(model))
    target = Target(board=board, learn=learn, spare=spare, standalone=standalone)
    planned, image = target.plan_and_image(model)
    if planned.design.extras.sensor:
        require_alarm_rule(model)
    planned = planned if clock_mhz is None else planned.with_clock(clock_mhz)
    flow = Flow(planned, toolchain_of(planned.board, tools))
    check_folder(folder, own_kinds(folder, flow.files), source, board, force=force)
    try:
        cached = flow.built(image, folder_for_logs(folder))
    except ThermoHDError as error:
        stale = [name for name in BITSTREAMS if (folder / name).exists()]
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
        **rate_figures(planned),
        link_samples_per_second=planned.link_samples_per_second,
        alarms=model.alarms if model.has_alarm_rule else None,
        pins=pins_of(planned),
    )
    files = {path.name: path.read_bytes() for path in cached.iterdir() if path.name in flow.files}
    files[name] = flash_contents(files[name], image)
    record = {key: value for key, value in vars(result).items() if not isinstance(value, Path)}
    record |= {"board": asdict(planned.board), "model": image.model}
    record |= {"design": descriptor_of(planned.design, planned.clock_mhz)}
    record |= {"bitstream": name, "sha256": hashlib.sha256(files[name]).hexdigest()}
    files[RECORD] = json.dumps(record, indent=2).encode()
    with replacing(folder / BUILT_IN_MODEL) as scratch:
        model_file.save(model, scratch)
        write_folder(folder, files)
    return result


def flash(build: FilePath, *, board: BoardOrName | None = None, volatile: bool = False) -> Flashing:
    """Write a build to a board's flash with openFPGALoader.

    Parameters
    ----------
    build
        A folder that `build` wrote, or the bitstream in it.
    board
        The board. The default is the one that the build is for.
    volatile
        Load only the FPGA, until it is powered off, and leave the flash as it is.

    Returns
    -------
    Flashing
        The arguments that openFPGALoader was given, and whether it verified what it wrote.

    Examples
    --------
    >>> import thermohd
    >>> thermohd.flash("bitstream").verified  # doctest: +SKIP
    True

    Anything but a build is refused before the board is touched.

    >>> thermohd.flash(".")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    thermohd.golden.errors.ThermoHDError: ...holds no build...
    """
    built = BuildFolder.open(build, board)
    bitstream = built.folder.resolve() / built.figures["bitstream"]
    if hashlib.sha256(bitstream.read_bytes()).hexdigest() != built.figures["sha256"]:
        raise ThermoHDError(f"{bitstream} is not the file that was built: run build again")
    return program(built.plan.board, bitstream, volatile=volatile)
