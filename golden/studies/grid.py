"""Expands the lists of values that a sweep is given into the settings that it has to run."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from thermohd.golden.errors import ThermoHDError, require_choice, require_range
from thermohd.golden.options import OPTIONS, flag
from thermohd.golden.search.structures import structures
from thermohd.golden.train.configure import encoder_of
from thermohd.golden.train.methods import Centroid, PaperMethod
from thermohd.golden.train.options import Options, default_encoder, foreign_options

from .experiment import QUANTIZERS, Setting

log = logging.getLogger(__name__)

MAX_SETTINGS = 1_000_000
AXES = (*OPTIONS, "quantizer", "samples")

_QUANTIZER_OPTIONS = {name for name, row in OPTIONS.items() if row.stage == "quantizer"}
#: The axes that the search is told of, when it chooses the options that the grid leaves open.
_SEARCH_INPUTS = {name for name, row in OPTIONS.items() if row.stage == "encoding"}
_SEARCH_INPUTS = (_SEARCH_INPUTS - {"points", "seed"}) | {"training"}

#: Runs the search from the given options, and returns the value of every option.
Settle = Callable[[Options], Mapping[str, Any]]


def axes_of(given: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Check the axes, and return a list of values for each. A value range is a single value."""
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
    axes.setdefault(
        "training", [Options.training if axes["quantizer"] == ["chip"] else Centroid.name]
    )
    return axes


def has_chip_models(axes: Mapping[str, list[Any]]) -> bool:
    """Say whether any setting of the grid is quantised as the chip does it."""
    methods = (Options(training=name).method for name in axes["training"])
    return "chip" in axes["quantizer"] or not all(isinstance(m, PaperMethod) for m in methods)


def settings(
    axes: Mapping[str, list[Any]], shape: tuple[int, ...], samples: range, settle: Settle
) -> list[Setting]:
    """Return each distinct combination of the axes' values, with its open options filled in.

    `shape` is that of a raw sample, and `samples` holds the allowed sizes of the training set.
    """
    encoders = axes.get("encoder", [default_encoder(shape)])
    for name in set.intersection(*(set(foreign_options(e)) for e in encoders)) & axes.keys():
        raise ThermoHDError(f"{flag(name)} means nothing to {' or '.join(encoders)}")
    sizes = axes.get("samples", [samples[-1]])
    for size in sizes:
        require_range("the number of training samples", size, samples[0], samples[-1])
    found: dict[Setting, None] = {}
    for encoder in encoders:
        unused = {"encoder", "quantizer", "samples", *foreign_options(encoder)}
        if not Options(encoder=encoder).takes("sigma"):
            unused.add("sigma")
        own = {name: values for name, values in axes.items() if name not in unused}
        pairs = list(_combinations(encoder, own, axes["quantizer"]))
        chosen = _search_once(encoder, own, shape, settle)
        for (options, quantizer), size in product(pairs, sizes):
            found[Setting(_complete(options, chosen, shape), quantizer, size)] = None
    return list(found)


def _search_once(
    encoder: str, axes: Mapping[str, list[Any]], shape: tuple[int, ...], settle: Settle
) -> dict[str, Any]:
    """Return what the search chooses at the middle of the grid, for options that are no axis."""
    middle = {name: axes[name][len(axes[name]) // 2] for name in axes.keys() & _SEARCH_INPUTS}
    start = Options(encoder=encoder, **middle)
    settled, defaults = settle(start), start.with_defaults(shape)
    # Each setting takes the `points` that suit its own structure.
    return {
        name: settled[name]
        for name in OPTIONS
        if name not in (*axes, "points") and settled[name] != getattr(defaults, name)
    }


def _complete(options: Options, chosen: dict[str, Any], shape: tuple[int, ...]) -> Options:
    """Fill in `options` with the search's `chosen` values that apply to them, and the defaults."""
    basis = chosen.get("basis", options.basis)
    kind = Options(encoder=options.encoder, basis=basis, training=options.training)
    ignored: dict[str, Any] = {name: None for name in OPTIONS if not kind.takes(name)}
    filled = chosen | ignored
    # A front end that the search chose gives way to a basis or a framing that has none.
    usual_basis = Options(encoder=options.encoder).encoder_class.kind
    if options.basis not in (None, usual_basis) or options.framing == "none":
        filled |= {"framing": "none", "frame": None, "blocks": None}
    (options, *_) = structures(replace(options, **filled).with_defaults(shape), shape)
    options = replace(options, points=options.point_choices()[0])
    encoder_of(options, shape)  # Refuse an impossible size before the work starts.
    return options


def _combinations(
    encoder: str, axes: Mapping[str, list[Any]], quantizers: list[str]
) -> Iterator[tuple[Options, str]]:
    """Yield each combination and its quantiser. Options that it ignores keep their defaults."""
    skipped, valid = {}, False
    for *values, quantizer in product(*axes.values(), quantizers):
        chosen: dict[str, Any] = dict(zip(axes, values, strict=True))
        method = Options(training=chosen["training"]).method
        # Only class vectors can be quantised in another way than the chip's.
        quantizer = quantizer if isinstance(method, PaperMethod) else "chip"
        for name in _QUANTIZER_OPTIONS - set(QUANTIZERS[quantizer]):
            chosen.pop(name, None)
        for name in method.foreign_options():
            chosen.pop(name, None)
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
