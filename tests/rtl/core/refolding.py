"""Designs with a wide read-out, or with their classes in groups."""

from contextlib import suppress
from dataclasses import replace

from tests.cases import random_design, random_design_of
from thermohd import ThermoHDError
from thermohd.rtl.spec.design import Extras


def refolded(design, classes=None, *, learn=False, **folding):
    """Return `design` with these fields of its folding, and with that many classes."""
    shape = replace(design.geometry, classes=classes or design.geometry.classes)
    return replace(
        design,
        geometry=shape,
        folding=replace(design.folding, **folding),
        extras=Extras(learn=learn),
    )


def _random_base(rng, kind):
    return random_design_of(kind, rng) if kind else random_design(rng)


def random_wide_readout(rng, kind=None):
    classes, readout = int(rng.integers(2, 30)), int(rng.choice([2, 2, 4, 8]))
    return refolded(_random_base(rng, kind), classes, readout=readout)


def random_grouped(rng, kind=None, *, learn=False, spram=None):
    while True:
        classes, groups = int(rng.integers(2, 16)), int(rng.integers(2, 6))
        gather = 1 if learn else int(rng.integers(1, 5))
        with suppress(ThermoHDError):  # Not every number of groups suits every design.
            design = _random_base(rng, kind)
            return refolded(design, classes, learn=learn, groups=groups, gather=gather, spram=spram)
