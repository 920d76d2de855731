"""The sequencing and the sums of the encoders that store a sample and read it again and again."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

from amaranth import Const, Module, Mux, ResetInserter, Shape, Signal, Value
from amaranth.lib import wiring

from thermohd.constraints.families import Family
from thermohd.rtl.lib.pipeline import Pipeline, counter
from thermohd.rtl.lib.skid import SkidBuffer
from thermohd.rtl.vendor.ram_cost import RamCost

from .base import EncoderBlock, EncoderCircuit
from .sample_buffer import SampleBuffer

#: The most dimensions that an encoder works on at once.
_MOST_LANES = 256


class BufferedCircuit(EncoderCircuit):
    """An encoder that makes `folding.steps` x P dimensions from every `reads` reads of a sample.

    A subclass gives two pipelines. `schedule` works out the addresses and the coefficients of each
    read. It runs ahead and waits at the sample buffer, so that one sample follows another with no
    gap. `combine` turns the values that were read into terms, which this class sums.
    """

    @classmethod
    def input_widths(cls, encoder: Any, most: int) -> list[int]:
        """Return the numbers of bytes in an input beat that the planner tries, up to `most`.

        An input that is wider than one read would only wait.
        """
        return [1]

    @classmethod
    def widths(cls, encoder: Any, most_input_lanes: int) -> Iterator[tuple[int, int]]:
        for input_lanes in cls.input_widths(encoder, most_input_lanes):
            for steps in range(1, min(encoder.steps, _MOST_LANES // encoder.points) + 1):
                yield input_lanes, steps

    @property
    def banks(self) -> int:
        """The number of words in one read."""
        return 1

    @property
    def word(self) -> int:
        """The number of features in a word of a bank."""
        return 1

    @property
    def depth(self) -> int:
        """The number of addresses in a bank that may be read."""
        return math.ceil(int(self.encoder.features) / (self.banks * self.word))

    @property
    def copies(self) -> int:
        """The number of copies of the sample. One serves all steps that read the same addresses."""
        return 1

    @property
    def reads(self) -> int:
        return math.ceil(int(self.encoder.features) / self.banks)

    @property
    def sum_shape(self) -> Shape:
        """The shape of the accumulator of one dimension."""
        return self.shape

    @property
    @abstractmethod
    def combine_stages(self) -> int:
        """The number of stages that `combine` adds."""

    @property
    def latency(self) -> int:
        return self.design.input_beats + self.reads + self.combine_stages + (self.reads > 1)

    def rams(self) -> list[RamCost]:
        words, style = math.ceil(self.encoder.features / self.word), self.design.folding.bank_style
        width = self.word * self.encoder.feature_bits
        # Synthesis removes the flip-flops of any address that is never written.
        depth = math.ceil(words / self.banks) if style == "logic" else self.depth
        count = min(self.banks, words) * self.copies
        return [RamCost(count, 2 * depth, width, style, self.copies)]

    def logic(self, family: Family) -> dict[str, float]:
        return {"sums": (self.reads > 1) * self.design.encoder_lanes * self.sum_shape.width}

    @abstractmethod
    def schedule(
        self, pipe: Pipeline, ports: EncoderBlock, read: Value
    ) -> tuple[list[Value], list[Value]]:
        """Return each bank's address, and the coefficients, for read number `read` of these steps.

        The tag `end` marks the final read of the steps at work, and `last` that of the sample.
        """

    @abstractmethod
    def combine(
        self, pipe: Pipeline, ports: EncoderBlock, values: list[Value], coefficients: list[Value]
    ) -> list[Value]:
        """Return what one read adds to each dimension, from its `values` and `coefficients`."""

    def restart(self, ports: EncoderBlock) -> Value:
        """Return what starts the schedule afresh, because what it has worked out is stale."""
        return Value.cast(ports.restart)

    def finish(self, total: Value) -> Value:
        """Return a dimension as it goes on `o`, from its sum. This must be only wiring."""
        return total

    def step_numbers(self, pipe: Pipeline) -> list[Value]:
        """Add the first stage of a schedule, and return the numbers of the steps at work."""
        steps = self.design.folding.steps
        first = stride_counter(
            pipe, self.design.encoder_beats, steps, pipe.tags["end"], "first_step"
        )
        return list(pipe.stage((first + lane for lane in range(steps)), "step"))

    def elaborate(self, ports: EncoderBlock) -> Module:
        m, design = Module(), self.design
        m.submodules.buffer = buffer = SampleBuffer(
            design, banks=self.banks, depth=self.depth, copies=self.copies, word=self.word
        )
        wiring.connect(m, wiring.flipped(ports.i), buffer.i)

        # A schedule that is held in reset still advances, so that its tables can be read back.
        ahead, step = Module(), Signal(init=1, name="schedule_advance")
        m.submodules.schedule = ResetInserter(self.restart(ports))(ahead)
        read, end = counter(ahead, self.reads, step, name="read")
        _, final = counter(ahead, design.encoder_beats, step & end, name="beat")
        plan = Pipeline(ahead, step, Value.cast(1), end=end, last=end & final)
        addresses, coefficients = self.schedule(plan, ports, read)

        m.submodules.skid = skid = SkidBuffer(ports.o.signature)
        wiring.connect(m, skid.o, wiring.flipped(ports.o))
        advance, fetch = skid.i.ready, Signal(name="fetch")
        # `step` enables hundreds of registers, so it is worked out a cycle ahead.
        will_fetch = plan.will_be_valid & buffer.will_be_full & skid.will_be_ready
        ahead.d.sync += [fetch.eq(will_fetch), step.eq(will_fetch | ~plan.will_be_valid)]
        m.d.comb += [
            buffer.pause.eq(ports.pause),
            buffer.read.eq(advance),
            buffer.release.eq(fetch & plan.tags["last"]),
            *(port.eq(a) for port, a in zip(buffer.address, addresses, strict=True)),
        ]
        pipe = Pipeline(m, advance, fetch, **plan.tags)
        sums = self.combine(pipe, ports, list(buffer.values), pipe.stage(coefficients, "fetched"))
        if self.reads > 1:
            sums = accumulate(pipe, sums, self.sum_shape, pipe.tags["end"], only_totals=True)
        pipe.emit(skid.i, (self.finish(total | Const(0, self.sum_shape)) for total in sums))
        return m


def stride_counter(pipe: Pipeline, count: int, stride: int, move: Value, name: str) -> Signal:
    """Return a count that goes 0, `stride` and so on, for `count` moves in each sample.

    It belongs to the first stage of a schedule, and goes up when `move` is high.
    """
    number = Signal(range(count * stride + 1), name=name)
    with pipe.m.If(pipe.advance & move):
        pipe.m.d.sync += number.eq(Mux(pipe.tags["last"], 0, number + stride))
    return number


def accumulate(
    pipe: Pipeline, terms: list[Value], shape: Shape, end: Value, *, only_totals: bool = False
) -> list[Value]:
    """Add a stage of running sums, which start again after `end`.

    With `only_totals`, the stage is valid only when a sum is complete.
    """
    # The reads of one step arrive without a gap, so any gap can start the sums afresh.
    finished = ~pipe.valid | end
    if only_totals:
        pipe.valid &= end
    (fresh,) = pipe.stage([finished], "fresh")
    sums = [Signal(shape, name=f"sum{n}", reset_less=True) for n in range(len(terms))]
    with pipe.m.If(pipe.advance):
        pipe.m.d.sync += [s.eq(Mux(fresh, t, s + t)) for s, t in zip(sums, terms, strict=True)]
    return sums
