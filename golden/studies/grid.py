"""From the lists of values that a sweep is given to the settings that it has to run."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, replace
from itertools import product
from typing import Any

import numpy as np

from thermohd.golden.errors import ThermoHDError, require_choice, require_range
from thermohd.golden.search.structures import structures
from thermohd.golden.train.configure import encoder_of
from thermohd.golden.train.options import Options, default_encoder, foreign_options, own_options

from .experiment import QUANTIZERS, Setting

log = logging.getLogger(__name__)

MAX_SETTINGS = 1_000_000
AXES = (*(field.name for field in fields(Options)), "quantizer", "samples")
#: What the search settles for each encoder, where the grid leaves it open.
SETTLED = ("basis", "dim", "scaling", "sigma", "framing", "frame", "blocks", "margin", "jitter")

Settle = Callable[[Options], Mapping[str, Any]]


def axes_of(given: Mapping[str, Any]) -> dict[str, list[Any]]:
    """A list for each axis; a single value is a list of one. A value range is one value."""
    axes = {}
    for name, values in given.items():
        require_choice("an axis", name, AXES)
        several = isinstance(values, Iterable) and not isinstance(values, str)
        listed = values if several and name != "value_range" else [values]
        axes[name] = [v.item() if isinstance(v, np.generic) else v for v in listed]
        if not axes[name]:
            raise ThermoHDError(f"{name} has no values")
    if (size := np.prod([len(values) for values in axes.values()], dtype=float)) > MAX_SETTINGS:
        raise ThermoHDError(f"the grid has {size:,.0f} settings; the limit is {MAX_SETTINGS:,}")
    for name in axes.setdefault("quantizer", ["chip"]):
        require_choice("the quantizer", name, QUANTIZERS)
    axes.setdefault("training", ["aware" if axes["quantizer"] == ["chip"] else "centroid"])
    return axes


def settings(
    axes: Mapping[str, list[Any]], shape: tuple[int, ...], samples: range, settle: Settle
) -> list[Setting]:
    """Every combination, once, for raw samples of `shape` and a training size in `samples`."""
    encoders = axes.get("encoder", [default_encoder(shape)])
    for name in set.intersection(*(set(foreign_options(e)) for e in encoders)) & axes.keys():
        raise ThermoHDError(f"--{name.replace('_', '-')} means nothing to {' or '.join(encoders)}")
    sizes = axes.get("samples", [samples[-1]])
    for size in sizes:
        require_range("the number of training samples", size, samples[0], samples[-1])
    found: dict[Setting, None] = {}
    for encoder in encoders:
        unused = {"encoder", "quantizer", "samples", *foreign_options(encoder)}
        unused |= {"sigma"} if encoder == "rp" else set()
        own = {name: values for name, values in axes.items() if name not in unused}
        pairs = list(_combinations(encoder, own, axes["quantizer"]))
        # The middle of the grid stands for all of it.
        middle = {name: values[len(values) // 2] for name, values in own.items()}
        shaping = {
            k: v for k, v in middle.items() if k in (*own_options(encoder), "dim", "training")
        }
        chosen = settle(Options(encoder=encoder, **shaping))
        chosen = {name: chosen[name] for name in SETTLED if name not in own}
        for (options, quantizer), size in product(pairs, sizes):
            # A front end that was settled gives way to a basis or a framing that has none.
            flat = options.basis not in (None, "hadamard") or options.framing == "none"
            filled = chosen | ({"framing": "none", "frame": None, "blocks": None} if flat else {})
            if options.training != "aware":
                filled |= {"margin": None, "jitter": None}
            elif filled.get("basis", options.basis) != "local":
                filled |= {"jitter": None}
            (options, *_) = structures(replace(options, **filled).with_defaults(shape), shape)
            options = replace(options, points=options.point_choices()[0])
            encoder_of(options, shape)  # Refuse an impossible size before the work starts.
            found[Setting(options, quantizer, size)] = None
    return list(found)


def _combinations(
    encoder: str, axes: Mapping[str, list[Any]], quantizers: list[str]
) -> Iterator[tuple[Options, str]]:
    """With the options that a quantiser does not have left at their defaults."""
    skipped, valid = {}, False
    for *values, quantizer in product(*axes.values(), quantizers):
        chosen: dict[str, Any] = dict(zip(axes, values, strict=True))
        quantizer = "chip" if chosen["training"] == "aware" else quantizer
        for name in {"bits", "poles", "first_pole"} - set(QUANTIZERS[quantizer]):
            chosen.pop(name, None)
        if chosen["training"] == "centroid":
            chosen.pop("epochs", None)
        if chosen["training"] != "aware":
            chosen |= {"margin": None, "jitter": None}
        poles = chosen.pop("poles", None)
        options = Options(encoder=encoder, **chosen)
        try:
            yield replace(options, poles=None if poles == options.bits + 1 else poles), quantizer
            valid = True
        except ThermoHDError as error:
            skipped[f"I{poles} B{options.bits}"] = error
    if not valid:
        raise next(iter(skipped.values()))
    if skipped:
        log.info("Skipped the poles that do not go with their bits: %s", ", ".join(skipped))
