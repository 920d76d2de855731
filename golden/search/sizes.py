"""The sizes of a model, D and P, that are worth trying with a board or without one."""

import math
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Geometry
from thermohd.golden.train.configure import encoder_of
from thermohd.golden.train.methods import Centroid
from thermohd.golden.train.options import Options

#: Returns the samples a second of a geometry on a board. Raises ThermoHDError if it does not fit.
Rate = Callable[[Geometry], float]

#: The values of D that are considered on a board: four to each doubling, from 64.
_DIMS = (*(quarters << n for n in range(4, 12) for quarters in (4, 5, 6, 7)), 16_384)
#: A larger D is tried only for a minimum rate, and only with two samples for each dimension.
_USUAL_MAX_DIM = 8192
#: The TQHD paper's D, which is the default for its encoders under its training.
_PAPERS_DIM = 1000
#: The finest step in which D grows to use up the slack above a minimum rate.
_FINE_STEP = 32
#: With no board, D is at most this, and grows only while the class memory stays within these bits.
MAX_DEFAULT_DIM = 4096
_DEFAULT_MEMORY_BITS = 81_920
#: A quick trial has at most this many dimensions.
QUICK_DIM = 2048
#: The fewest dimensions that `largest` considers, which is a multiple of every P.
_LEAST_DIM = 48
#: A preferred P may cost this share of the dimensions.
_NEARLY = 0.9


class RuledOut(ThermoHDError):
    """A model that could be trained is too large or too slow for the hardware."""

    @property
    def load(self) -> float:
        """The share of the hardware that the model would take if it is too large, and else 0."""
        return 0.0

    @property
    def is_too_large(self) -> bool:
        """Whether the model is too large, rather than too slow."""
        return self.load > 1

    def at_this_dim(self) -> str:
        """Return the message without any advice to use fewer dimensions."""
        return str(self)


class TooSlow(RuledOut):
    """No size reaches the minimum rate. `fastest` is the rate of the one that comes nearest."""

    def __init__(self, min_rate: float, fastest: float) -> None:
        super().__init__(min_rate, fastest)
        self._min_rate, self.fastest = min_rate, fastest

    def __str__(self) -> str:
        return (
            f"the model is too slow for a minimum rate of {self._min_rate:,.0f} samples/s: on this "
            f"board the fastest makes {math.floor(self.fastest):,}. Lower --min-rate to that"
        )


def nearest_miss(refusals: Sequence[ThermoHDError]) -> ThermoHDError:
    """Return the most useful of the reasons why models were refused: the fastest, or the first."""
    slow = [refusal for refusal in refusals if isinstance(refusal, TooSlow)]
    return max(slow, key=lambda refusal: refusal.fastest, default=refusals[0])


@dataclass(frozen=True)
class _Size:
    """Options with D and P settled, and the samples a second that they reach."""

    options: Options
    rate: float

    @property
    def dim(self) -> int:
        assert self.options.dim
        return self.options.dim


