"""The Hadamard encoder with the addresses of a neighbourhood."""

from amaranth import Cat, Const, Mux, Signal, Value

from thermohd.golden.encoders.hadamard import SIGN_BIT
from thermohd.golden.encoders.local import LocalProjection
from thermohd.golden.prng import field
from thermohd.rtl.lib.pipeline import Pipeline, lookup, wire

from . import prng
from .base import EncoderBlock
from .hadamard import HadamardCircuit


class LocalCircuit(HadamardCircuit):
    """`LocalProjection` in hardware."""

    encoder: LocalProjection

    def schedule(
        self, pipe: Pipeline, ports: EncoderBlock, read: Value
    ) -> tuple[list[Value], list[Value]]:
        m, local, steps = pipe.m, self.encoder, self.design.folding.steps
        corners, move = local.corners, steps * local.hop % local.corners
        # A corner is kept less `bias`, so that its sign says whether the next move wraps.
        bias, width = corners - move, (local.features + local.points).bit_length()
        for lane in range(steps):
            first = lane * local.hop % corners - bias
            corner = Signal(range(-corners, corners), init=first, name=f"corner{lane}")
            with m.If(pipe.advance):
                moved = corner + Mux(corner[-1], move, move - corners)
                m.d.sync += corner.eq(Mux(pipe.tags["last"], corner.init, moved))
            pipe.tags[f"corner{lane}"] = corner
        words = prng.generate(pipe, ports.key, [(Const(0), n) for n in self.step_numbers(pipe)])

        offsets, signs, row_bits = [], [], local.height.bit_length() - 1
        for word in words:
            for bank in range(local.points):
                bits = wire(m, field(word, bank), "field")
                # The offsets round up to the next feature that lies in this bank.
                ahead = [
                    bias + row * local.width + local.points - 1 - bank
                    for row in range(local.height)
                ]
                offsets.append(lookup(ahead, bits[:row_bits], width))
                signs.append(bits[SIGN_BIT])
        pipe.tags["signs"] = Cat(signs)
        offsets = pipe.stage(offsets, "offset")
        firsts = [pipe.tags.pop(f"corner{lane}") for lane in range(steps)]
        addresses = (
            (firsts[n // local.points] + offset)[self._levels : width]
            for n, offset in enumerate(offsets)
        )
        return pipe.stage(addresses, "address"), [pipe.tags.pop("signs")]
