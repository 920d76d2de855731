"""A damaged cache entry is rebuilt. The tests of the build flow check the same for a build."""

import os
import shutil

import pytest

from tests.cases import geometry, random_inputs, random_model
from thermohd.rtl.spec.design import Design, Folding
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.sim.cache import cached
from thermohd.sim.compiled import run, translators
from thermohd.sim.compiled.compiler import find_compiler

DAMAGE = {
    "truncated": lambda entry: os.truncate(entry / "file", 2),
    "changed": lambda entry: (entry / "file").write_text("whale"),
    "missing": lambda entry: (entry / "file").unlink(),
    "no checksums": lambda entry: (entry / "SHA256SUMS").unlink(),
    "all emptied": lambda entry: [os.truncate(path, 0) for path in entry.iterdir()],
    "not a folder": lambda entry: (shutil.rmtree(entry), entry.write_text("")),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_an_entry_is_made_again_only_if_it_is_damaged(damage):
    fills = []

    def fill(folder):
        fills.append((folder / "file").write_text("whole"))

    entry = cached("test", damage, fill)
    assert cached("test", damage, fill) == entry and len(fills) == 1
    DAMAGE[damage](entry)
    assert (cached("test", damage, fill) / "file").read_text() == "whole" and len(fills) == 2


def test_an_entry_that_another_process_finished_first_is_kept():
    def fill(folder):
        cached("test", "race", lambda other: (other / "file").write_text("first"))
        (folder / "file").write_text("second")

    assert (cached("test", "race", fill) / "file").read_text() == "first"


@pytest.mark.skipif("verilator" not in translators.installed(), reason="Verilator is not installed")
def test_verilators_runtime_is_compiled_once_for_all_designs(rng, tmp_path, monkeypatch):
    script = f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\nexec {find_compiler()[0]} "$@"\n'
    (tmp_path / "cxx").write_text(script)
    (tmp_path / "cxx").chmod(0o755)
    monkeypatch.setenv("CXX", str(tmp_path / "cxx"))
    monkeypatch.setenv("THERMOHD_CACHE", str(tmp_path / "cache"))
    for dim in (4, 8):
        design = Design(geometry(features=3, dim=dim), Folding(input_lanes=1, steps=1, lanes=1))
        model, inputs = random_model(rng, design.geometry), random_inputs(rng, 4, 3)
        result = run.simulate(MemoryImage.of(model, design), model, inputs, "verilator")
        assert not result.mismatched.any()
    calls = (tmp_path / "calls").read_text().splitlines()
    assert ["runtime.cc" in call for call in calls] == [True, False, False]


def test_a_truncated_simulator_is_compiled_again(rng, tmp_path, monkeypatch, caplog):
    design = Design(geometry(features=3, dim=4), Folding(input_lanes=1, steps=1, lanes=1))
    model, inputs = random_model(rng, design.geometry), random_inputs(rng, 4, 3)
    monkeypatch.setenv("THERMOHD_CACHE", str(tmp_path / "good"))
    run.simulate(MemoryImage.of(model, design), model, inputs, "cxxrtl")
    # The damage is done to a copy, since this process has the first library in its memory.
    monkeypatch.setenv("THERMOHD_CACHE", str(shutil.copytree(tmp_path / "good", tmp_path / "bad")))
    (library,) = (tmp_path / "bad").rglob("*.so")
    os.truncate(library, library.stat().st_size // 2)
    result = run.simulate(MemoryImage.of(model, design), model, inputs, "cxxrtl")
    assert not result.mismatched.any() and "is damaged" in caplog.text