@dataclass(frozen=True, kw_only=True)
class Sizes:
    """The sizes that suit a training set, and that `rate` and `min_rate` allow.

    The set has a number of `samples` of one `shape`. `rate` is None if there is no board.
    """

    shape: tuple[int, ...]
    samples: int
    classes: int
    rate: Rate | None
    min_rate: float | None

    def of(self, options: Options) -> Iterator[Options]:
        """Yield `options` at each size worth trying, from the largest down.

        Each size is faster than the one before, and has at most three quarters of its dimensions.
        With no board there is one size. Raise ThermoHDError if there is none.
        """
        if self.rate is None:
            dim = options.dim or self._default_dim(options)
            options = replace(options, dim=dim, points=options.point_choices()[0])
            encoder_of(options, self.shape)  # This refuses options that do not suit the samples.
            yield options
            return
        last, fastest = None, 0.0
        for size in self._fitting(options, self.rate):
            fastest = max(fastest, size.rate)
            is_a_step = last is None or (size.dim <= 0.75 * last.dim and size.rate > last.rate)
            if is_a_step and size.rate >= (self.min_rate or 0):
                widen = last is None and self.min_rate and not options.dim
                last = self._widened(size, self.rate) if widen else size
                yield last.options
        if last is None:
            raise TooSlow(self.min_rate or 0, fastest)

    def below(self, options: Options, points: int | None) -> Iterator[Options]:
        """Yield `options`, and then the same at each smaller size that `of` would try.

        Each has these `points`, or if that is None the fastest.
        """
        yield (last := options)
        for dim in reversed(_DIMS):
            if dim <= 0.75 * (last.dim or 0):
                with suppress(ThermoHDError):
                    smaller = next(self.of(replace(options, dim=dim, points=points)))
                    if self.seconds(smaller) < self.seconds(last):
                        yield (last := smaller)

    def largest(self, options: Options, most: int) -> Options:
        """Return `options` with the largest D up to `most` that the hardware allows.

        Of the values of P that allow nearly that D, it takes the preferred one. A learnt basis
        has few dimensions, so that each counts, and this finds D to within one step. Raise
        ThermoHDError if there is no size.
        """
        if self.rate is None:
            return next(self.of(replace(options, dim=options.dim or most)))
        found: list[Options] = []
        for points in options.point_choices():
            dims = [options.dim] if options.dim else range(_LEAST_DIM, most + 1, points)
            # Planning is slow, so a P is tried only at a larger D than any earlier P allowed.
            best_dim = max((each.dim or 0 for each in found), default=0)
            candidates = [replace(options, dim=d, points=points) for d in dims if d > best_dim]
            if not candidates or self.refusal(candidates[0]):
                continue
            if not self.refusal(candidates[-1]):
                found.append(candidates[-1])
                break
            allowed = bisect(candidates, False, key=lambda c: bool(self.refusal(c)))
            found.append(candidates[allowed - 1])
        if not found:
            raise self.refusal(replace(options, dim=options.dim or _LEAST_DIM)) or AssertionError()
        enough = _NEARLY * max(each.dim or 0 for each in found)
        return next(each for each in found if (each.dim or 0) >= enough)

    def refusal(self, options: Options) -> ThermoHDError | None:
        """Return the reason why `options` have no size on this hardware, or None if they do."""
        try:
            next(self.of(options))
        except ThermoHDError as error:
            return error
        return None

    def seconds(self, options: Options) -> float:
        """Return the time that the board takes for each sample, with D and P settled."""
        assert self.rate
        return 1 / self.rate(self._geometry(options))

    def _geometry(self, options: Options) -> Geometry:
        return Geometry(encoder_of(options, self.shape), self.classes, options.bits)

    @property
    def _dims(self) -> list[int]:
        max_dim = max(_USUAL_MAX_DIM, self.samples // 2 if self.min_rate else 0)
        return [dim for dim in _DIMS if dim <= max_dim]

    def _widened(self, size: _Size, rate: Rate) -> _Size:
        """Enlarge `size` as far as the minimum rate allows, short of the next D in `_DIMS`."""
        beyond = next((dim for dim in self._dims if dim > size.dim), size.dim)
        step = max(_FINE_STEP, (beyond - size.dim) // 8)
        for dim in range(beyond - step, size.dim, -step):
            with suppress(ThermoHDError):
                (wider,) = self._fitting(replace(size.options, dim=dim), rate)
                if wider.rate >= (self.min_rate or 0):
                    return wider
        return size

    def _fitting(self, options: Options, rate: Rate) -> Iterator[_Size]:
        """Yield each D that fits the board, from the largest down, with its fastest P.

        If none fits, raise the error of the nearest miss.
        """
        found, refusals = False, []
        for dim in [options.dim] if options.dim else reversed(self._dims):
            rated = []
            for points in options.point_choices():
                sized = replace(options, dim=dim, points=points)
                try:
                    rated.append(_Size(sized, rate(self._geometry(sized))))
                except ThermoHDError as error:
                    refusals.append(error)
            if rated:
                found = True
                yield max(rated, key=lambda size: size.rate)
        if not found:
            misses = [error for error in refusals if isinstance(error, RuledOut)]
            raise min(misses, key=lambda miss: miss.load, default=refusals[-1])

    def _default_dim(self, options: Options) -> int:
        """Return the D for no board, which is usually 1024.

        It is up to 4096 if there are four samples a dimension and the smallest board holds the
        classes.
        """
        if not options.projects and isinstance(options.method, Centroid):
            return _PAPERS_DIM
        bits_per_dim = self.classes * options.bits.bit_length()
        max_dim = min(self.samples // 4, _DEFAULT_MEMORY_BITS // bits_per_dim)
        return next((dim for dim in (MAX_DEFAULT_DIM, 2048) if dim <= max_dim), 1024)
