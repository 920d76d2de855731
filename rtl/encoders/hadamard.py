"""The Hadamard encoder: banked reads, sign flips and a butterfly."""

from typing import Any

from amaranth import Cat, Const, Mux, Signal, Value

from thermohd.constraints.families import Family
from thermohd.golden.encoders.hadamard import SIGN_BIT, HadamardProjection
from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.golden.prng import field
from thermohd.rtl.lib.butterfly import butterfly, flipped
from thermohd.rtl.lib.pipeline import Pipeline, wire

from . import prng
from .base import EncoderBlock
from .projection import ProjectionCircuit


class HadamardCircuit(ProjectionCircuit):
    """`HadamardProjection` in hardware. Each step at work has its own copy of the banks."""

    encoder: HadamardProjection

    @classmethod
    def input_widths(cls, encoder: Any, most: int) -> list[int]:
        return [min(encoder.points // encoder.features_per_byte, most)]

    @property
    def banks(self) -> int:
        return self.encoder.points

    @property
    def copies(self) -> int:
        return self.design.folding.steps

    @property
    def _levels(self) -> int:
        """The number of levels in the butterfly."""
        return self.encoder.points.bit_length() - 1

    @property
    def combine_stages(self) -> int:
        return 2 + self._levels

    @property
    def meets_top_clock(self) -> bool:
        return self.fourier

    def logic(self, family: Family) -> dict[str, float]:
        lanes, levels = self.design.encoder_lanes, self._levels
        adder = min(self.sum_shape.width, 10 + levels / 2)
        return super().logic(family) | {
            "generator": prng.LUTS * self.design.folding.steps,
            "address": lanes * 4 * (self.encoder.depth - 1).bit_length(),
            "butterfly": lanes * (2 * INPUT_BITS + 1.5 * levels * adder),
        }

    def schedule(
        self, pipe: Pipeline, ports: EncoderBlock, read: Value
    ) -> tuple[list[Value], list[Value]]:
        m, projection = pipe.m, self.encoder
        depth, address_bits = projection.depth, (projection.depth - 1).bit_length()
        positions = [self._position(pipe, lane) for lane in range(self.design.folding.steps)]
        pipe.tags |= {f"place{lane}": place for lane, (_, place) in enumerate(positions)}
        words = prng.generate(pipe, ports.key, [(Const(0), sweep) for sweep, _ in positions])

        starts, signs = [], []
        for lane, word in enumerate(words):
            place = pipe.tags.pop(f"place{lane}")
            for bank in range(projection.points):
                bits = wire(m, field(word, bank), f"field{lane}_{bank}")
                signs.append((bits if projection.reads == 1 else field(ports.key, bank))[SIGN_BIT])
                starts.append((place + bits[: projection.offset_bits])[: address_bits + 1])
        pipe.tags["signs"] = Cat(signs)
        starts = pipe.stage(starts, "unwrapped")
        over = (wire(m, start - depth, "over") for start in starts)
        wrapped = (
            Mux(o[-1], s, o)[: max(address_bits, 1)] for s, o in zip(starts, over, strict=True)
        )
        return pipe.stage(wrapped, "address"), [pipe.tags.pop("signs")]

    def _position(self, pipe: Pipeline, lane: int) -> tuple[Value, Value]:
        """Return the sweep of the read that step `lane` is making, and its place in that sweep."""
        m, depth, reads, steps = pipe.m, self.encoder.depth, self.reads, self.design.folding.steps
        first_sweep, first_place = divmod(lane * reads, depth)
        sweeps = self.design.encoder_beats * steps * reads // depth + 1
        sweep = Signal(range(sweeps + 1), init=first_sweep, name=f"sweep{lane}")
        place = Signal(range(max(depth, 2)), init=first_place, name=f"place{lane}")

        # Within a step the count goes up by one; after it, past the other lanes' steps as well.
        jump = (steps - 1) * reads + 1
        strides = {jump, 1} if reads > 1 else {jump}
        # Each stride has a copy of `place`, offset so that its sign says whether the sweep ends.
        overshoots = {
            n: Signal(range(-depth, depth), init=first_place + n % depth - depth, name=f"over{n}")
            for n in sorted(strides)
        }
        moves = {
            n: (
                Mux(over[-1], n % depth, n % depth - depth),
                Mux(over[-1], n // depth, n // depth + 1),
            )
            for n, over in overshoots.items()
        }
        move, swept = (
            Mux(pipe.tags["end"], after, within)
            for after, within in zip(moves[jump], moves[min(strides)], strict=True)
        )
        places = [place, *overshoots.values()]
        with m.If(pipe.advance & pipe.tags["last"]):
            m.d.sync += [state.eq(state.init) for state in (sweep, *places)]
        with m.Elif(pipe.advance):
            m.d.sync += [sweep.eq(sweep + swept), *(p.eq(p + move) for p in places)]
        return sweep, place

    def combine(
        self, pipe: Pipeline, ports: EncoderBlock, values: list[Value], coefficients: list[Value]
    ) -> list[Value]:
        values = [value.shift_left(self.encoder.padding_bits) for value in values]
        values = flipped(pipe, values, coefficients[0], self.wrap)
        return butterfly(pipe, values, self.encoder.points, self.wrap)
