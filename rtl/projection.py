"""What both projection encoders share: sequencing, the generator and the accumulators."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from amaranth import Cat, Const, Module, Mux, ResetInserter, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.generator import ROUND_CONSTANTS, feistel
from thermohd.golden.projection import INPUT_BITS, PHASE_BITS, Projection

from .folding import Design
from .pipeline import Pipeline, counter, framed, named
from .samples import SampleBuffer
from .skid import SkidBuffer

_ROUNDS_A_STAGE = 3


def sum_bits(projection: Projection) -> int:
    """Width of the sums. A phase wraps at a full turn, so `rff` never needs the bits above it."""
    if projection.activation == "rff":
        return projection.shift + PHASE_BITS
    return projection.value_bits


def generate(pipe: Pipeline, key: Value, counters: Sequence[tuple[Value, Value]]) -> list[Value]:
    """The generator's word for each (high, low) pair of counters, three stages on."""
    pairs = [(key[16:] ^ high, key[:16] ^ low) for high, low in counters]
    for done, constant in enumerate(ROUND_CONSTANTS, 1):
        pairs = [(named(pipe.m, high, f"half{done}"), low) for high, low in pairs]
        pairs = [feistel(high, low, Const(constant, 16)) for high, low in pairs]
        if done % _ROUNDS_A_STAGE == 0:
            words = pipe.stage((Cat(low, high) for high, low in pairs), f"round{done}_")
            pairs = [(word[16:], word[:16]) for word in words]
    return words


class ProjectionEncoder(wiring.Component, ABC):
    """Samples in, projections out: `folding.steps` x P dimensions every `reads` cycles.

    A schedule of addresses and coefficients runs ahead and waits at the sample buffer, so that
    one sample follows another with no gap. For `rff` the output is the phase before its offset.

    i, o: framed streams. Lanes past the last feature are ignored, those past D are unspecified.
    pause: refuse input in the next cycle.
    key: the generator's key. Raise `restart` in the cycle in which it changes.
    """

    #: Whether one copy of the sample, in a single bank, serves all the steps at work.
    broadcast: ClassVar[bool]

    def __init__(self, design: Design) -> None:
        self.design = design
        projection = design.geometry.encoder
        self.sum_bits = sum_bits(projection)
        self._dropped = projection.shift if projection.activation == "rff" else 0
        super().__init__(
            {
                "i": In(framed(signed(INPUT_BITS), design.folding.input_lanes)),
                "o": Out(framed(signed(self.sum_bits - self._dropped), design.encoder_lanes)),
                "pause": In(1),
                "key": In(32),
                "restart": In(1),
            }
        )

    @classmethod
    @abstractmethod
    def combine_stages(cls, projection: Projection) -> int:
        """Stages that `combine` adds."""

    @classmethod
    def latency(cls, projection: Projection) -> int:
        """Cycles from a step's last read to its beat on `o`."""
        return 1 + cls.combine_stages(projection) + (projection.reads > 1)

    @abstractmethod
    def schedule(self, m: Module, pipe: Pipeline, read: Value) -> tuple[list[Value], Value]:
        """Each bank's address and the coefficients, for read number `read` of the current steps.

        The tags `end` and `last` mark the final read of the steps and of the sample.
        """

    @abstractmethod
    def combine(self, pipe: Pipeline, values: list[Value], coefficients: Value) -> list[Value]:
        """One read's contribution to each dimension."""

    def wrap(self, value: Value) -> Value:
        """`value` without the bits that cannot reach the output."""
        return value[: self.sum_bits].as_signed()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, projection = self.design, self.design.geometry.encoder
        banks, copies = (1, 1) if self.broadcast else (projection.points, design.folding.steps)
        m.submodules.buffer = buffer = SampleBuffer(design, banks=banks, copies=copies)
        wiring.connect(m, wiring.flipped(self.i), buffer.i)

        ahead, step = Module(), Signal()
        m.submodules.schedule = ResetInserter(self.restart)(ahead)
        read, end = counter(ahead, projection.reads, step, name="read")
        _, final = counter(ahead, design.encoder_beats, step & end, name="beat")
        plan = Pipeline(ahead, step, Value.cast(1), end=end, last=end & final)
        addresses, coefficients = self.schedule(ahead, plan, read)

        m.submodules.skid = skid = SkidBuffer(self.o.signature)
        wiring.connect(m, skid.o, wiring.flipped(self.o))
        advance, fetch = skid.i.ready, Signal()
        # `step` enables hundreds of registers, so it is worked out a cycle ahead.
        will_fetch = plan.will_be_valid & buffer.will_be_full & skid.will_be_ready
        ahead.d.sync += [fetch.eq(will_fetch), step.eq(will_fetch | ~plan.will_be_valid)]
        m.d.comb += [
            buffer.pause.eq(self.pause),
            buffer.read.eq(advance),
            buffer.release.eq(fetch & plan.tags["last"]),
            *(port.eq(a) for port, a in zip(buffer.address, addresses, strict=True)),
        ]
        pipe = Pipeline(m, advance, fetch, **plan.tags)
        (coefficients,) = pipe.stage([coefficients], "fetched")
        terms = self.combine(pipe, list(buffer.values), coefficients)
        sums = self._accumulate(m, pipe, terms) if projection.reads > 1 else terms
        sums = [total | Const(0, signed(self.sum_bits)) for total in sums]
        pipe.emit(skid.i, (total[self._dropped :] for total in sums))
        return m

    def _accumulate(self, m: Module, pipe: Pipeline, terms: list[Value]) -> list[Value]:
        # The reads of one step arrive without a gap, so any gap can start the sums afresh.
        finished = ~pipe.valid | pipe.tags["end"]
        pipe.valid &= pipe.tags["end"]
        (fresh,) = pipe.stage([finished], "fresh")
        sums = [
            Signal(signed(self.sum_bits), name=f"sum{n}", reset_less=True)
            for n in range(len(terms))
        ]
        with m.If(pipe.advance):
            m.d.sync += [s.eq(Mux(fresh, t, s + t)) for s, t in zip(sums, terms, strict=True)]
        return sums
