"""The dense projection whose weights come from memory."""

from amaranth import Const, Mux, Value

from thermohd.constraints.families import Family
from thermohd.golden.encoders.projection import PHASE_BITS
from thermohd.golden.encoders.stored import StoredProjection
from thermohd.rtl.lib.pipeline import Pipeline

from .base import EncoderBlock
from .buffered import stride_counter
from .projection import DenseCircuit


class StoredCircuit(DenseCircuit):
    """`StoredProjection` in hardware. For `rff`, the stored phase joins a step's last product."""

    encoder: StoredProjection

    @property
    def weight_bits(self) -> int:
        return self.encoder.weight_bits

    @property
    def combine_stages(self) -> int:
        return 1 + self.multiply_stages + 2 * self.fourier

    def logic(self, family: Family) -> dict[str, float]:
        lane = self.weight_bits + self.fourier * 2 * (self.sum_shape.width + PHASE_BITS)
        return super().logic(family) | {"stored": 100 + self.design.encoder_lanes * lane}

    def schedule(
        self, pipe: Pipeline, ports: EncoderBlock, read: Value
    ) -> tuple[list[Value], list[Value]]:
        # The tables are read after the sample, or the schedule would run ahead into stale words.
        beats = self.design.encoder_beats
        row = stride_counter(pipe, beats * self.reads, 1, Const(1), "weight_row")
        beat = stride_counter(pipe, beats, 1, pipe.tags["end"], "phase_row")
        read, *rows = pipe.stage({"feature": read, "weight_row": row, "phase_row": beat}, "address")
        return [read], rows

    def combine(
        self, pipe: Pipeline, ports: EncoderBlock, values: list[Value], coefficients: list[Value]
    ) -> list[Value]:
        def fetch(name: str, row: Value, width: int) -> list[Value]:
            found = ports.read(pipe, name, row)
            return [found.word_select(n, width) for n in range(self.design.encoder_lanes)]

        row, pipe.tags["beat"] = coefficients
        weights = [weight.as_signed() for weight in fetch("weights", row, self.weight_bits)]
        (feature,) = pipe.stage(values, "weight")
        terms = self.multiply(pipe, feature, weights)
        beat = pipe.tags.pop("beat")
        if not self.fourier:
            return terms
        phases, terms = fetch("phases", beat, PHASE_BITS), pipe.stage(terms, "phase")
        offsets = (Mux(pipe.tags["end"], p, 0).shift_left(self.encoder.shift) for p in phases)
        summed = (self.wrap(term + offset) for term, offset in zip(terms, offsets, strict=True))
        return pipe.stage(summed, "offset")
