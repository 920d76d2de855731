"""Builds, and the commands that talk to a board."""

import io
import logging
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import thermohd
from tests.boards import plug, virtual_device
from tests.cases import geometry, random_inputs, random_model, with_extras, with_spares
from thermohd import ThermoHDError
from thermohd.cli import main
from thermohd.flow.toolchain import Tool
from thermohd.golden.inputs.schema import Schema
from thermohd.golden.model import online
from thermohd.readers.tabular.live import live_samples
from thermohd.rtl.spec.design import Design, Folding
from thermohd.rtl.spec.protocol import Command, request

STATES = np.array(["ok", "wörn", "broken"])


def log_of(seed, states):
    rng, y = np.random.default_rng(seed), np.arange(900) // 30 % states
    counts = np.rint(rng.normal(2000, 300, (900, 3)) + 900 * np.eye(3)[y] * (-1) ** seed).astype(
        int
    )
    return pd.DataFrame(counts, columns=["load", "torque", "speed"]).assign(label=STATES[y])


@pytest.fixture(scope="module")
def project_folder(tmp_path_factory):
    """Two logs, and one real build of a model of the first, with all the options."""
    folder = tmp_path_factory.mktemp("project_folder")
    for seed, states in enumerate((2, 3)):
        log_of(seed, states).to_csv(folder / f"log{seed}.csv", index=False)
    options = {"window": 3, "stride": 2, "dim": 32, "basis": "hadamard", "points": 2}
    thermohd.train(folder / "log0.csv", folder / "first.thd", standalone="uart", **options)
    target = {"board": "icebreaker", "standalone": "uart", "learn": True, "spare": 1}
    thermohd.build(folder / "first.thd", folder / "build", **target)
    return folder


@pytest.fixture
def command(command, project_folder, monkeypatch):
    monkeypatch.chdir(project_folder)
    return command


@pytest.fixture
def plugged(monkeypatch):
    return partial(plug, monkeypatch)


@pytest.mark.xdist_group("project_folder")
def test_one_build_runs_two_models(command, plugged, capsys):
    plugged(thermohd.connect("virtual", build="build"))
    command("train log1.csv -o second.thd --like build --seed 7 --alarm broken")
    assert thermohd.load("second.thd").alarms == ("broken",)
    assert main(["run", "second.thd", "log1.csv", "--port", "x", "--board", "icebreaker"]) == 1
    assert "in service with another model" in capsys.readouterr().err
    for name, log in (("first", "log0.csv"), ("second", "log1.csv")):
        uploaded = command(f"upload {name}.thd --board icebreaker --port x")
        ran = command(f"run {name}.thd {log} --build build --port x")
        assert ran["mismatches"] == 0 and 0 < ran["unsure"] < 0.2
        assert ran["accuracy"] == command(f"evaluate {name}.thd {log}")["accuracy"] > 0.9
        status = command("status --board icebreaker --port x")
        assert (status["model_hash"], status["design"]["slots"]) == (uploaded["model_hash"], 3)


@pytest.mark.xdist_group("project_folder")
def test_a_stand_alone_board_is_simulated_from_its_pins(command, capsys):
    line = "simulate first.thd log0.csv --board icebreaker --standalone uart --learn --spare 1"
    result = command(f"{line} --limit 40 --row-rate 5000")
    assert [result[key] for key in ("windows", "mismatches", "overruns", "lost_rows")] == [
        59,
        0,
        0,
        0,
    ]
    assert main([*line.split(), "--limit=40", "--row-rate=1000000"]) == 1
    assert "a UART at 2,000,000 baud carries at most 16," in capsys.readouterr().err
    assert "set_io led_alarm 11" in Path("build/thermohd.pcf").read_text()


@pytest.mark.xdist_group("project_folder")
def test_a_second_build_comes_from_the_cache(command, monkeypatch):
    monkeypatch.setattr(Tool, "run", lambda *_: pytest.fail("a tool ran"))
    line = "build first.thd -o again --board icebreaker --standalone uart --learn --spare 1"
    assert Path(command(line)["bitstream"]).read_bytes() == Path("build/thermohd.bin").read_bytes()
    assert {"yosys.log", "nextpnr.log"} <= {path.name for path in Path("again").iterdir()}
    monkeypatch.setattr(Tool, "version", lambda _: "newer")
    with pytest.raises(pytest.fail.Exception):
        command(line)


