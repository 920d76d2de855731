"""Programming a board with openFPGALoader.

It can fail and still exit with status 0, so its output is checked as well.
"""

import logging
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from thermohd.constraints import Board
from thermohd.constraints.families import FAMILIES
from thermohd.golden.errors import ThermoHDError

log = logging.getLogger(__name__)

#: Matches a line that reports a failure. Indented lines only list the bits of a status register.
_FAILURE = re.compile(
    r"(?m)^(?!\t)(?:Error|timeout|flash overflow|.*\b(?:FAIL|Fail|Verification failed|aborting)).*"
)
#: Matches a successful check: an SPI flash that was read back, or an on-chip flash's checksum.
_VERIFIED = re.compile(r"(?s)Verifying write(?:(?!Fail).)*?\bDone\b|CRC check: Success")
_PROTECTED = "block protection is set"


@dataclass(frozen=True)
class Flashing:
    """The result of programming a board.

    Attributes
    ----------
    bitstream : Path
        The file that was written to the board.
    arguments : list of str
        The arguments that openFPGALoader was run with.
    verified : bool
        Whether openFPGALoader checked what it had written.
    """

    bitstream: Path
    arguments: list[str]
    verified: bool


def program(board: Board, bitstream: Path, *, volatile: bool) -> Flashing:
    """Write `bitstream` to the board's flash and verify it, or if `volatile`, load only the FPGA.

    If a bootloader protects the start of the flash, the bitstream goes after the bootloader.
    """
    if not board.programmer:
        raise ThermoHDError(
            f"{board.name} has no programmer: set programmer in its board file to "
            "openFPGALoader's options for it"
        )
    family = FAMILIES[board.family]
    if volatile and not family.loads_without_flash:
        raise ThermoHDError(
            f"{family.title} boards are configured only from their flash: leave out --volatile"
        )
    options = [*board.programmer, *(["-m"] if volatile else ["-f", "--verify"])]
    arguments = [*options, str(bitstream)]
    status, output = _run_loader(arguments)
    if _PROTECTED in output and board.bootloader_bytes:
        offset = f"{board.bootloader_bytes:#x}"
        log.warning("A bootloader protects the start of the flash, so writing at %s", offset)
        arguments = [*options, "--offset", offset, str(bitstream)]
        status, output = _run_loader(arguments)

    # A step that failed before a successful verification must have been retried, and is ignored.
    verified = _VERIFIED.search(output)
    reasons = _FAILURE.findall(output, verified.end() if verified else 0)[:3]
    if status:
        reasons.insert(0, f"status {status}")
    if reasons:
        if _PROTECTED in output:
            advice = "the flash is write-protected; see openFPGALoader's option --unprotect-flash"
        else:
            advice = "check the cable, and that you have permission to use the USB device"
        raise ThermoHDError(f"openFPGALoader failed ({'; '.join(reasons)}): {advice}")
    if not (verified or volatile):
        log.warning("openFPGALoader did not verify the flash: check the board with thermohd status")
    return Flashing(bitstream, arguments, verified is not None)


def _run_loader(arguments: list[str]) -> tuple[int, str]:
    """Run openFPGALoader, showing its output as it comes. Return its exit status and output."""
    if not (loader := shutil.which("openFPGALoader")):
        raise ThermoHDError("flash needs openFPGALoader: install it from your system's packages")
    lines = []
    with subprocess.Popen(
        [loader, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            print(line, end="", file=sys.stderr, flush=True)
            lines.append(line)
    return process.returncode, "".join(lines)
