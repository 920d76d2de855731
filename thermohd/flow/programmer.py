"""Programming a board with openFPGALoader, whose exit status does not always tell of a failure."""

import logging
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from thermohd.constraints import Board
from thermohd.golden.errors import ThermoHDError

log = logging.getLogger(__name__)

#: A line that reports a failure. Indented lines only list the bits of a status register.
_FAILURE = re.compile(
    r"(?m)^(?!\t)(?:Error|timeout|flash overflow|.*\b(?:FAIL|Fail|Verification failed|aborting)).*"
)
#: An SPI flash is read back. A Gowin part's own flash cannot be, so its checksum is compared.
_VERIFIED = re.compile(r"(?s)Verifying write(?:(?!Fail).)*?\bDone\b|CRC check: Success")
_PROTECTED = "block protection is set"


@dataclass(frozen=True)
class Flashing:
    """`arguments` are openFPGALoader's. `verified` says that it checked what it had written."""

    bitstream: Path
    arguments: list[str]
    verified: bool


def program(board: Board, bitstream: Path, *, volatile: bool) -> Flashing:
    """Write `bitstream` to the board's flash and verify it; or if `volatile`, load only the FPGA.

    Where a bootloader protects the start of the flash, the bitstream goes after the bootloader.
    """
    if not board.programmer:
        raise ThermoHDError(f"{board.name} has no programmer: give openFPGALoader's options for it")
    if volatile and board.family == "ice40":
        raise ThermoHDError("an iCE40 board is configured from its flash: leave out --volatile")
    options = [*board.programmer, *(["-m"] if volatile else ["-f", "--verify"])]
    status, output = _run(arguments := [*options, str(bitstream)])
    if _PROTECTED in output and board.bootloader_bytes:
        offset = f"{board.bootloader_bytes:#x}"
        log.warning("A bootloader protects the start of the flash, so this goes at %s", offset)
        status, output = _run(arguments := [*options, "--offset", offset, str(bitstream)])

    # A step that failed before a good verification was retried.
    verified = _VERIFIED.search(output)
    failures = _FAILURE.findall(output, verified.end() if verified else 0)
    if status or failures:
        reason = "; ".join([f"status {status}"] * bool(status) + failures[:3])
        advice = "check the cable, and that you may use the USB device"
        if _PROTECTED in output:
            advice = "the flash is write-protected; see its option --unprotect-flash"
        raise ThermoHDError(f"openFPGALoader failed ({reason}): {advice}")
    if not (verified or volatile):
        log.warning("openFPGALoader did not verify the flash: check the board with status")
    return Flashing(bitstream, arguments, verified is not None)


def _run(arguments: list[str]) -> tuple[int, str]:
    """The exit status and all the output, which the user also sees as it comes."""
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
