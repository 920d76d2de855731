"""The search for the options of a learnt basis.

It settles one option at a time, as the search among the random bases does:

1. With quick trials at D <= 512: whether the samples are images, the scaling, sigma and the noise.
2. The width of a feature, the fan-in and the width of a weight. With a minimum rate, each candidate
   gets as many dimensions as that rate allows, so that the logic goes where it helps most.
3. The margin, and jitter for images.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from thermohd.golden.encoders.learnt import WIDE, LearntProjection
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.shapes import image_shape
from thermohd.golden.options import FAN_INS, FEATURE_BITS, WEIGHT_BITS
from thermohd.golden.train.options import Options

from .choice import JITTER, SCALING, SearchedOption, choose, choose_among, with_start_values
from .sizes import Sizes, nearest_miss
from .structures import structures
from .validation import QUICK, TRIAL, Validation

#: The D of a quick trial, the largest D without a minimum rate, and the largest with one.
_QUICK_DIM, USUAL_LEARNT_DIM, _MOST_DIM = 512, 1024, 3072

#: The shift moves in powers of two, and so does sigma. Few features need a narrow kernel.
_SIGMA = SearchedOption(
    name="sigma", start=0.7, series=((0.7, 0.35), (1.4, 2.8, 5.6)), effort=QUICK
)
_NARROW_SIGMA = replace(_SIGMA, start=2.0, series=((2.0, 1.0, 0.5), (4.0, 8.0)), tolerance=0)
#: Noise stands in for the samples that wide data lacks. An image has jitter for that.
_NOISE = SearchedOption(name="noise", start=0.1, series=((0.1, 0.0), (0.3, 0.7)), effort=QUICK)
_WIDE_NOISE = replace(_NOISE, start=0.7, series=((0.7, 0.3, 0.1),))
_NO_NOISE = replace(_NOISE, start=0.0, series=((0.0, 0.3, 0.7),))
#: Data is short of samples if it has fewer than this many for each feature.
_SAMPLES_PER_FEATURE = 16
_MARGIN = SearchedOption(name="margin", start=0.5, series=((0.5, 0.25), (1.0, 2.0)), effort=TRIAL)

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
        for option in self._encoding_options(best):
            best = option.settle(validation, best, given)
        if self._sizes.min_rate:
            best = self._sized(best)
        for name in _WIDTHS:
            if getattr(given, name) is None and validation.folds:
                best = self._settle_width(best, name)
        margin = _MARGIN if self._sizes.min_rate else replace(_MARGIN, effort=QUICK)
        best = self._sized(margin.settle(validation, best, given))
        return JITTER.settle(validation, best, given) if self._is_image(best) else best

    def _is_image(self, options: Options) -> bool:
        return LearntProjection.reads_image(options) and not options.front_end_class

    def _encoding_options(self, structure: Options) -> list[SearchedOption]:
        sigma = _SIGMA if self._features > WIDE else _NARROW_SIGMA
        if self._is_image(structure):
            return [SCALING, sigma, _NO_NOISE]
        lacks_samples = self._validation.samples < _SAMPLES_PER_FEATURE * self._features
        return [SCALING, sigma, _WIDE_NOISE if lacks_samples and self._features > WIDE else _NOISE]

    def _starts(self) -> list[Options]:
        """Return each way to read the samples, with the usual widths or the nearest that fit."""
        found, refusals = [], []
        for layout in self._layouts():
            options = [*self._encoding_options(layout), _MARGIN]
            start = with_start_values(self._validation, layout, self._given, options)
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
            # The pixels of an image share their unit, and its blank border has no scale of its own.
            yield replace(structure, width=image[1], scaling=given.scaling or "shared")
            if not given.jitter:
                yield replace(structure, width=1)

    def _narrowing(self, structure: Options) -> Iterator[Options]:
        """Yield `structure` with its usual widths, and then with ever narrower ones."""
        usual: dict[str, Any] = LearntProjection.usual_widths(structure, self._sizes.shape)
        current = replace(structure, **usual)
        yield current
        for name in ("weight_bits", "feature_bits", "fan_in"):
            for current in self._along(current, name, -1):  # noqa: B020
                yield current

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
        sizes, candidates = self._sizes, [current]
        # With no board, a narrower circuit gains nothing.
        for direction in (-1, 1) if sizes.rate else (1,):
            for candidate in list(self._along(current, name, direction))[:1]:
                with suppress(ThermoHDError):
                    sized = self._sized(candidate)
                    candidates.append(sized if sizes.min_rate else self._quick(sized))
        if sizes.min_rate:
            return choose_among(self._validation, candidates, TRIAL)
        if sizes.rate is None or len(candidates) == 1:
            return choose_among(self._validation, candidates, QUICK)
        return choose(self._validation, ([c] for c in candidates), QUICK, cost=sizes.seconds)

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
