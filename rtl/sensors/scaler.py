"""A stand-alone board's input scaling, from raw readings to int8, channel by channel."""

from itertools import accumulate, pairwise

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.inputs.scaling import GAIN_SHIFT, INPUT_BITS, MANTISSA_BITS, SENSOR_BITS
from thermohd.rtl.lib.pipeline import counter, register, wire
from thermohd.rtl.link.hdlc import CONTENTS
from thermohd.rtl.spec.memory_image import CHANNEL_FIELDS, MemoryImage, tables
from thermohd.rtl.table_ram import read_table


class ChannelScaler(wiring.Component):
    """Scales each 16-bit reading of a row to int8, with the offset and gain of its channel.

    The result is ``(reading - offset) * gain``, rounded half to even and clipped to the encoder's
    input range. The multiplier takes one bit a cycle, so a value appears on `o` about
    ``MANTISSA_BITS + exponent + 5`` cycles after its reading, or later while the host reads the
    table. Reset drops the row in progress and keeps the table.

    Parameters
    ----------
    image : MemoryImage
        The design, and the initial contents of the table of offsets and gains.

    Members
    -------
    i : In(CONTENTS)
        Rows of readings, each with its low byte first. Readings must be at least 128 cycles apart.
    o : Out(CONTENTS)
        Rows of int8 values. A row is intact only if it was intact on `i`, had one reading for each
        channel, and `loaded` was high throughout.
    channels : In(table port)
        The port through which the host reads and writes the table.
    loaded : In(1)
        The core holds a complete model, and so the table is valid.
    saturated : Out(1)
        Pulses for each value that was clipped.
    """

    def __init__(self, image: MemoryImage) -> None:
        self._image = image
        self._table = tables(image.design)["channels"]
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
        channel, last_channel = counter(
            m, self._table.rows, o.valid, clear=o.intact | o.damaged, name="channel"
        )
        words = self._image.words["channels"]
        scale = read_table(m, self._table, "scales", words, self.channels, channel)
        scale = register(m, scale, "channel_scale")
        field_edges = pairwise(accumulate(CHANNEL_FIELDS, initial=0))
        offset, mantissa, exponent = (scale[low:high] for low, high in field_edges)
        # The host may take the table's read port at any time. `scale` is valid two cycles later.
        table_free = Signal(2)
        m.d.sync += table_free.eq(Cat(~self.channels.seized, table_free))

        reading = Signal(signed(SENSOR_BITS))
        has_low_byte = Signal()
        reading_pending = Signal()
        row_ended = Signal()
        row_complete = Signal()
        row_damaged = Signal()

        difference = Signal(signed(SENSOR_BITS + 1), reset_less=True)
        product = Signal(signed(len(difference) + MANTISSA_BITS - GAIN_SHIFT), reset_less=True)
        multiplier = Signal(MANTISSA_BITS)
        # The last bit that was shifted out of `product`, and the OR of those before it.
        round_bit = Signal()
        sticky_bit = Signal()
        shifts_left = Signal(range(-1, MANTISSA_BITS + (1 << len(exponent))))

        # Only the low bits are rounded and compared, to keep the carry chains short.
        low, high = self._image.design.geometry.encoder.input_range
        low_bits, high_bits = product[: INPUT_BITS + 1].as_signed(), product[INPUT_BITS:]
        rounded = register(m, low_bits + (round_bit & (sticky_bit | product[0])), "rounded")
        far_outside = register(m, high_bits.any() & ~high_bits.all(), "far_outside")
        below = register(m, rounded < low, "below_range")
        above = register(m, rounded > high, "above_range")

        m.d.sync += [pulse.eq(0) for pulse in (o.valid, o.intact, o.damaged, self.saturated)]
        with m.FSM():
            with m.State("idle"):
                with m.If(reading_pending & table_free[-1]):
                    m.d.sync += [
                        difference.eq(reading - offset.as_signed()),
                        multiplier.eq(mantissa),
                        shifts_left.eq(exponent + (MANTISSA_BITS - 2)),
                        Cat(product, round_bit, sticky_bit, reading_pending).eq(0),
                    ]
                    m.next = "multiply"
                with m.Elif(row_ended & ~reading_pending):
                    m.d.sync += [
                        o.intact.eq(row_complete & ~row_damaged),
                        o.damaged.eq(~row_complete | row_damaged),
                        Cat(row_ended, row_complete, row_damaged).eq(0),
                    ]
            with m.State("multiply"):
                added = product + difference.shift_left(MANTISSA_BITS - GAIN_SHIFT)
                partial_sum = wire(m, Mux(multiplier[0], added, product), "partial_sum")
                m.d.sync += [
                    product.eq(partial_sum >> 1),
                    round_bit.eq(partial_sum[0]),
                    sticky_bit.eq(sticky_bit | round_bit),
                    multiplier.eq(multiplier >> 1),
                    shifts_left.eq(shifts_left - 1),
                ]
                with m.If(shifts_left[-1]):
                    m.next = "round"
            with m.State("round"):
                m.next = "compare"
            with m.State("compare"):
                m.next = "clip"
            with m.State("clip"):
                outside = far_outside | below | above
                too_low = Mux(far_outside, product[-1], below)
                m.d.sync += [
                    o.payload.eq(Mux(outside, Mux(too_low, low, high), rounded)),
                    o.valid.eq(~row_complete),
                    self.saturated.eq(outside & self.loaded),
                    row_complete.eq(row_complete | last_channel),
                    row_damaged.eq(row_damaged | row_complete),
                ]
                m.next = "idle"

        with m.If(i.valid):
            m.d.sync += [
                reading.eq(Cat(reading[8:], i.payload)),
                has_low_byte.eq(~has_low_byte),
                reading_pending.eq(has_low_byte),
            ]
        with m.If(i.intact | i.damaged):
            m.d.sync += [row_ended.eq(1), has_low_byte.eq(0)]
        odd_length = i.intact & has_low_byte
        unloaded_in_row = ~self.loaded & (channel.any() | row_complete)
        with m.If(i.damaged | odd_length | unloaded_in_row):
            m.d.sync += row_damaged.eq(1)
        return m
