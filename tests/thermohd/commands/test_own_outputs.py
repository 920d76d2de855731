"""`tune`, `learn`, `sweep`, `convert` and `demo` replace only their own earlier outputs."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import thermohd
from thermohd import ThermoHDError
from thermohd.commands import build
from thermohd.commands import demo as demo_command

SMALL = {"dim": 64, "sigma": 1.0, "scaling": "shared", "basis": "hadamard"}


class StoppedError(Exception):
    """The demo has written its own files, and would go on to simulate and build."""


def demo(**force):
    with pytest.raises(StoppedError):
        thermohd.demo("out", **force)


COMMANDS = {
    "tune": lambda **force: thermohd.tune("d.npz", "out/m.thd", trials=1, **SMALL, **force),
    "learn": lambda **force: thermohd.learn("m.thd", "d.npz", "out/m.thd", **force),
    "convert": lambda **force: thermohd.convert("theirs.npz", "d.npz", "out/m.thd", **force),
    "sweep": lambda **force: thermohd.sweep(
        "d.npz", "out", fault_rate=0.1, **SMALL | {"dim": [32, 64]}, **force
    ),
    "demo": demo,
}
OUTPUTS = {
    "tune": ["m.thd", "m.thd.study"],
    "learn": ["m.thd"],
    "convert": ["m.thd"],
    "sweep": [
        "accuracy-by-dim.png", "accuracy-by-fault-rate.png", "accuracy-by-memory-bits.png",
        "faults.csv", "sweep.csv", "sweep.sqlite",
    ],
    "demo": ["digits.npz", "digits.thd"],
}  # fmt: skip


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    Path("out").mkdir()
    y = np.arange(60) % 2
    np.savez("d.npz", X=rng.normal(size=(60, 4)) + 3 * y[:, None], y=y)
    np.savez("theirs.npz", class_vectors=rng.normal(size=(2, 4)))
    thermohd.train("d.npz", "m.thd", **SMALL)

    def stop(*_, **__):
        raise StoppedError

    def train(data, model, board, **force):
        return thermohd.train(data, model, epochs=1, framing="none", **SMALL, **force)

    monkeypatch.setattr(demo_command, "simulate", stop)
    monkeypatch.setattr(demo_command, "train", train)


def write_users_file(path):
    """A good file of the same format, where the command's own has a common format."""
    path.unlink(missing_ok=True)
    if path.suffix in (".sqlite", ".study"):
        with closing(sqlite3.connect(path)) as database:
            database.execute("CREATE TABLE orders (number)")
    elif path.suffix == ".png":
        Figure().savefig(path)
    elif path.suffix == ".npz":
        np.savez(path, X_train=np.eye(3), y_train=[0, 1, 2], X_test=np.eye(3), y_test=[0, 1, 2])
    else:
        path.write_text("run,accuracy\n1,0.5\n")
    path.chmod(0o640)


def contents():
    return {path.name: path.read_bytes() for path in Path("out").iterdir()}


@pytest.mark.parametrize(("name", "file"), [(n, file) for n in OUTPUTS for file in OUTPUTS[n]])
def test_a_users_file_is_refused_before_anything_is_written(name, file):
    write_users_file(Path("out", file))
    before = contents()
    with pytest.raises(ThermoHDError, match=f"{file} already exists.*--force"):
        COMMANDS[name]()
    assert contents() == before


@pytest.mark.parametrize("name", COMMANDS)
def test_force_replaces_a_users_files_and_a_second_run_needs_none(name):
    for file in OUTPUTS[name]:
        write_users_file(Path("out", file))
    before = contents()
    COMMANDS[name](force=True)
    assert sorted(file for file, new in contents().items() if new != before[file]) == OUTPUTS[name]
    COMMANDS[name]()
    assert {path.stat().st_mode & 0o777 for path in Path("out").iterdir()} == {0o640}


def test_a_sweep_replaces_an_unmarked_plot_that_is_beside_its_journal():
    COMMANDS["sweep"]()
    write_users_file(plot := Path("out/accuracy-by-dim.png"))
    assert b"thermohd" not in plot.read_bytes()
    COMMANDS["sweep"]()
    assert b"thermohd" in plot.read_bytes()


def test_learn_replaces_its_own_input_only_with_force():
    built_in = Path("out", build.BUILT_IN_MODEL)
    built_in.write_bytes(before := Path("m.thd").read_bytes())
    for output, where in (("m.thd", {}), (built_in, {"build": "out", "port": "virtual"})):
        with pytest.raises(ThermoHDError, match="is an input"):
            thermohd.learn("m.thd", "d.npz", output, **where)
    assert Path("m.thd").read_bytes() == built_in.read_bytes() == before
    thermohd.learn("m.thd", "d.npz", "m.thd", force=True)
    assert thermohd.load("m.thd").counters is not None
