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
_FLAGS = ("-std=c++17", "-DNDEBUG", "-w")
_POSIX_FLAGS = ("-fPIC", "-fvisibility=hidden")
#: Python does not search the path for a DLL's own DLLs, so the C++ runtime is linked into it.
_WINDOWS_FLAGS = ("-static",)


def find_compiler() -> list[str] | None:
    """Return the command of the C++ compiler: $CXX, else the system's, else Zig's, else None."""
    if chosen := _split_command(os.environ.get("CXX", "")):
        return chosen if shutil.which(chosen[0]) else None
    for program in ("c++", "g++", "clang++"):
        if found := shutil.which(program):
            return [found]
    return [sys.executable, "-m", "ziglang", "c++"] if importlib.util.find_spec("ziglang") else None


def load(
    parts: Mapping[str, wiring.Component],
    harness: str,
    translator: Translator,
    headers: Mapping[str, str] | None = None,
) -> ctypes.CDLL:
    """Return the simulator of `parts` as a loaded library. It is compiled unless it is cached.

    `harness` names the C++ file in this folder that drives the parts, without its ".cc". `headers`
    has the text of any further files that the harness includes, by file name.
    """
    headers = dict(headers or {})
    design = {name: emit.rtlil(component, "top") for name, component in parts.items()}
    source = _SOURCES / f"{harness}.cc"
    texts = [path.read_text() for path in (source, *sorted(_SOURCES.glob("*.h")))]
    tools = [translator, translator.version(), sys.platform, platform.machine()]
    name = f"{harness}.dll" if _on_windows() else f"{harness}.so"

    def fill(folder: Path) -> None:
        _compile(design, source, headers, translator, folder / name)

    entry = cached("sim", [design, texts, headers, tools], fill)
    return ctypes.CDLL(str(entry.resolve() / name))


def _on_windows() -> bool:
    return sys.platform == "win32"


def _split_command(command: str) -> list[str]:
    """Split a command as the system's shell would. A bare path needs no quotes for its spaces."""
    if shutil.which(command):
        return [command]
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if _on_windows():
        # A backslash separates folders there, and an apostrophe may be part of a name.
        lexer.escape = ""
        lexer.quotes = '"'
    try:
        return list(lexer)
    except ValueError:
        raise ThermoHDError(f"$CXX has a quote that is not closed: {command}") from None


def _compile(
    design: dict[str, str],
    source: Path,
    headers: dict[str, str],
    translator: Translator,
    library: Path,
) -> None:
    """Translate each part's RTLIL to C++, and compile it with the harness `source` to `library`."""
    compiler = find_compiler()
    if compiler is None:
        raise ThermoHDError(
            "simulation needs a C++ compiler: install g++ or clang++ (and check $CXX if it is "
            "set), or run `pip install ziglang`"
        )
    log.info("Compiling the simulator for this design; later runs take it from the cache")
    with tempfile.TemporaryDirectory() as folder, ticking("compiling"):
        for name, text in headers.items():
            Path(folder, name).write_text(text)
        translator.translate(design, Path(folder))
        platform_flags = _WINDOWS_FLAGS if _on_windows() else _POSIX_FLAGS
        command = [*compiler, *_FLAGS, *platform_flags, *translator.compiler_options()]
        objects = [_runtime_object(command, translator)] if translator.runtime() else []
        _run_compiler(command, "-shared", f"-I{folder}", source, *objects, "-o", library)


def _runtime_object(command: list[str], translator: Translator) -> Path:
    """Return the translator's runtime as an object file. It is compiled unless it is cached.

    It takes longer to compile than a small design does, and is the same for every design.
    """

    def fill(folder: Path) -> None:
        (source := folder / "runtime.cc").write_text(translator.runtime())
        _run_compiler(command, "-c", source, "-o", folder / "runtime.o")

    recipe = [command, translator.runtime(), translator.version(), platform.machine()]
    return cached("runtime", recipe, fill) / "runtime.o"


def _run_compiler(command: list[str], *arguments: str | Path) -> None:
    """Run the compiler's `command` with further `arguments`, or raise ThermoHDError."""
    result = subprocess.run([*command, *arguments], capture_output=True, text=True)
    if result.returncode:
        raise ThermoHDError(f"{command[0]} could not compile the simulator:\n{result.stderr}")
