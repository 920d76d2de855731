"""The learnt projection: stored addresses, small stored weights, and a tree of adders."""

from typing import Any

from amaranth import Cat, Const, EnableInserter, Module, Mux, Shape, Value, signed

from thermohd.constraints.families import Family
from thermohd.golden.encoders.learnt import LearntProjection
from thermohd.rtl.lib import compressor
from thermohd.rtl.lib.pipeline import Pipeline, numbered, wire
from thermohd.rtl.spec.encoder_tables import step_reads
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.table_ram import delay_row

from .base import EncoderBlock
from .buffered import BufferedCircuit, stride_counter
from .cosine import LearntCosine


class LearntCircuit(BufferedCircuit):
    """`LearntProjection` in hardware. Each step at work has its own copy of the sample.

    If a step has several cycles, the model's banks share fewer RAMs: each cycle reads the next
    `banks` of them. A product needs no multiplier. It is the feature, inverted if the weight is
    negative, once for each set bit of the weight's magnitude.
    """

    encoder: LearntProjection

    @classmethod
    def input_widths(cls, encoder: Any, most: int) -> list[int]:
        word_bytes = encoder.word // encoder.features_per_byte
        widths = (word_bytes << n for n in range(encoder.banks.bit_length()))
        return [width for width in widths if width <= max(most, word_bytes)]

    @property
    def reads(self) -> int:
        return step_reads(self.design)

    @property
    def banks(self) -> int:
        return self.encoder.banks // self.reads

    @property
    def depth(self) -> int:
        return self.encoder.depth * self.reads

    @property
    def word(self) -> int:
        return self.encoder.word

    @property
    def copies(self) -> int:
        return self.design.folding.steps

    @property
    def shape(self) -> Shape:
        return signed(self.encoder.phase_bits)

    @property
    def sum_shape(self) -> Shape:
        return signed(self.encoder.turn_bits)

    def finish(self, total: Value) -> Value:
        return total[self.encoder.turn_bits - self.encoder.phase_bits :]

    def activation(self, image: MemoryImage) -> LearntCosine:
        return LearntCosine(image, self.encoder.phase_bits)

    @property
    def activation_latency(self) -> int:
        return LearntCosine.latency(self.design)

    @property
    def _heights(self) -> tuple[int, ...]:
        """The number of bits of each binary weight that one read adds to a dimension."""
        feature_bits, magnitude_bits = self.encoder.feature_bits, self.encoder.weight_bits - 1
        shifts = [a + b for a in range(feature_bits) for b in range(magnitude_bits)]
        return tuple(self.banks * self.word * shifts.count(n) for n in range(max(shifts) + 1))

    @property
    def combine_stages(self) -> int:
        adding = compressor.latency(self._heights, self.encoder.turn_bits)
        return 1 + self.design.folding.ram_registers + adding

    @property
    def meets_top_clock(self) -> bool:
        return True

    def logic(self, family: Family) -> dict[str, float]:
        design, width, features = self.design, self.encoder.turn_bits, self.banks * self.word
        tree = sum(self._heights[:width]) + compressor.luts(self._heights, width)
        delay = design.folding.ram_registers
        registers = (1 + delay) * self.copies * features * self.encoder.feature_bits
        registers += delay * design.encoder_lanes * features * self.encoder.weight_bits
        return super().logic(family) | {
            "tree": design.encoder_lanes * tree,
            "operands": registers,
            "learnt": 60 + design.folding.lanes * 20,
        }

    def restart(self, ports: EncoderBlock) -> Value:
        # The schedule runs ahead, so it holds addresses from before the table was last seized.
        return Value.cast(ports.weights.seized)

    def schedule(
        self, pipe: Pipeline, ports: EncoderBlock, read: Value
    ) -> tuple[list[Value], list[Value]]:
        rows = self.design.encoder_beats * self.reads
        row = stride_counter(pipe, rows, 1, Const(1), "weight_row")
        bits = (self.encoder.depth - 1).bit_length()
        stored = ports.read(pipe, "addresses", row) if bits else Const(0, 0)
        row, read = pipe.stage({"row": row, "read": read[: self.reads.bit_length() - 1]}, "lookup")
        waiting = {"row": row, "read": read}
        if bits:
            stored, row, read = delay_row(
                pipe, self.design, ports.addresses, "address", stored, waiting
            )
        else:
            row, read = pipe.delay(waiting, "address", stages=self.design.folding.ram_registers)
        count = self.copies * self.banks
        return [Cat(read, stored[n * bits : (n + 1) * bits]) for n in range(count)], [row]

    def combine(
        self, pipe: Pipeline, ports: EncoderBlock, values: list[Value], coefficients: list[Value]
    ) -> list[Value]:
        # The weights are read after the sample, or the schedule would run ahead into stale ones.
        weights = ports.read(pipe, "weights", coefficients[0])
        waiting = numbered("word", pipe.stage(values, "word"))
        weights, *words = delay_row(pipe, self.design, ports.weights, "operand", weights, waiting)
        tree = Module()
        pipe.m.submodules.tree = EnableInserter(pipe.advance)(tree)
        width = self.encoder.turn_bits
        sums = compressor.sums(tree, self._products(tree, Cat(words), weights), width)
        for n in range(compressor.latency(self._heights, width)):
            pipe.stage(name=f"adding{n}")
        return [total.as_signed() for total in sums]

    def _products(self, m: Module, features: Value, weights: Value) -> list[list[Value]]:
        """Return the planes of the products, by binary weight, with a bit for each dimension."""
        encoder, count = self.encoder, self.banks * self.word
        weight_bits, feature_bits = encoder.weight_bits, encoder.feature_bits
        features, all_ones = wire(m, features, "features"), (1 << encoder.points) - 1
        columns: list[list[Value]] = [[] for _ in self._heights]
        for n in range(count):
            *magnitude, negative = (
                wire(m, weights[n * weight_bits + k :: count * weight_bits], f"weight{n}_bit{k}")
                for k in range(weight_bits)
            )
            for place in range(feature_bits):
                of_steps = features[n * feature_bits + place :: count * feature_bits]
                # Inverting the sign bit gives offset binary.
                of_steps = ~of_steps if place == feature_bits - 1 else of_steps
                plane = Cat(Mux(bit, all_ones, 0) for bit in of_steps) ^ negative
                for shift, selected in enumerate(magnitude):
                    columns[place + shift].append(plane & selected)
        return columns
