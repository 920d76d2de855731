"""Compiles a design and its C++ harness into a cached shared library."""

import ctypes
import importlib.util
import logging
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from amaranth.lib import wiring

from thermohd.golden.errors import ThermoHDError
from thermohd.golden.progress import ticking
from thermohd.rtl.lib import emit
from thermohd.sim.cache import cached

from .translators import Translator

log = logging.getLogger(__name__)

_SOURCES = Path(__file__).parent
_FLAGS = ("-std=c++17", "-shared", "-DNDEBUG", "-w")
_POSIX_FLAGS = ("-fPIC", "-fvisibility=hidden")
#: Python does not search the path for a DLL's own DLLs, so the C++ runtime is linked into it.
_WINDOWS_FLAGS = ("-static",)


def find_compiler() -> list[str] | None:
    """$CXX, else the system's C++ compiler, else the one in Zig's wheel."""
    if chosen := _words(os.environ.get("CXX", "")):
        return chosen if shutil.which(chosen[0]) else None
    if found := next(filter(None, map(shutil.which, ("c++", "g++", "clang++"))), None):
        return [found]
    return [sys.executable, "-m", "ziglang", "c++"] if importlib.util.find_spec("ziglang") else None


def load(
    parts: Mapping[str, wiring.Component], harness: str, translator: Translator
) -> ctypes.CDLL:
    """`harness`.cc with `parts`; compiled unless it is cached."""
    design = {name: emit.rtlil(component, "top") for name, component in parts.items()}
    source = _SOURCES / f"{harness}.cc"
    texts = [path.read_text() for path in (source, *sorted(_SOURCES.glob("*.h")))]
    tools = [translator, translator.version(), sys.platform, platform.machine()]
    name = f"{harness}.dll" if _on_windows() else f"{harness}.so"

    def fill(folder: Path) -> None:
        _compile(design, source, translator, folder / name)

    return ctypes.CDLL(str(cached("sim", [design, texts, tools], fill).resolve() / name))


def _on_windows() -> bool:
    return sys.platform == "win32"


def _words(command: str) -> list[str]:
    """A program and its options. A program's path alone needs no quotes, even with spaces in it."""
    if shutil.which(command):
        return [command]
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if _on_windows():
        # A backslash separates folders there, and an apostrophe may be part of a name.
        lexer.escape, lexer.quotes = "", '"'
    try:
        return list(lexer)
    except ValueError:
        raise ThermoHDError(f"$CXX has a quote that is not closed: {command}") from None


def _compile(design: dict[str, str], source: Path, translator: Translator, library: Path) -> None:
    compiler = find_compiler()
    if compiler is None:
        raise ThermoHDError(
            "simulation needs a C++ compiler: install g++ or clang++ (and check $CXX if it is "
            "set), or run `pip install ziglang`"
        )
    log.info("Compiling the simulator; this design will not need it again")
    with tempfile.TemporaryDirectory() as folder, ticking("compiling"):
        options = [*_FLAGS, *(_WINDOWS_FLAGS if _on_windows() else _POSIX_FLAGS), f"-I{folder}"]
        options += translator.translate(design, Path(folder))
        command = [*compiler, *options, str(source), "-o", str(library)]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            raise ThermoHDError(f"{compiler[0]} could not compile the simulator:\n{result.stderr}")
