"""The emitted Verilog under cocotb, across geometries and foldings."""

from dataclasses import replace

import numpy as np
import pytest

from tests.cases import (
    OTHER_KINDS,
    geometry,
    inputs_for,
    needs_icarus,
    random_design,
    random_design_of,
    random_model,
    seeds,
    with_extras,
    with_spares,
)
from tests.rtl.core.refolding import random_grouped, random_wide_readout, refolded
from thermohd.rtl.core.core import Core
from thermohd.rtl.lib import emit
from thermohd.rtl.spec.design import Design, Folding
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.sim.cocotb.verification import verify

pytestmark = needs_icarus


def check(design, rng, spare=0):
    """Check that the design's Verilog agrees with the golden model, for a random model."""
    check_model(with_spares(design, spare), random_model(rng, design.geometry), rng)


def check_model(design, model, rng):
    inputs = inputs_for(rng, 12, design.geometry.encoder)
    mismatches = verify(
        MemoryImage.of(model, design), model, inputs, "icarus", int(rng.integers(1000))
    )
    assert mismatches.tolist() == [False] * (32 if design.extras.learn else 20)


@pytest.mark.parametrize("basis", ["hadamard", "gaussian"])
@pytest.mark.parametrize("activation", ["rff", "rp"])
@pytest.mark.parametrize(("steps", "lanes"), [(1, 2), (1, 4), (4, 16)], ids=["half", "one", "four"])
def test_designs_with_half_one_and_four_encoder_steps_per_cycle(
    basis, activation, steps, lanes, rng
):
    folding = Folding(input_lanes=2 if basis == "hadamard" else 1, steps=steps, lanes=lanes)
    check(Design(geometry(basis, activation=activation), folding), rng)


@pytest.mark.parametrize("seed", seeds(8))
def test_random_designs(seed):
    rng = np.random.default_rng(seed)
    check(random_design(rng), rng)


@pytest.mark.parametrize("kind", OTHER_KINDS)
@pytest.mark.parametrize("seed", seeds(3))
def test_random_designs_of_the_other_encoders(kind, seed):
    rng = np.random.default_rng(seed)
    check(random_design_of(kind, rng), rng)


@pytest.mark.parametrize(("seed", "kind"), list(enumerate([None] * 4 + [*OTHER_KINDS], 52)))
def test_lessons_mixed_with_unlabelled_samples_for_every_encoder(seed, kind):
    rng = np.random.default_rng(seed)
    design = random_design_of(kind, rng) if kind else random_design(rng)
    check(with_extras(design, "counters" if seed % 2 else None, learn=True), rng, spare=seed % 3)


@pytest.mark.parametrize(("weight_bits", "shift"), [(2, 9), (3, 4), (4, 4), (7, 4)])
def test_narrow_products_are_made_by_adders(weight_bits, shift, rng):
    """On an iCE40, such products get no DSP block, and LUTs cannot make them in one cycle."""
    shape = geometry("stored", 5, 6, points=1, weight_bits=weight_bits, shift=shift)
    design = Design(shape, Folding(input_lanes=1, steps=2, lanes=1))
    model = random_model(rng, shape)
    assert "cell $mul" not in emit.rtlil(Core(MemoryImage.of(model, design)), "core")
    check_model(design, model, rng)


@pytest.mark.parametrize(("classes", "lanes"), [(3, 4), (35, 1), (35, 2), (18, 4)])
def test_classes_in_spram(classes, lanes, rng):
    design = Design(geometry(dim=30, classes=classes), Folding(input_lanes=4, steps=1, lanes=lanes))
    check(with_extras(design, "classes"), rng)


@pytest.mark.parametrize(("seed", "kind"), list(enumerate([None] * 5 + ["hypervectors", "ngram"])))
def test_several_distances_are_read_out_in_a_cycle(seed, kind):
    rng = np.random.default_rng(seed)
    check(random_wide_readout(rng, kind), rng, spare=seed % 3)


def test_a_wide_readout_follows_rows_that_take_several_reads(rng):
    design = Design(geometry(dim=8), Folding(input_lanes=4, steps=1, lanes=4))
    check(refolded(design, 35, readout=2, spram="classes"), rng)


@pytest.mark.parametrize(("seed", "kind"), list(enumerate([None] * 6 + ["hypervectors", "record"])))
def test_classes_in_groups(seed, kind):
    rng = np.random.default_rng(seed)
    check(random_grouped(rng, kind, spram="classes" if seed % 3 == 2 else None), rng)


@pytest.mark.parametrize("seed", seeds(4))
def test_lessons_with_classes_in_groups(seed):
    rng = np.random.default_rng(seed)
    design = random_grouped(rng, learn=True, spram="counters" if seed % 2 else None)
    spare = min(seed % 3, design.geometry.classes - 2)
    shape = replace(design.geometry, classes=design.geometry.classes - spare)
    check_model(design, random_model(rng, shape), rng)


@pytest.mark.parametrize(
    ("shape", "steps", "lanes"),
    [
        (geometry(features=1, dim=1, classes=2, bits=1), 1, 1),
        (geometry(features=3, dim=64, points=32), 1, 32),
        (geometry(features=301, dim=19, activation="rp"), 3, 2),
        (geometry(dim=9, classes=35), 1, 2),
        (geometry(dim=33, bits=31, activation="rp"), 1, 1),
        (geometry(dim=21, bits=3), 1, 4),
    ],
    ids=["smallest", "empty banks", "J above D", "many classes", "widest words", "distance 63"],
)
def test_extreme_sizes(shape, steps, lanes, rng):
    check(Design(shape, Folding(input_lanes=4, steps=steps, lanes=lanes)), rng)
