"""The emitted Verilog under cocotb, compared with the golden model."""

import json
import logging
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model import Model
from thermohd.golden.progress import ticking
from thermohd.rtl import emit
from thermohd.rtl.core import Core, latency_cycles
from thermohd.rtl.image import Image

from . import corners
from .payloads import mismatched, sample_beats, write_beats

log = logging.getLogger(__name__)

SIMULATORS = ("icarus", "verilator")
#: The oldest Verilator that cocotb 2 supports.
_VERILATOR = (5, 36)
_TOP = "thermohd_core"
_BUILD_ARGUMENTS = {"icarus": [], "verilator": ["-Wno-fatal", "-Wno-lint", "--no-timing"]}


def installed() -> list[str]:
    """The simulators that cocotb can use here."""
    found = ["icarus"] if shutil.which("iverilog") else []
    if shutil.which("verilator"):
        text = subprocess.run(["verilator", "--version"], capture_output=True, text=True).stdout
        version = re.search(r"(\d+)\.(\d+)", text)
        if version and tuple(map(int, version.groups())) >= _VERILATOR:
            found.append("verilator")
    return found


@dataclass(frozen=True)
class _Phase:
    """`inputs` to send, each with the model that should classify it."""

    inputs: Array
    models: list[Model]
    stall: bool = True
    load: Image | None = None
    #: Stop after this many beats and reset, instead of waiting for results.
    reset_after: int | None = None


def verify(image: Image, model: Model, inputs: Array, simulator: str, seed: int = 0) -> Array:
    """Whether each sample sent mismatched: int8 `inputs` first, then the corner cases.

    The core starts with `image` built in and should behave as `model`. An X, a hang or a breach of
    the stream rules raises an error.
    """
    if simulator not in installed():
        needed = "Icarus Verilog" if simulator == "icarus" else "Verilator 5.036 or later"
        raise ThermoHDError(f"verify needs {needed}: install it from your system's packages")
    design, extremes = image.design, corners.full_scale(model)
    pair = np.concatenate([inputs[:1], extremes[2:3]])
    other = corners.awkward(model, pair)
    beats = design.input_beats
    phases = [
        _Phase(inputs, [model] * len(inputs)),
        # One sample in the pipeline and another half loaded; then no trace of either may be left.
        _Phase(pair, [], reset_after=beats + beats // 2),
        _Phase(extremes, [model] * len(extremes), stall=False),
        _Phase(pair[[1, 0, 1]], [model, other, other], load=Image.of(other, design)),
        # Reset must keep the loaded model.
        _Phase(pair, [], reset_after=(beats + 1) // 2),
        _Phase(pair[:1], [other]),
    ]
    script = {
        "seed": seed,
        "patience": 8 * latency_cycles(design),
        "phases": [_script(image, phase) for phase in phases],
    }
    flags = []
    for phase, seen in zip(phases, _run(image, script, simulator), strict=True):
        if phase.reset_after is not None:
            continue
        if len(seen["distances"]) != len(phase.inputs) * design.geometry.classes:
            raise ThermoHDError(f"verification failed: {len(seen['distances'])} distances came out")
        distances = np.reshape(seen["distances"], (len(phase.inputs), -1))
        for n, expected in enumerate(phase.models):
            one = slice(n, n + 1)
            results = np.array(seen["results"][one])
            flags.append(mismatched(expected, phase.inputs[one], distances[one], results)[0])
    return np.array(flags)


def _script(image: Image, phase: _Phase) -> dict[str, Any]:
    def numbers(payloads: Array) -> list[int]:
        return [int.from_bytes(row.tobytes(), "little") for row in payloads]

    return {
        "beats": numbers(sample_beats(image.design, phase.inputs)[: phase.reset_after]),
        "writes": numbers(write_beats(phase.load)) if phase.load else [],
        "beats_before_load": image.design.input_beats,
        "results": len(phase.models),
        "stall": phase.stall,
        "reset": phase.reset_after is not None,
    }


def _run(image: Image, script: dict[str, Any], simulator: str) -> Any:
    log.info("Verifying under %s", simulator)
    with tempfile.TemporaryDirectory() as name, ticking(simulator):
        folder = Path(name)
        source, output, failure = folder / f"{_TOP}.v", folder / "log.txt", folder / "failure.txt"
        source.write_text(emit.verilog(Core(image), _TOP))
        (folder / "script.json").write_text(json.dumps(script))
        runner = get_runner(simulator)
        runner.log.setLevel(logging.CRITICAL)
        common: dict[str, Any] = {"hdl_toplevel": _TOP, "build_dir": folder, "log_file": output}
        try:
            runner.build(sources=[source], build_args=_BUILD_ARGUMENTS[simulator], **common)
            results = runner.test(
                test_module=f"{__package__}.bench",
                extra_env={"THERMOHD_SCRIPT": str(folder / "script.json")},
                results_xml=str(folder / "results.xml"),
                **common,
            )
            # cocotb can exit with 0 when a test has failed, or when none has run.
            passed = get_results(results) == (1, 0)
        except (RuntimeError, SystemExit, subprocess.CalledProcessError):
            passed = False
        except ValueError as error:  # cocotb cannot embed a Python that has no shared library.
            raise ThermoHDError(f"cocotb could not start: {error}") from None
        if not passed:
            reason = failure.read_text() if failure.exists() else output.read_text()[-2000:]
            raise ThermoHDError(f"verification under {simulator} failed: {reason}")
        return json.loads((folder / "seen.json").read_text())
