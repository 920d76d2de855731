"""The compiled simulators, against the golden model and the predicted cycle counts."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

from tests.cases import (
    OTHER_KINDS,
    flip_one_bit,
    geometry,
    inputs_for,
    random_design,
    random_design_of,
    random_inputs,
    random_model,
    with_extras,
)
from tests.rtl.core.refolding import refolded
from thermohd import ThermoHDError
from thermohd.golden.model import online
from thermohd.rtl.core.core import cycles_per_sample, latency_cycles
from thermohd.rtl.core.learner import lesson_cycles
from thermohd.rtl.spec.design import Design, Folding
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.sim.compiled import compiler, run, translators

DESIGN = Design(geometry(), Folding(input_lanes=4, steps=1, lanes=2))
SIMULATORS = list(translators.installed())


@pytest.mark.parametrize(("seed", "kind"), list(enumerate([None] * 4 + [*OTHER_KINDS], 104)))
def test_random_designs_match_and_take_the_predicted_cycles(seed, kind):
    rng = np.random.default_rng(seed)
    design = random_design_of(kind, rng) if kind else random_design(rng)
    model = random_model(rng, design.geometry)
    inputs = inputs_for(rng, 300, design.geometry.encoder)
    # Where there are two simulators, they take turns.
    simulator = SIMULATORS[seed % len(SIMULATORS)]
    result = run.simulate(MemoryImage.of(model, design), model, inputs, simulator)
    assert result.mismatched.tolist() == [False] * 300
    assert result.cycles_per_sample == cycles_per_sample(design)
    assert (result.latency_cycles, result.simulator) == (latency_cycles(design), simulator)


@pytest.mark.parametrize("simulator", SIMULATORS)
@pytest.mark.parametrize(
    "design",
    [
        refolded(DESIGN, 5, readout=2),
        refolded(DESIGN, 37, readout=16),
        refolded(DESIGN, 11, groups=3, gather=2),
    ],
    ids=["narrow monitor", "monitor of five chunks", "groups"],
)
def test_every_distance_is_checked_in_every_folding(design, simulator, rng):
    design = replace(design, geometry=replace(design.geometry, bits=4))  # Distances of 9 bits.
    model, inputs = random_model(rng, design.geometry), random_inputs(rng, 20, 21)
    result = run.simulate(MemoryImage.of(model, design), model, inputs, simulator)
    assert not result.mismatched.any()
    assert result.cycles_per_sample == cycles_per_sample(design)
    assert result.latency_cycles == latency_cycles(design)
    faulty = MemoryImage.of(flip_one_bit(model), design)
    assert run.simulate(faulty, model, inputs, simulator).mismatched.all()


def test_a_lesson_that_updates_takes_six_cycles_a_row_and_keeps_to_its_bound(rng):
    design = with_extras(Design(geometry(dim=200), DESIGN.folding), learn=True)
    model, inputs = random_model(rng, design.geometry), random_inputs(rng, 6, 21)
    learner, wrong = online.Learner(model, len(model.labels)), []
    for sample in inputs[:, None]:
        (nearest,), _ = learner.learn(sample, np.array([-1]))
        wrong.append((nearest + 1) % len(model.labels))
        learner.learn(sample, np.array(wrong[-1:]))
    *_, cycles = run.learn(MemoryImage.of(model, design), inputs, np.array(wrong))
    assert learner.updates == len(inputs)
    assert 6 * 100 <= cycles - latency_cycles(design) <= lesson_cycles(design) == 6 * 100 + 32


@pytest.mark.parametrize("simulator", SIMULATORS)
def test_one_flipped_bit_is_caught_on_every_sample(simulator, rng):
    model = random_model(rng, DESIGN.geometry)
    image = MemoryImage.of(flip_one_bit(model), DESIGN)
    assert run.simulate(image, model, random_inputs(rng, 50, 21), simulator).mismatched.all()


@pytest.mark.parametrize("simulator", SIMULATORS)
@pytest.mark.parametrize("program", sorted({"g++", "clang++"} - {os.environ.get("CXX")}))
def test_a_compiler_that_cxx_does_not_name_works_too(
    program, simulator, rng, tmp_path, monkeypatch
):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    monkeypatch.setenv("CXX", program)
    monkeypatch.setenv("THERMOHD_CACHE", str(tmp_path))
    design = Design(geometry(features=3, dim=4), Folding(input_lanes=1, steps=1, lanes=1))
    model, inputs = random_model(rng, design.geometry), random_inputs(rng, 4, 3)
    result = run.simulate(MemoryImage.of(model, design), model, inputs, simulator)
    assert not result.mismatched.any()


@pytest.mark.parametrize(("version", "tried"), [("4.038", False), ("5.999", True)])
def test_cxxrtl_replaces_an_old_or_broken_verilator(
    version, tried, rng, tmp_path, monkeypatch, caplog
):
    script = (
        f'[ "$1" = --version ] && echo Verilator {version} && exit; echo no licence >&2; exit 1'
    )
    (tmp_path / "verilator").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "verilator").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    model, inputs = random_model(rng, DESIGN.geometry), random_inputs(rng, 4, 21)
    result = run.simulate(MemoryImage.of(model, DESIGN), model, inputs)
    assert result.simulator == "cxxrtl" and not result.mismatched.any()
    assert ("no licence" in caplog.text) == tried
    with pytest.raises(ThermoHDError, match="no licence" if tried else "needs version 5"):
        run.simulate(MemoryImage.of(model, DESIGN), model, inputs, "verilator")


@pytest.mark.parametrize("samples", [1, 10_000])
def test_batching_keeps_the_order(samples, rng):
    model, inputs = random_model(rng, DESIGN.geometry), random_inputs(rng, 10_000, 21)[:samples]
    result = run.simulate(MemoryImage.of(model, DESIGN), model, inputs)
    np.testing.assert_array_equal(result.classes, model.predict(inputs))
    assert (result.cycles_per_sample, result.simulator) == (35, SIMULATORS[0])


def test_a_second_model_needs_no_compiler_but_a_new_design_does(rng, monkeypatch):
    first, second = (random_model(rng, DESIGN.geometry) for _ in range(2))
    inputs = random_inputs(rng, 4, 21)
    run.simulate(MemoryImage.of(first, DESIGN), first, inputs)
    monkeypatch.setattr(compiler, "find_compiler", lambda: None)
    assert not run.simulate(MemoryImage.of(second, DESIGN), second, inputs).mismatched.any()
    other = Design(DESIGN.geometry, Folding(input_lanes=1, steps=1, lanes=1))
    with pytest.raises(ThermoHDError, match=r"needs a C\+\+ compiler"):
        run.simulate(MemoryImage.of(second, other), second, inputs)


def test_waveforms_show_the_distances(rng, tmp_path):
    model, inputs = random_model(rng, DESIGN.geometry), random_inputs(rng, 2, 21)
    run.record_waveforms(MemoryImage.of(model, DESIGN), inputs, tmp_path / "w.vcd", 50)
    lines = [line.split() for line in (tmp_path / "w.vcd").read_text().splitlines()]
    names = {line[4]: line[3] for line in lines if line[0] == "$var"}
    valid, payload = names["distances__valid"], names["distances__payload"]
    values, seen = {}, []
    for word, *code in lines:
        if word[0] == "b":
            values[code[0]] = int(word[1:], 2)
        elif word[0] in "01":
            values[word[1:]] = int(word[0])
        elif word[0] == "#" and int(word[1:]) % 20_000 and values[valid]:
            seen.append(values[payload])
    assert seen == model.distances(inputs).ravel().tolist()
