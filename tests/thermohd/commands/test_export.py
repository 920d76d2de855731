"""The exported files, used through outside tools: simulators, C compilers and FuseSoC."""

import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

import thermohd
from tests.cases import (
    OTHER_KINDS,
    ROOT,
    geometry,
    needs_icarus,
    random_design_of,
    random_inputs,
    random_model,
)
from thermohd import ThermoHDError
from thermohd.flow.target import Target
from thermohd.golden.model import online
from thermohd.host.results import Results
from thermohd.rtl.spec.memory_image import MemoryImage

pytestmark = needs_icarus
needs_verilator = pytest.mark.skipif(
    not shutil.which("verilator"), reason="Verilator is not installed"
)

#: Labels and column names that must be escaped in C, Verilog and Markdown.
AWKWARD = ('say "é" */ \\', "a/b??/\n`define x | <i>", "%s $(x)")
SMALL = geometry(features=10, dim=24)


def shell(folder, *command, fails=False, **options):
    """Run a command, check whether it `fails`, and return its output."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)
    assert (done.returncode != 0) == fails, done.stdout + done.stderr
    return done.stdout


def run_testbench(folder, name="thermohd", fails=False):
    """Run the testbench with the command that the datasheet gives, and return its lines."""
    (command,) = re.findall(r"```sh\n(.*)\n```", (folder / f"{name}.md").read_text("utf-8"))
    return shell(folder, "sh", "-c", command, fails=fails).splitlines()


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(["hadamard", *OTHER_KINDS])))
def test_the_testbench_passes_and_the_verilog_is_clean(seed, kind, tmp_path):
    rng = np.random.default_rng(seed)
    shape = SMALL if kind == "hadamard" else random_design_of(kind, rng).geometry
    options = {"bus": ("axi", "wishbone")[seed % 2], "learn": seed % 3 == 0}
    thermohd.export(random_model(rng, shape), tmp_path, **options)
    assert run_testbench(tmp_path)[0].startswith("PASS")
    assert "SB_" not in (tmp_path / "thermohd_core.v").read_text()
    (tmp_path / "use.c").write_text('#include "thermohd_model.h"\nint main(void) { return 0; }\n')
    shell(tmp_path, "cc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "use.c", "-lm")
    if shutil.which("verilator"):
        shell(tmp_path, "verilator", "--lint-only", "thermohd_core.v")


@pytest.mark.parametrize(
    ("file", "pattern", "replacement", "reason"),
    [
        ("thermohd_results.hex", r"\A.", "7", "2 errors"),
        ("thermohd_writes.hex", r"(?m)^(00800001).*", r"\g<1>00000000", r"\d+ errors"),
        ("thermohd_samples.hex", r"(?s).*", "", "the vectors are missing"),
        ("thermohd_core.v", "m_axis_tlast = 1'h1;", "s_axis_tready = 1'h0;", "the core hung"),
    ],
)
def test_the_testbench_can_fail(file, pattern, replacement, reason, rng, tmp_path):
    thermohd.export(random_model(rng, geometry(features=10, dim=64)), tmp_path)
    text, count = re.subn(pattern, replacement, (tmp_path / file).read_text())
    (tmp_path / file).write_text(text)
    output = run_testbench(tmp_path, fails=True)
    verdicts = [line for line in output if line[:4] in ("PASS", "FAIL")]
    assert count and len(verdicts) == 1 and re.match(f"FAIL: {reason}", verdicts[0])


def test_the_core_works_with_cocotbext_axi(rng, tmp_path, monkeypatch):
    first, second = (replace(random_model(rng, SMALL), unsure_below=3) for _ in range(2))
    thermohd.export(first, tmp_path, learn=True, spare=1, board="ulx3s-25f")
    design = Target(board="ulx3s-25f", learn=True, spare=1).plan_for(first).design
    inputs, lessons = random_inputs(rng, 30, 10), rng.integers(-1, 4, 30)
    learner = online.Learner(second, 4)
    classes, margins = learner.learn(inputs, lessons)
    learnt = MemoryImage.of(online.with_state(second, learner.state, range(4)), design)
    np.savez(
        tmp_path / "vectors.npz",
        samples=np.pad(inputs, ((0, 0), (0, -10 % design.folding.input_lanes))),
        first=Results.golden(first, inputs).words,
        second=Results.golden(second, inputs).words,
        writes=MemoryImage.of(second, design).writes(),
        lessons=lessons,
        taught=classes | margins << 10,
        learnt=learnt.writes()[:-1],
    )
    monkeypatch.syspath_prepend(ROOT / "tests" / "export")
    runner, common = get_runner("icarus"), {"hdl_toplevel": "thermohd_core", "build_dir": tmp_path}
    runner.build(sources=[tmp_path / "thermohd_core.v"], **common)
    results = runner.test(test_module="bench", log_file=tmp_path / "log", **common)
    assert get_results(results) == (3, 0), (tmp_path / "log").read_text()[-3000:]


def test_two_cores_can_share_a_design_and_a_c_program(rng, tmp_path):
    thermohd.export(random_model(rng, SMALL), tmp_path, name="a")
    thermohd.export(random_model(rng, geometry(dim=9, bits=7)), tmp_path, name="a_core", learn=True)
    for name in ("a", "a_core"):
        text = (tmp_path / f"{name}_core.v").read_text()
        assert all(
            found.startswith(f"{name}_core") for found in re.findall(r"(?m)^module (.*)", text)
        )
        # The first testbench to pass must neither end the simulation nor time out afterwards.
        testbench = tmp_path / f"{name}_tb.v"
        testbench.write_text(
            testbench.read_text().replace("$finish;\n  end\nend", "waited = -99999;\n end\nend")
        )
    (tmp_path / "both.v").write_text(
        "module both; a_tb one(); a_core_tb two(); initial #900000 $finish; endmodule"
    )
    (tmp_path / "both.c").write_text('#include "a_model.h"\n#include "a_core_model.h"\n')
    shell(tmp_path, "cc", "-c", "both.c")
    shell(tmp_path, "iverilog", "-o", "both", *map(str, tmp_path.glob("*.v")))
    output = shell(tmp_path, "vvp", "-n", "both").splitlines()
    assert [line[:4] for line in output[:2]] == ["PASS", "PASS"]


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
def test_fusesoc_runs_the_testbench(rng, tmp_path):
    thermohd.export(random_model(rng, SMALL), tmp_path / "ip", name="mill")
    fusesoc = str(Path(sys.executable).with_name("fusesoc"))
    (tmp_path / "fusesoc.conf").write_text(f"[main]\ncache_root = {tmp_path / 'cache'}\n")
    command = (fusesoc, "--cores-root=ip", "run", "--target=sim", "thermohd:ip:mill")
    assert "PASS" in shell(tmp_path, *command)
    results = tmp_path / "ip/mill_results.hex"
    results.write_text("7" + results.read_text()[1:])
    shutil.rmtree(tmp_path / "build")
    assert "FAIL: 2 errors" in shell(tmp_path, *command, fails=True)


@needs_verilator
def test_the_c_driver_loads_teaches_and_saves_the_simulated_core(rng, tmp_path):
    y = np.arange(240) // 4 % 3
    x = rng.normal(size=(240, 3)) + y[:, None]
    x[:, 0], x[5, 1] = np.exp(4 * x[:, 0]), np.nan
    table = pd.DataFrame(x, columns=AWKWARD).assign(label=np.array(AWKWARD)[y])
    options = {"dim": 32, "sigma": 2.0, "scaling": "feature", "basis": "hadamard", "window": 2}
    model = thermohd.train(table, **options).model
    assert model.scaler.knee is not None
    thermohd.export(model, tmp_path, name="mill", bus="wishbone", learn=True, board="icebreaker")
    sources = ("mill_core.v", str(ROOT / "tests/export/main.cc"), "-CFLAGS", f"-O0 -I{tmp_path}")
    shell(tmp_path, "verilator", "--cc", "--exe", "--build", "-O0", *sources)

    raw, lessons = 2 * x.reshape(-1, 2, 3)[:40], rng.integers(-1, 3, 40)
    lines = (
        f"{n} {' '.join(map(repr, row.ravel().tolist()))}"
        for n, row in zip(lessons, raw, strict=True)
    )
    first, *lines, last = shell(tmp_path, "obj_dir/Vmill_core", input="\n".join(lines)).splitlines()
    # These are the return codes of the driver's calls in main.cc, before and after the samples.
    assert (first, last) == ("0 0", "-3 0 -1 0 -4 0 0 -2")
    learner = online.Learner(model, 3)
    classes, margins = learner.learn(model.inputs(raw), lessons)
    saturated = [round(6 * model.scaler.saturation(row.reshape(1, 6))) for row in raw]
    labels = [model.labels[n].encode().hex() for n in classes]
    assert lines == [f"{m} {s} {h}" for m, s, h in zip(margins, saturated, labels, strict=True)]
    assert sum(saturated) > 0 and model.labels[0] in AWKWARD

    saved = thermohd.download(model, tmp_path / "learnt.thd", state=tmp_path / "state.bin")
    assert (online.state_of(saved.model, 3) == learner.state).all() and saved.corrupted == 0
    with pytest.raises(ThermoHDError, match="given another model"):
        thermohd.download(saved.model, tmp_path / "again.thd", state=tmp_path / "state.bin")
    sheet = (tmp_path / "mill.md").read_text("utf-8")
    assert r"| say \"é\" \*\/ \\ |" in sheet and "<i>" not in sheet and "\n`define" not in sheet
    assert "define x" not in "".join(path.read_text("utf-8") for path in tmp_path.glob("*.v"))


@pytest.mark.parametrize("name", ["a b", "é", "../x", 'a"b', "1a", "a__b", "", "a\n"])
def test_a_name_that_is_not_an_identifier_is_refused(name, rng, tmp_path):
    with pytest.raises(ThermoHDError, match="ASCII letters"):
        thermohd.export(random_model(rng, SMALL), tmp_path, name=name)
    assert not list(tmp_path.iterdir())


def test_the_header_raises_the_alarm_for_all_but_the_normal_classes(rng, tmp_path):
    model = replace(random_model(rng, SMALL), labels=("leak", "ok", "worn"))
    thermohd.export(model, tmp_path, name="mill", learn=True, spare=1)
    (tmp_path / "use.c").write_text(
        '#include <stdio.h>\n#include "mill_model.h"\nint main(void) {\n'
        '    for (uint32_t n = 0; n < 4; n++) printf("%d", mill_is_alarm(n | 5 << 10));\n}\n'
    )
    shell(tmp_path, "cc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "use.c", "-lm")
    assert shell(tmp_path, "./a.out") == "1011"
    assert "| 0 | leak | yes |\n| 1 | ok | no |\n" in (tmp_path / "mill.md").read_text("utf-8")


@pytest.mark.parametrize(
    "suffix", [".h", ".md", "_model.h", "_core.v", "_tb.v", ".core", "_writes.hex"]
)
def test_a_users_file_stops_the_export_before_anything_is_written(suffix, rng, tmp_path):
    (mine := tmp_path / f"mill{suffix}").write_text("deadbeef\n")
    with pytest.raises(ThermoHDError, match=f"mill{suffix} already exists.*--force"):
        thermohd.export(random_model(rng, SMALL), tmp_path, name="mill")
    assert [*tmp_path.iterdir()] == [mine] and mine.read_text() == "deadbeef\n"


def test_an_earlier_export_is_replaced_and_keeps_its_permissions(rng, tmp_path):
    (tmp_path / "mill.h").write_text("mine")
    (tmp_path / "mill.h").chmod(0o640)
    thermohd.export(random_model(rng, SMALL), tmp_path, name="mill", force=True)
    before = (tmp_path / "mill_writes.hex").read_text()
    thermohd.export(random_model(rng, SMALL), tmp_path, name="mill")
    assert (tmp_path / "mill_writes.hex").read_text() != before
    assert (tmp_path / "mill.h").stat().st_mode & 0o777 == 0o640
