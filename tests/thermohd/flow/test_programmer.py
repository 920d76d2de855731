"""Programming a board, with a stand-in that prints the messages of openFPGALoader 0.10 to 1.1."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from thermohd import ThermoHDError
from thermohd.constraints import BOARDS
from thermohd.flow.programmer import program

READ_BACK = (
    "Writing: [==] 100.00%\nDone\nVerifying write (May take time)\n\rReading: [==] 100.00%\n"
)
PROTECTED = "Error: block protection is set\n       can't unlock without --unprotect-flash\n"


@pytest.fixture
def flash(tmp_path, monkeypatch):
    """Return a function that flashes a board, with one (output, status) for each loader run."""

    def flash(board, *replies, volatile=False):
        (tmp_path / "openFPGALoader").write_text(
            f"#!{sys.executable}\nimport sys\n"
            "with open(sys.argv[0] + '.calls', 'a') as calls: print(*sys.argv[1:], file=calls)\n"
            f"text, status = {replies!r}[len(open(calls.name).readlines()) - 1]\n"
            "print(text, file=sys.stderr), sys.exit(status)"
        )
        (tmp_path / "openFPGALoader").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        return program(BOARDS[board], Path("x.bit"), volatile=volatile)

    return flash


@pytest.mark.parametrize(
    ("board", "output", "volatile"),
    [
        ("icebreaker", READ_BACK + "Fail\nVerification failed at 7\nWait for CDONE:\nDone", False),
        ("icebreaker", READ_BACK + "Done\nWait for CDONE FAIL", False),
        ("icebreaker", PROTECTED + "Wait for CDONE DONE", False),
        ("tangnano9k", "write Flash: [==] 100.00%\nDone\nCRC check : FAIL\n0000 1f2e", False),
        ("tangnano9k", "Parse file DONE\ntimeout", False),
        ("tangnano9k", "Either GOWIN_VLD or POR should be set, aborting: displayReadReg 0", False),
        ("tangnano20k", "Load SRAM: [==] 100.00%\nDone\nFAIL", True),
    ],
)
def test_a_failure_that_is_only_printed_is_a_failure(board, output, volatile, flash):
    with pytest.raises(ThermoHDError, match="openFPGALoader failed"):
        flash(board, (output, 0), volatile=volatile)


@pytest.mark.parametrize(
    ("board", "output", "verified"),
    [
        ("icebreaker", READ_BACK + "Done\nWait for CDONE DONE", True),
        ("tangnano9k", "writing verification not supported\nCRC check: Success", True),
        ("tangnano20k", "\tCRC Error\n\tID Verify Failed\n" + READ_BACK + "Done", True),
        ("tangnano20k", "\tID Verify Failed\nWriting: [==] 100.00%\nDone", False),
    ],
)
def test_a_write_counts_as_verified_only_if_the_loader_says_so(
    board, output, verified, flash, caplog, capsys
):
    result = flash(board, (output, 0))
    assert result.arguments[-3:] == ["-f", "--verify", "x.bit"] and result.verified == verified
    assert ("did not verify" in caplog.text) != verified
    assert output.splitlines()[-1] in capsys.readouterr().err


def test_a_family_that_loads_only_from_flash_refuses_a_volatile_load(flash):
    with pytest.raises(ThermoHDError, match=r"iCE40 boards .* leave out --volatile"):
        flash("icebreaker", volatile=True)


def test_a_protected_bootloader_is_left_alone(flash, tmp_path):
    assert flash("ulx3s-85f", (PROTECTED, 1), (READ_BACK + "Done\nRefresh: DONE", 0)).verified
    assert (tmp_path / "openFPGALoader.calls").read_text().splitlines() == [
        "-b ulx3s -f --verify x.bit",
        "-b ulx3s -f --verify --offset 0x200000 x.bit",
    ]


@pytest.mark.skipif(not shutil.which("openFPGALoader"), reason="openFPGALoader is not installed")
@pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)
def test_the_installed_loader_knows_each_boards_programmer(board):
    option, name = board.programmer
    listing = {"-b": "--list-boards", "-c": "--list-cables"}[option]
    lines = subprocess.check_output(["openFPGALoader", listing], text=True).splitlines()
    assert name in [line.partition(" ")[0] for line in lines]
