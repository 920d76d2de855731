"""The search for the options of a learnt basis.

It settles one option at a time, as the search among the random bases does:

1. With quick trials at D <= 512: whether the samples are images, the scaling, sigma, the margin
   and the noise.
2. The width of a feature, the fan-in and the width of a weight. With a minimum rate, each candidate
   gets as many dimensions as that rate allows, so that the logic goes where it helps most.
3. Jitter, for images.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

from thermohd.golden.encoders.learnt import WIDE, LearntProjection
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.shapes import image_shape
from thermohd.golden.options import FAN_INS, FEATURE_BITS, WEIGHT_BITS
from thermohd.golden.train.options import Options

from .choice import JITTER, SCALING, SearchedOption, choose, choose_among, with_start_values
from .sizes import Sizes, nearest_miss
from .structures import structures
from .validation import QUICK, TRIAL, Effort, Validation

#: The D of a quick trial, the largest D without a minimum rate, and the largest with one.
_QUICK_DIM, USUAL_LEARNT_DIM, _MOST_DIM = 512, 1024, 3072

#: Data is short of samples if it has fewer than this many for each feature.
_SAMPLES_PER_FEATURE = 32
#: The usual values are seldom far from the best, and short trials differ by chance. So another
#: value has to lead by this many standard errors, which is about one of their difference.
_TOLERANCE = 1.5


def _tried(name: str, *series: tuple[Any, ...], effort: Effort = QUICK) -> SearchedOption:
    """Describe an option whose usual value is the first of the first of its `series`."""
    return SearchedOption(
        name=name, start=series[0][0], series=series, effort=effort, tolerance=_TOLERANCE
    )


#: The rank-like scale is one more series of scalings, which only a table tries.
_RANK = (("rank",),)

# The options of each kind of data. The shift moves in powers of two, and so does sigma.
#: A few unlike features need a narrow kernel. They differ most, and their trials cost the least.
_NARROW = (
    replace(SCALING, effort=TRIAL, for_tables=_RANK),
    replace(_tried("sigma", (2.0, 1.0, 0.5), (4.0, 8.0), effort=TRIAL), tolerance=1),
    _tried("noise", (0.05, 0.2, 0.5), effort=TRIAL),
    _tried("margin", (1.0, 0.5, 0.25), effort=TRIAL),
)
#: The pixels of an image share their unit.
_IMAGE = (
    _tried("scaling", ("shared", "feature")),
    _tried("sigma", (0.7, 0.35), (1.4, 2.8)),
    _tried("margin", (0.5, 0.25), (1.0,)),
)
_WIDE = (
    replace(SCALING, tolerance=1, for_tables=_RANK),
    _tried("sigma", (1.0, 0.5, 0.25), (2.0, 4.0)),
    _tried("margin", (1.0, 0.5, 0.25)),
)
#: Noise stands in for samples that the data lacks. An image needs less, as it has jitter too.
_NO_NOISE = _tried("noise", (0.0, 0.2))
_SOME_NOISE = _tried("noise", (0.2, 0.0), (0.7,))
_MUCH_NOISE = _tried("noise", (0.7, 0.2))

_WIDTHS = {"feature_bits": FEATURE_BITS, "fan_in": FAN_INS, "weight_bits": WEIGHT_BITS}


class LearntSearch:
    """Settles the options that `given` leaves open, within the hardware that `sizes` describes."""

    def __init__(self, validation: Validation, sizes: Sizes, given: Options) -> None:
        self._validation, self._sizes = validation, sizes
        self._given = replace(given, basis=LearntProjection.kind)
        self._features = math.prod(sizes.shape)
        self._largest = cache(sizes.largest)

    def settle(self) -> Options:
        """Return the options at the largest size that is worth having, or raise ThermoHDError."""
        validation, given = self._validation, self._given
        best = choose_among(validation, map(self._quick, self._starts()), QUICK)
        for option in self._options(best):
            best = option.settle(validation, best, given, patience=0)
        for name in _WIDTHS:
            if getattr(given, name) is None and validation.folds:
                best = self._settle_width(best, name)
        best = self._sized(best)
        return JITTER.settle(validation, best, given) if self._is_image(best) else best

    def _is_image(self, options: Options) -> bool:
        return LearntProjection.reads_image(options) and not options.front_end_class

    def _options(self, structure: Options) -> tuple[SearchedOption, ...]:
        """Return the options to settle with quick trials, with the values that suit the data."""
        lacks_samples = self._validation.samples < _SAMPLES_PER_FEATURE * self._features
        if self._is_image(structure):
            return *_IMAGE, _SOME_NOISE if lacks_samples else _NO_NOISE
        if self._features <= WIDE:
            return _NARROW
        return *_WIDE, _MUCH_NOISE if lacks_samples else _SOME_NOISE

    def _starts(self) -> list[Options]:
        """Return each way to read the samples, with the usual widths or the nearest that fit."""
        found, refusals = [], []
        for layout in self._layouts():
            start = with_start_values(self._validation, layout, self._given, self._options(layout))
            for candidate in self._narrowing(start):
                try:
                    found.append(self._sized(candidate))
                    break
                except ThermoHDError as error:
                    refusals.append(error)
        if not found:
            raise nearest_miss(refusals)
        return found

    def _layouts(self) -> Iterator[Options]:
        """Yield the structures, and each as an image and as a table if it may be either."""
        given, shape = self._given, self._sizes.shape
        for structure in structures(given, shape):
            image = None if given.width or structure.front_end_class else image_shape(shape)
            if image is None or given.scaling == "sensor":
                yield structure
                continue
            yield replace(structure, width=image[1])
            if not given.jitter:
                yield replace(structure, width=1)

    def _narrowing(self, structure: Options) -> Iterator[Options]:
        """Yield `structure` with its usual widths, and then with ever narrower ones."""
        usual: dict[str, Any] = LearntProjection.usual_widths(structure, self._sizes.shape)
        current = replace(structure, **usual)
        yield current
        for name in ("weight_bits", "feature_bits", "fan_in"):
            for narrower in self._along(current, name, -1):
                yield (current := narrower)

    def _along(self, options: Options, name: str, direction: int) -> Iterator[Options]:
        """Yield `options` with each wider, or each narrower, value of the width `name`."""
        if getattr(self._given, name) is not None:
            return
        for value in _WIDTHS[name][::direction]:
            is_useless = name == "fan_in" and value > LearntProjection.most_fan_in(self._features)
            if (value - getattr(options, name)) * direction > 0 and not is_useless:
                with suppress(ThermoHDError):  # A front end gives whole bytes.
                    changed: dict[str, Any] = {name: value}
                    yield replace(options, **changed)

    def _settle_width(self, current: Options, name: str) -> Options:
        """Return `current` with the width `name` one step narrower or wider, if that is better."""
        validation, sizes = self._validation, self._sizes
        candidates = [self._sized(current)]
        # With no board, a narrower circuit gains nothing.
        for direction in (-1, 1) if sizes.rate else (1,):
            for candidate in islice(self._along(current, name, direction), 1):
                with suppress(ThermoHDError):
                    candidates.append(self._sized(candidate))
        if len(candidates) == 1:
            return current
        if sizes.min_rate:
            return choose(validation, ([c] for c in candidates), TRIAL, tolerance=_TOLERANCE)
        series = ([self._quick(candidate)] for candidate in candidates)
        if sizes.rate:
            return choose(validation, series, QUICK, cost=sizes.seconds)
        return choose(validation, series, QUICK, tolerance=_TOLERANCE)

    def _sized(self, options: Options) -> Options:
        """Return `options` at the largest size that is worth having."""
        most = _MOST_DIM if self._sizes.min_rate else USUAL_LEARNT_DIM
        # These options do not change the circuit, so one answer serves all their values.
        neutral: dict[str, Any] = dict.fromkeys(["noise", "margin", "jitter"])
        open_size = replace(options, dim=self._given.dim, points=self._given.points, **neutral)
        sized = self._largest(open_size, most)
        return replace(options, dim=sized.dim, points=sized.points)

    @staticmethod
    def _quick(options: Options) -> Options:
        return replace(options, dim=min(options.dim or 0, _QUICK_DIM))
