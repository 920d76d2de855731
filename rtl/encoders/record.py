"""The record encoder: regenerated IDs, level comparisons and counters."""

from typing import Any

from amaranth import Cat, Const, Mux, Value

from thermohd.constraints.families import Family
from thermohd.golden.encoders.record import Record
from thermohd.golden.prng import field
from thermohd.rtl.lib.pipeline import Pipeline, numbered, wire

from . import bipolar, prng
from .base import EncoderBlock
from .buffered import BufferedCircuit, stride_counter


class BindingCircuit(BufferedCircuit):
    """Counts, for each read, the channels whose ID vector and level vector agree.

    The IDs come from the generator. A level vector's bit is one comparison of the level with the
    dimension's switch. The switches take a few bits for each dimension, and are in a table.
    """

    encoder: Record

    @classmethod
    def input_widths(cls, encoder: Any, most: int) -> list[int]:
        return [min(encoder.banks, most)]

    @property
    def banks(self) -> int:
        return self.encoder.banks

    @property
    def binding_stages(self) -> int:
        """The number of stages that `agreements` adds."""
        return 3 + bipolar.count_stages(self.banks)

    def logic(self, family: Family) -> dict[str, float]:
        lanes = self.design.encoder_lanes
        return super().logic(family) | {
            "generator": prng.LUTS * self.design.folding.steps,
            "binding": lanes
            * (self.banks * (self.encoder.level_bits + 1) + self.encoder.level_bits),
            "counting": lanes * (self.banks + 2 * self.shape.width),
        }

    def schedule_ids(
        self, pipe: Pipeline, key: Value, read: Value, channel_read: Value
    ) -> tuple[list[Value], list[Value]]:
        """Do the work of `schedule`. `channel_read` counts the reads within one set of channels."""
        beat = stride_counter(pipe, self.design.encoder_beats, 1, pipe.tags["end"], "switch_row")
        pipe.tags |= {"read": read, "channel": channel_read, "beat": beat}
        numbers = self.step_numbers(pipe)
        channel = pipe.tags.pop("channel")
        words = prng.generate(pipe, key, [(step, channel) for step in numbers])
        return [pipe.tags.pop("read")] * self.banks, [pipe.tags.pop("beat"), *words]

    def agreements(
        self, pipe: Pipeline, ports: EncoderBlock, values: list[Value], coefficients: list[Value]
    ) -> list[Value]:
        """Return for each dimension how many of this read's channels give +1."""
        m, points, width = pipe.m, self.encoder.points, self.encoder.level_bits
        beat, *words = coefficients
        switches = ports.read(pipe, "switches", beat)
        pipe.tags |= {f"word{n}": word for n, word in enumerate(words)}
        # An input above the top level exceeds the same switches as the top level does.
        levels = pipe.stage(
            (Mux(x[-1], 0, x[:width] | x[width:-1].any().replicate(width)) for x in values), "level"
        )
        words = [pipe.tags.pop(f"word{n}") for n in range(len(words))]
        ids = (
            wire(m, field(word, bank), "field")[:points]
            for word in words
            for bank in range(self.banks)
        )
        pipe.tags["switches"] = switches
        staged = pipe.stage(numbered("level", levels) | numbered("id", ids), "bind")
        levels, signs = staged[: self.banks], staged[self.banks :]
        switches = pipe.tags.pop("switches")

        # The last read may have fewer channels than there are banks.
        used = (self.encoder.channels - 1) % self.banks + 1
        agreeing = []
        for lane in range(self.design.encoder_lanes):
            step, point = divmod(lane, points)
            switch = switches.word_select(lane, width)
            bits = Cat(
                _above(level, switch) ^ signs[step * self.banks + bank][point]
                for bank, level in enumerate(levels)
            )
            agreeing.append(Cat(bits[:used], Mux(pipe.tags["end"], 0, bits[used:]))[: self.banks])
        return bipolar.count(pipe, pipe.stage(agreeing, "agree"))


def _above(value: Value, limit: Value) -> Value:
    """Return `value > limit` in LUTs. For so few bits, that is smaller than a carry chain."""
    above = Const(0, 1)
    for bit, other in zip(value, limit, strict=False):
        above = Mux(bit ^ other, bit, above)
    return above


class RecordCircuit(BindingCircuit, bipolar.CountingCircuit):
    """`Record` in hardware."""

    @property
    def combine_stages(self) -> int:
        return self.binding_stages

    def schedule(
        self, pipe: Pipeline, ports: EncoderBlock, read: Value
    ) -> tuple[list[Value], list[Value]]:
        return self.schedule_ids(pipe, ports.key, read, read)

    def combine(
        self, pipe: Pipeline, ports: EncoderBlock, values: list[Value], coefficients: list[Value]
    ) -> list[Value]:
        return self.agreements(pipe, ports, values, coefficients)
