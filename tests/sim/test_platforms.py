"""What differs on Windows and on Linux on Arm, with stand-ins for both."""

import subprocess
import sys

import pytest

from thermohd import ThermoHDError
from thermohd.rtl.lib.uart import Transmitter
from thermohd.sim.compiled import compiler
from thermohd.sim.compiled.translators import Cxxrtl

GCC = r"C:\Program Files\mingw\bin\g++.exe"


@pytest.mark.parametrize(
    ("windows", "variable", "words"),
    [
        (True, GCC, [GCC]),
        (True, f'"{GCC}" -m64', [GCC, "-m64"]),
        (True, r"C:\o'neil\#1\zig.exe c++", [r"C:\o'neil\#1\zig.exe", "c++"]),
        (False, r"/opt/my\ tools/zig 'c++'", ["/opt/my tools/zig", "c++"]),
    ],
)
def test_cxx_is_split_as_the_system_would(windows, variable, words, monkeypatch):
    monkeypatch.setattr(compiler, "_on_windows", lambda: windows)
    monkeypatch.setattr(compiler.shutil, "which", lambda program: program == words[0])
    monkeypatch.setenv("CXX", variable)
    assert compiler.find_compiler() == words


def test_a_simulator_for_windows_carries_its_own_runtime(tmp_path, monkeypatch):
    (tmp_path / "cxx").write_text('#!/bin/sh\necho "$@" >&2\nexit 1\n')
    (tmp_path / "cxx").chmod(0o755)
    monkeypatch.setenv("CXX", str(tmp_path / "cxx"))
    monkeypatch.setattr(compiler, "_on_windows", lambda: True)
    with pytest.raises(ThermoHDError, match=r" -static .* -o .*core\.dll"):
        compiler.load({"core": Transmitter(8)}, "core", Cxxrtl())


def test_without_cocotb_verify_says_how_to_get_it():
    program = (
        "import sys; sys.modules.update(cocotb=None, cocotb_tools=None)\n"
        "from thermohd.flow import netlist\n"
        "from thermohd.sim.cocotb import runner, verification\n"
        "runner.require('icarus')"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "ThermoHDError: verify needs cocotb" in done.stderr and "pip install" in done.stderr
