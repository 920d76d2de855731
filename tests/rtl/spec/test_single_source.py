"""Edits to the register table alone reach the RTL, both drivers, the datasheet and the manual."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cases import ROOT, needs_icarus

pytestmark = pytest.mark.xdist_group("single_source")

EDITS = [
    # Add a register to the model.
    (
        "    STATUS = Row(",
        '    TRIM = Row(0x03, Access.MODEL, {Block.CORE: 12}, "A toy.")\n    STATUS = Row(',
    ),
    # Move the RESULTS counter, and narrow it to 2 bits on a board.
    (
        "0x08,\n        Access.COUNTER,\n        _RESULT_COUNT_WIDTHS,",
        "0x1B, Access.COUNTER, {Block.BOARD: 2, Block.EXPORT: 32},",
    ),
    # Move the bits of STATUS up by one, so that `idle` is where `changed` was.
    ('BitField("loaded", 1,', 'BitField("spare", 1, "Always 0."), BitField("loaded", 1,'),
    # Move the result's margin down by 6 bits.
    ('BitField("label", 10,', 'BitField("label", 4,'),
    ('BitField("margin", 21,', 'BitField("margin", 27,'),
    # The label and the lesson count together fill one field of a request.
    ("{Block.BOARD: 14}", "{Block.BOARD: 20}"),
]


def run(folder, *command, **options):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("edited")


@pytest.fixture(scope="module", autouse=True)
def seen(folder):
    """What `use_edited_table.py` sees with `EDITS`. It leaves an export in `folder`."""
    source = (ROOT / "rtl/spec/registers.py").read_text()
    for old, new in EDITS:
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    (folder / "registers.py").write_text(source)
    script = Path(__file__).with_name("use_edited_table.py")
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return json.loads(run(folder, sys.executable, script, env=environment))


def test_the_rtl_follows_the_table(seen):
    words = seen["words"]
    assert (words[0x08], words[0x1B]) == (0, 7 % 4)
    assert words[0x04] == 0b0110
    assert seen["word_3_after_ones"] == 0xFFF
    label, margin, unsure = (values[-1] for values in seen["golden"])
    assert margin > 0 and seen["last_result"] == label | margin << 4 | unsure << 31


def test_the_python_driver_follows_the_table(seen):
    assert seen["results"] == seen["golden"]
    assert (seen["status"]["results"], seen["status"]["changed"]) == (7 % 4, False)


@needs_icarus
def test_the_exported_core_and_its_testbench_follow_the_table(folder):
    assert "REG_RESULTS = 8'h1B;" in (folder / "mill_tb.v").read_text()
    run(folder, "iverilog", "-o", "mill_tb", "mill_tb.v", "mill_core.v")
    assert run(folder, "vvp", "-n", "mill_tb").startswith("PASS")


def test_the_c_header_follows_the_table(folder):
    (folder / "use.c").write_text(
        '#include <stdio.h>\n#include "mill.h"\nint main(void) {\n'
        '    printf("%x %x %x ", MILL_REG_TRIM, MILL_REG_RESULTS, MILL_STATUS_CHANGED_MASK);\n'
        '    printf("%x %x", MILL_CLASS(0x80001235u), MILL_MARGIN(0x80001235u));\n}\n'
    )
    run(folder, "cc", "use.c")
    assert run(folder, "./a.out") == "c 6c 8 5 123"


def test_the_datasheet_follows_the_table(folder):
    datasheet = (folder / "mill.md").read_text("utf-8")
    assert "| 0x00C | TRIM | 1 | 12 | read; write while held | A toy. |" in datasheet
    assert "| 0x06C | RESULTS | 1 | 32 | read |" in datasheet
    assert "| STATUS | 3 | changed |" in datasheet
    assert "| 30 to 4 | margin |" in datasheet


def test_the_manual_follows_the_table(seen):
    assert "| 0x03 | TRIM | 12 | model | core | A toy. |" in seen["manual"]
    assert "| 0x1B | RESULTS | board: 2; export: 32 | counter |" in seen["manual"]
    assert "| a result | 30 to 4 | margin |" in seen["manual"]