@pytest.mark.xdist_group("project_folder")
def test_flash_calls_the_loader_only_with_what_was_built(command, tmp_path, monkeypatch):
    build = shutil.copytree("build", tmp_path / "a $(b) 'c")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ThermoHDError, match="needs openFPGALoader"):
        thermohd.flash(build)
    (loader := tmp_path / "openFPGALoader").write_text('#!/bin/sh\nprintf "%s\\n" "$@" >"$0.got"\n')
    loader.chmod(0o755)
    thermohd.flash(build / "thermohd.bin", board="icebreaker")
    expected = ["-b", "ice40_generic", "-f", "--verify", str(build / "thermohd.bin")]
    assert loader.with_suffix(".got").read_text().splitlines() == expected
    with pytest.raises(ThermoHDError, match="built for icebreaker, not this ulx3s-25f"):
        thermohd.flash(build, board="ulx3s-25f")
    loader.write_text("#!/bin/sh\nexit 3\n")
    with pytest.raises(ThermoHDError, match=r"failed \(status 3"):
        thermohd.flash(build)
    os.truncate(build / "thermohd.bin", 1000)
    with pytest.raises(ThermoHDError, match="is not the file that was built"):
        thermohd.flash(build)


@pytest.mark.xdist_group("project_folder")
def test_learning_is_the_same_in_software_in_the_core_and_on_the_board(command):
    places = ("", "--board icebreaker", "--build build --port virtual")
    results = [
        command(f"learn first.thd log1.csv -o {n}.thd --epochs 2 {p}") for n, p in enumerate(places)
    ]
    assert [result["mismatches"] for result in results] == [None, 0, 0]
    assert len({Path(f"{n}.thd").read_bytes() for n in range(3)}) == 1
    assert results[0]["new_classes"] == ["broken"] and results[0]["accuracy_before"] < 0.4
    assert command("evaluate 2.thd log1.csv")["accuracy"] > 0.85


@pytest.mark.xdist_group("project_folder")
def test_live_rows_are_answered_before_the_input_ends(project_folder):
    command = [sys.executable, "-m", "thermohd", "run", "first.thd", "-", "--build=build"]
    rows, pipe = log_of(0, 2)[26:37], subprocess.PIPE
    model, windows = thermohd.load(project_folder / "first.thd"), rows.to_numpy()[:, :3].astype(int)
    head, first, *lines = rows[["speed", "torque", "load"]].to_csv(sep=";").splitlines(True)
    with subprocess.Popen(
        [*command, "--port=virtual"], cwd=project_folder, stdin=pipe, stdout=pipe
    ) as run:
        run.stdin.write((head + first).encode())
        for n in range(0, 10, 2):
            run.stdin.write("".join(lines[n : n + 2]).encode())
            run.stdin.flush()
            label = run.stdout.readline().decode().split()[0]
            assert label == model.predict(windows[None, n : n + 3])[0]
        run.stdin.close()
        assert run.stdout.read() == b"" and run.wait() == 0


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1.5,2\n3,\n5,6\n7,8",
        "\ufeffLine 4 log\r\n\r\nb;note;a\r\n2;x;1,5\r\n;y;3\r\n\r\n6;z;5\r\n8;z;7\r\n",
        '"a","b"\n"1.5","2"\n"3",""\na,b\n5,6\n7,8\n',
        "1.5 2\n3 nan\n5 6\n7 8\n",
    ],
)
@pytest.mark.parametrize("size", [1, 7, 1000])
def test_live_rows_read_the_same_however_they_are_cut_up(text, size, rng):
    model = replace(random_model(rng, geometry(features=2)), schema=Schema(columns=("a", "b")))
    windowed = replace(model, shape=(1, 2), schema=Schema(columns=("a", "b"), stride=3))
    for reader, rows in (
        (model, [[1.5, 2], [3, np.nan], [5, 6], [7, 8]]),
        (windowed, [[[1.5, 2]], [[7, 8]]]),
    ):
        data = io.BytesIO(text.encode())
        stream = SimpleNamespace(read1=lambda _, data=data: data.read(size))
        np.testing.assert_array_equal(np.concatenate([*live_samples(stream, reader, {})]), rows)


