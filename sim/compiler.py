"""Compiles a design and its C++ harness into a cached shared library."""

import ctypes
import hashlib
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

import platformdirs
from amaranth.lib import wiring

from thermohd.golden.atomic import replacing
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.progress import ticking
from thermohd.rtl import emit

from .translators import Translator

log = logging.getLogger(__name__)

_SOURCES = Path(__file__).parent
_FLAGS = ("-std=c++17", "-shared", "-fPIC", "-fvisibility=hidden", "-DNDEBUG", "-w")


def cache_folder() -> Path:
    return Path(os.environ.get("THERMOHD_CACHE") or platformdirs.user_cache_dir("thermohd"))


def find_compiler() -> list[str] | None:
    """$CXX, else the system's C++ compiler, else the one in Zig's wheel."""
    if chosen := shlex.split(os.environ.get("CXX", "")):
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
    key = hashlib.sha256(repr([design, texts, tools]).encode()).hexdigest()
    library = cache_folder() / "sim" / f"{key[:32]}.so"
    if not library.exists():
        _compile(design, source, translator, library)
    return ctypes.CDLL(str(library))


def _compile(design: dict[str, str], source: Path, translator: Translator, library: Path) -> None:
    compiler = find_compiler()
    if compiler is None:
        raise ThermoHDError(
            "simulation needs a C++ compiler: install g++ or clang++ (and check $CXX if it is "
            "set), or run `pip install ziglang`"
        )
    log.info("Compiling the simulator; this design will not need it again")
    with tempfile.TemporaryDirectory() as folder, replacing(library) as out, ticking("compiling"):
        options = [*_FLAGS, f"-I{folder}", *translator.translate(design, Path(folder))]
        command = [*compiler, *options, str(source), "-o", str(out)]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            raise ThermoHDError(f"{compiler[0]} could not compile the simulator:\n{result.stderr}")
