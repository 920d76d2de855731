"""The values of D and P that are worth trying, on some hardware or on none."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model.model import Geometry
from thermohd.golden.train.configure import encoder_of
from thermohd.golden.train.options import Options

#: Samples a second for a geometry on some hardware. Raises ThermoHDError if it does not fit.
Rate = Callable[[Geometry], float]

_DIMS = (*(quarters << n for n in range(4, 12) for quarters in (4, 5, 6, 7)), 16_384)
#: More is tried only for a minimum rate, and with two samples a dimension.
_USUAL_MOST = 8192
_PAPERS_DIM = 1000
_FINE_DIM = 32
#: With no board, D is at most this.
MOST_DEFAULT_DIM = 4096


class RuledOut(ThermoHDError):
    """A model that could be trained is too large or too slow for the hardware."""

    @property
    def load(self) -> float:
        """The share of the hardware that the model would take, where it is too large."""
        return 0.0

    @property
    def is_too_large(self) -> bool:
        return self.load > 1

    def at_this_dim(self) -> str:
        """The message, without any advice to use fewer dimensions."""
        return str(self)


@dataclass(frozen=True)
class _Size:
    options: Options
    rate: float

    @property
    def dim(self) -> int:
        assert self.options.dim
        return self.options.dim


@dataclass(frozen=True, kw_only=True)
class Sizes:
    """For a number of `samples` of one `shape`."""

    shape: tuple[int, ...]
    samples: int
    classes: int
    rate: Rate | None
    min_rate: float | None

    def of(self, options: Options) -> Iterator[Options]:
        """From the largest down, each faster than the one before."""
        if self.rate is None:
            dim = options.dim or self._default_dim(options)
            options = replace(options, dim=dim, points=options.point_choices()[0])
            encoder_of(options, self.shape)
            yield options
            return
        last, fastest = None, 0.0
        for size in self._fitting(options, self.rate):
            fastest = max(fastest, size.rate)
            further = last is None or (size.dim <= 0.75 * last.dim and size.rate > last.rate)
            if further and size.rate >= (self.min_rate or 0):
                widen = last is None and self.min_rate and not options.dim
                last = self._widened(size, self.rate) if widen else size
                yield last.options
        if last is None:
            raise RuledOut(
                f"the model is too slow for a minimum rate of {self.min_rate:,.0f} samples/s: on "
                f"this board the fastest makes {math.floor(fastest):,}. Lower --min-rate to that"
            )

    def refusal(self, options: Options) -> ThermoHDError | None:
        """Why `options` have no size on this hardware, or None if they have one."""
        try:
            next(self.of(options))
        except ThermoHDError as error:
            return error
        return None

    def preferred_first(self, candidates: Iterable[Options]) -> list[Options]:
        """The fastest first on a board with no minimum rate, and otherwise the largest first."""
        by_size = sorted(candidates, key=lambda options: -(options.dim or 0))
        if (rate := self.rate) is None or self.min_rate:
            return by_size
        return sorted(by_size, key=lambda options: -rate(self._geometry(options)))

    def _geometry(self, options: Options) -> Geometry:
        return Geometry(encoder_of(options, self.shape), self.classes, options.bits)

    @property
    def _dims(self) -> list[int]:
        most = max(_USUAL_MOST, self.samples // 2 if self.min_rate else 0)
        return [dim for dim in _DIMS if dim <= most]

    def _widened(self, size: _Size, rate: Rate) -> _Size:
        """The largest that reaches the minimum rate, short of the next dim of the ladder."""
        beyond = next((dim for dim in self._dims if dim > size.dim), size.dim)
        step = max(_FINE_DIM, (beyond - size.dim) // 8)
        for dim in range(beyond - step, size.dim, -step):
            with suppress(ThermoHDError):
                (wider,) = self._fitting(replace(size.options, dim=dim), rate)
                if wider.rate >= (self.min_rate or 0):
                    return wider
        return size

    def _fitting(self, options: Options, rate: Rate) -> Iterator[_Size]:
        """For each dim that fits, from the largest down, its fastest choice of points.

        If none fits, the error is that of the nearest miss.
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
        """1024; up to 4096 given the data for it, while the classes fit the smallest board."""
        if not options.projects and options.training == "centroid":
            return _PAPERS_DIM
        most = min(self.samples // 4, 81_920 // (self.classes * options.bits.bit_length()))
        return next((dim for dim in (MOST_DEFAULT_DIM, 2048) if dim <= most), 1024)
