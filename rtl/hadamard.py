"""The Hadamard encoder: banked reads, sign flips and a butterfly."""

from amaranth import Cat, Const, Module, Mux, Signal, Value

from thermohd.golden.generator import field
from thermohd.golden.hadamard import SIGN_BIT, HadamardProjection
from thermohd.golden.projection import Projection

from .pipeline import Pipeline, named
from .projection import ProjectionEncoder, generate


class HadamardEncoder(ProjectionEncoder):
    """`HadamardProjection` in hardware. Each step at work has its own copy of the banks."""

    broadcast = False

    @classmethod
    def combine_stages(cls, projection: Projection) -> int:
        return 2 + projection.points.bit_length() - 1

    def schedule(self, m: Module, pipe: Pipeline, read: Value) -> tuple[list[Value], Value]:
        projection = self.design.geometry.encoder
        assert isinstance(projection, HadamardProjection)
        depth, address_bits = projection.depth, (projection.depth - 1).bit_length()
        positions = [
            self._position(m, pipe, projection, lane) for lane in range(self.design.folding.steps)
        ]
        pipe.tags |= {f"place{lane}": place for lane, (_, place) in enumerate(positions)}
        words = generate(pipe, self.key, [(Const(0), sweep) for sweep, _ in positions])

        starts, signs = [], []
        for lane, word in enumerate(words):
            place = pipe.tags.pop(f"place{lane}")
            for bank in range(projection.points):
                bits = named(m, field(word, bank), f"field{lane}_{bank}")
                signs.append((bits if projection.reads == 1 else field(self.key, bank))[SIGN_BIT])
                starts.append((place + bits[: projection.offset_bits])[: address_bits + 1])
        pipe.tags["signs"] = Cat(signs)
        starts = pipe.stage(starts, "unwrapped")
        over = (named(m, start - depth, "over") for start in starts)
        wrapped = (
            Mux(o[-1], s, o)[: max(address_bits, 1)] for s, o in zip(starts, over, strict=True)
        )
        return pipe.stage(wrapped, "address"), pipe.tags.pop("signs")

    def _position(
        self, m: Module, pipe: Pipeline, projection: HadamardProjection, lane: int
    ) -> tuple[Value, Value]:
        """The sweep, and the place in it, of the read that step `lane` is making."""
        depth, reads, steps = projection.depth, projection.reads, self.design.folding.steps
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
            m.d.sync += [register.eq(register.init) for register in (sweep, *places)]
        with m.Elif(pipe.advance):
            m.d.sync += [sweep.eq(sweep + swept), *(p.eq(p + move) for p in places)]
        return sweep, place

    def combine(self, pipe: Pipeline, values: list[Value], coefficients: Value) -> list[Value]:
        # -x is ~x + 1. In two stages that costs half of what choosing between x and -x does.
        pipe.tags["signs"] = coefficients
        pairs = zip(values, coefficients, strict=True)
        values = pipe.stage((Mux(s, ~x, x) for x, s in pairs), "inverted")
        pairs = zip(values, pipe.tags.pop("signs"), strict=True)
        values = pipe.stage((self.wrap(x + s) for x, s in pairs), "flipped")
        for level in range(self.design.geometry.encoder.points.bit_length() - 1):
            span = 1 << level
            mixed = (
                values[n ^ span] - x if n & span else x + values[n ^ span]
                for n, x in enumerate(values)
            )
            values = pipe.stage([self.wrap(x) for x in mixed], f"butterfly{level}_")
        return values
