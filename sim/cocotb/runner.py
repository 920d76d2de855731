"""Runs the cocotb bench under an event-driven simulator."""

import importlib.util
import json
import logging
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from thermohd.golden.errors import ThermoHDError
from thermohd.golden.progress import ticking
from thermohd.sim.compiled.translators import verilator_version

log = logging.getLogger(__name__)

SIMULATORS = ("icarus", "verilator")
#: The name of the Verilog module under test.
TOP = "thermohd_core"
#: The oldest Verilator that cocotb 2 supports.
_MIN_VERILATOR = (5, 36)
_BUILD_ARGUMENTS = {"icarus": [], "verilator": ["-Wno-fatal", "-Wno-lint", "--no-timing"]}


def installed() -> list[str]:
    """Return the names of the installed simulators that cocotb supports."""
    found = ["icarus"] if shutil.which("iverilog") else []
    if verilator_version() >= _MIN_VERILATOR:
        found.append("verilator")
    return found


def require(simulator: str) -> None:
    """Raise an error that says what to install, unless cocotb and `simulator` are installed."""
    if importlib.util.find_spec("cocotb") is None:
        raise ThermoHDError(
            "verify needs cocotb, which is left out on Linux on Arm because it has no wheel there: "
            "install a C++ compiler and Python's headers, then run `pip install 'cocotb>=2.1,<3'`. "
            "The simulate command works without it"
        )
    if simulator not in installed():
        needed = "Icarus Verilog" if simulator == "icarus" else "Verilator 5.036 or later"
        raise ThermoHDError(f"verify needs {needed}: install it from your system's packages")


def play(verilog: str, script: dict[str, Any], simulator: str) -> Any:
    """Play `script` to the module `TOP` in `verilog`, and return its outputs in each phase.

    bench.py describes the script. An error is raised if one of the bench's checks fails.
    """
    require(simulator)
    from cocotb_tools.check_results import get_results
    from cocotb_tools.runner import get_runner

    log.info("Verifying under %s", simulator)
    with tempfile.TemporaryDirectory() as name, ticking(simulator):
        folder = Path(name)
        source = folder / f"{TOP}.v"
        output = folder / "log.txt"
        failure = folder / "failure.txt"
        source.write_text(verilog)
        (folder / "script.json").write_text(json.dumps(script))
        runner = get_runner(simulator)
        runner.log.setLevel(logging.CRITICAL)
        common: dict[str, Any] = {"hdl_toplevel": TOP, "build_dir": folder, "log_file": output}
        try:
            runner.build(sources=[source], build_args=_BUILD_ARGUMENTS[simulator], **common)
            results = runner.test(
                test_module=f"{__package__}.bench",
                extra_env={
                    "THERMOHD_SCRIPT": str(folder / "script.json"),
                    # The bench's assertions have their own messages, and rewriting them is slow.
                    "COCOTB_REWRITE_ASSERTION_FILES": "",
                },
                results_xml=str(folder / "results.xml"),
                **common,
            )
            # cocotb can exit with 0 when a test has failed, or when none has run.
            passed = get_results(results) == (1, 0)
        except RuntimeError, SystemExit, subprocess.CalledProcessError:
            passed = False
        except ValueError as error:  # cocotb cannot embed a Python that has no shared library.
            raise ThermoHDError(f"cocotb could not start: {error}") from None
        if not passed:
            reason = failure.read_text() if failure.exists() else output.read_text()[-2000:]
            raise ThermoHDError(f"verification under {simulator} failed: {reason}")
        return json.loads((folder / "recording.json").read_text())
