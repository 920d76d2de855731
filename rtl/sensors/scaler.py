"""A stand-alone board's input quantiser: raw readings to int8, channel by channel."""

from itertools import accumulate, pairwise

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.inputs.scaling import GAIN_SHIFT, INPUT_BITS, MANTISSA_BITS, SENSOR_BITS
from thermohd.rtl.lib.pipeline import counter, register, wire
from thermohd.rtl.link.hdlc import CONTENTS
from thermohd.rtl.spec.memory_image import CHANNEL_FIELDS, MemoryImage, tables


class ChannelScaler(wiring.Component):
    """Rows of 16-bit readings in, low byte first; rows of int8 values out.

    A reading less its offset is multiplied by its gain a bit a cycle, and rounded half to even. A
    row comes out `damaged` unless it was intact, had one reading for each channel, and met a model
    that was `loaded` throughout. Readings have to be at least 128 cycles apart.
    """

    def __init__(self, image: MemoryImage) -> None:
        self._image, self._table = image, tables(image.design)["channels"]
        super().__init__(
            {
                "i": In(CONTENTS),
                "o": Out(CONTENTS),
                "channels": In(self._table.port),
                "loaded": In(1),
                "saturated": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, i, o = Module(), self.i, self.o
        ended = o.intact | o.damaged
        channel, final = counter(m, self._table.rows, o.valid, clear=ended, name="channel")
        words = self._image.words["channels"]
        scales = register(m, self._table.read(m, "scales", words, self.channels, channel), "s")
        edges = pairwise(accumulate(CHANNEL_FIELDS, initial=0))
        offset, mantissa, exponent = (scales[low:high] for low, high in edges)
        # The bus may read the table at any time.
        quiet = Signal(2)
        m.d.sync += quiet.eq(Cat(~self.channels.seized, quiet))

        raw, second, waiting = Signal(signed(SENSOR_BITS)), Signal(), Signal()
        ending, complete, spoilt = Signal(), Signal(), Signal()
        difference = Signal(signed(SENSOR_BITS + 1), reset_less=True)
        total = Signal(signed(len(difference) + MANTISSA_BITS - GAIN_SHIFT), reset_less=True)
        factor, half, more = Signal(MANTISSA_BITS), Signal(), Signal()
        left = Signal(range(-1, MANTISSA_BITS + (1 << len(exponent))))
        low, high = self._image.design.geometry.encoder.input_range
        # Only the low bits are rounded and compared, to keep the carry chains short.
        near, upper = total[: INPUT_BITS + 1].as_signed(), total[INPUT_BITS:]
        byte = register(m, near + (half & (more | total[0])), "rounded")
        far = register(m, upper.any() & ~upper.all(), "far")
        under, over = register(m, byte < low, "under"), register(m, byte > high, "over")

        m.d.sync += [pulse.eq(0) for pulse in (o.valid, o.intact, o.damaged, self.saturated)]
        with m.FSM():
            with m.State("idle"):
                with m.If(waiting & quiet[-1]):
                    m.d.sync += [
                        difference.eq(raw - offset.as_signed()),
                        factor.eq(mantissa),
                        left.eq(exponent + (MANTISSA_BITS - 2)),
                        Cat(total, half, more, waiting).eq(0),
                    ]
                    m.next = "multiply"
                with m.Elif(ending & ~waiting):
                    m.d.sync += [o.intact.eq(complete & ~spoilt), o.damaged.eq(~complete | spoilt)]
                    m.d.sync += Cat(ending, complete, spoilt).eq(0)
            with m.State("multiply"):
                added = total + difference.shift_left(MANTISSA_BITS - GAIN_SHIFT)
                summed = wire(m, Mux(factor[0], added, total), "summed")
                m.d.sync += [total.eq(summed >> 1), half.eq(summed[0]), more.eq(more | half)]
                m.d.sync += [factor.eq(factor >> 1), left.eq(left - 1)]
                with m.If(left[-1]):
                    m.next = "round"
            with m.State("round"):
                m.next = "compare"
            with m.State("compare"):
                m.next = "limit"
            with m.State("limit"):
                outside, negative = far | under | over, Mux(far, total[-1], under)
                m.d.sync += [
                    o.payload.eq(Mux(outside, Mux(negative, low, high), byte)),
                    o.valid.eq(~complete),
                    self.saturated.eq(outside & self.loaded),
                    complete.eq(complete | final),
                    spoilt.eq(spoilt | complete),
                ]
                m.next = "idle"

        with m.If(i.valid):
            m.d.sync += [raw.eq(Cat(raw[8:], i.payload)), second.eq(~second)]
            m.d.sync += waiting.eq(second)
        with m.If(i.intact | i.damaged):
            m.d.sync += [ending.eq(1), second.eq(0)]
        with m.If(i.damaged | i.intact & second | ~self.loaded & (channel.any() | complete)):
            m.d.sync += spoilt.eq(1)
        return m