@pytest.mark.parametrize(
    ("text", "message"),
    [("a,b\n1,2\n3,x\n", "line 3"), ("a,c\n1,2\n", "no column 'b'"), ("a,b\n", "no row")],
)
def test_a_bad_live_row_is_named(text, message, rng):
    model = replace(random_model(rng, geometry(features=2)), schema=Schema(columns=("a", "b")))
    data = io.BytesIO(text.encode())
    with pytest.raises(ThermoHDError, match=message):
        list(live_samples(SimpleNamespace(read1=lambda _: data.readline()), model, {}))


def test_a_live_row_with_no_values_still_gets_its_result(rng):
    model = replace(random_model(rng, geometry(features=2)), schema=Schema(columns=("a", "b")))
    data = io.BytesIO(b"a,b\n1,2\nnan,nan\n,\n3\n5,6\n")
    rows = np.concatenate(
        [*live_samples(SimpleNamespace(read1=lambda _: data.readline()), model, {})]
    )
    np.testing.assert_array_equal(rows, [[1, 2], *[[np.nan] * 2] * 3, [5, 6]])


def test_what_a_board_has_learnt_is_never_overwritten_by_accident(rng, plugged, tmp_path, caplog):
    design = Design(geometry(features=10, dim=24), Folding(input_lanes=4, steps=1, lanes=2))
    model, x = random_model(rng, design.geometry), random_inputs(rng, 600, 10)
    device = plugged(virtual_device(with_extras(with_spares(design, 1), learn=True), model))
    where, learner = {"board": "ulx3s-25f", "port": "x"}, online.Learner(model, 4)
    device.learn(x[:40], lessons := rng.integers(4, size=40))
    learner.learn(x[:40], lessons)
    for overwrite in (
        lambda: thermohd.upload(model, **where),
        lambda: thermohd.run(model, x, **where),
        lambda: thermohd.learn(model, (x, np.arange(600) % 3), reset=True, **where),
    ):
        with pytest.raises(ThermoHDError, match="learnt what no file holds"):
            overwrite()
    with pytest.raises(ThermoHDError, match="given another model"):
        thermohd.download(random_model(rng, design.geometry), tmp_path / "m.thd", **where)

    saved = thermohd.download(model, tmp_path / "m.thd", **where)
    assert (online.state_of(thermohd.load(tmp_path / "m.thd"), 4) == learner.state).all()
    assert saved.corrupted == 0 and not thermohd.status(**where).changed
    # Roll back, and forward again.
    for version in (model, saved.model):
        thermohd.upload(version, **where)
        assert device.attach(version) and (device.predict(x) == version.predict(x)).all()

    # A flipped counter is found, and `run` puts it right; and it shows drift.
    name = device.status()["model"]
    device.port.write(request(Command.WRITE, 0xC0_0011, 1) + request(Command.WRITE, 1, name))
    with caplog.at_level(logging.INFO):
        ran = thermohd.run(saved.model, 2.0 * x, **where)
    assert ran.mismatches == 0 and ran.saturated == pytest.approx(0.5, abs=0.03)
    assert "Repaired 1 corrupted" in caplog.text and "Samples 1 to 500: " in caplog.text


@pytest.mark.xdist_group("project_folder")
@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("download first.thd --port virtual --build build -o", "build/thermohd-built-in.thd"),
        ("simulate first.thd log0.csv --board icebreaker --limit 2 --vcd", "log0.csv"),
    ],
    ids=["download", "simulate"],
)
def test_an_input_or_a_users_file_is_replaced_only_by_force(
    line, output, command, tmp_path, capsys
):
    (mine := tmp_path / "mine").write_text("$timescale 1 ns $end\n$scope module mine $end\n")
    mine.chmod(0o640)
    for path, problem in ((output, "is an input"), ("first.thd", "is an input"), (mine, "already")):
        before = Path(path).read_bytes()
        assert main([*line.split(), str(path)]) == 1
        assert f"{path} {problem}" in capsys.readouterr().err and Path(path).read_bytes() == before
    command(f"{line} {mine} --force")
    command(f"{line} {mine}")
    assert mine.read_bytes() != before and mine.stat().st_mode & 0o777 == 0o640
