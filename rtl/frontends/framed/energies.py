"""From frames to energies: a streaming Hadamard transform, and sums of its magnitudes."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib.memory import Memory

from thermohd.golden.frontends.framed import Framed, flips
from thermohd.rtl.lib.butterfly import butterfly, flipped
from thermohd.rtl.lib.pipeline import (
    Pipeline,
    counter,
    lookup,
    numbered,
    ram_attributes,
    register,
    wire,
)
from thermohd.rtl.vendor.ram_cost import RamCost


class Energies:
    """Transforms `lanes` values of a frame a cycle, and keeps each energy's running sum in a RAM.

    `style` is Yosys' `ram_style` for that RAM.
    """

    def __init__(self, framed: Framed, lanes: int, style: str) -> None:
        self._framed, self._lanes = framed, lanes
        self._beats = framed.frame // lanes
        self.ram = RamCost(1, framed.outputs // lanes, lanes * framed.energy_bits, style)
        transform = 2 * (framed.blocks > 1) + framed.frame.bit_length() - 1 + self._beats - 1
        #: The cycles from a sample's last beat to the writing of its last sum.
        self.latency = transform + 3

    def sum(
        self, pipe: Pipeline, values: list[Value], row: Value, fetching: Value
    ) -> tuple[Value, Value]:
        """Add the logic that sums the frames in `values`, and return two values.

        The first is high in the cycle in which a sample's last sum is written. The second holds the
        RAM's `row` in the cycle after one with `fetching` high.
        """
        m, framed = pipe.m, self._framed
        valid, outputs = self._transform(pipe, values)
        m.submodules.energies = ram = Memory(
            shape=self.ram.width,
            depth=self.ram.depth,
            init=[],
            attrs=ram_attributes(self.ram.style),
        )
        read, write = ram.read_port(), ram.write_port()

        # A channel's frames come one after another, and each adds to the same rows.
        rows = self._beats * framed.blocks
        _, frame_end = counter(m, rows, valid, name="output")
        _, channel_end = counter(m, framed.columns, valid & frame_end, name="frame")
        channel_done = valid & frame_end & channel_end
        _, strip_end = counter(m, framed.channels, channel_done, name="channel")
        _, sample_end = counter(m, framed.strips, channel_done & strip_end, name="summed_strip")
        address = Signal(range(self.ram.depth))
        first_frame = Signal(init=1)
        first_strip = Signal(init=1)
        with m.If(valid):
            m.d.sync += address.eq(address + Mux(frame_end & ~channel_end, 1 - rows, 1))
            m.d.sync += first_frame.eq(Mux(frame_end, channel_end, first_frame))
        with m.If(channel_done & strip_end):
            m.d.sync += [address.eq(0), first_strip.eq(sample_end)]
        m.d.comb += read.addr.eq(Mux(fetching, row, address))

        last = frame_end & channel_end & strip_end & sample_end
        pipe = Pipeline(m, Const(1), valid, address=address, last=last)
        # |x| is x with its bits inverted if it is negative, plus its sign.
        magnitudes = (Cat(x[-1], Mux(x[-1], ~x, x)[:-1]) for x in outputs)
        fresh, *terms = pipe.stage(
            {"fresh": first_strip & first_frame, **numbered("term", magnitudes)}, "magnitude"
        )
        before, *terms = pipe.stage(
            {"before": Mux(fresh, 0, read.data), **numbered("term", terms)}, "fetched_sum"
        )
        width = framed.energy_bits
        sums = pipe.stage(
            (
                (Cat(term[0], before.word_select(n, width)) + term)[1 : width + 1]
                for n, term in enumerate(terms)
            ),
            "energy",
        )
        m.d.comb += [write.en.eq(pipe.valid), write.data.eq(Cat(sums))]
        m.d.comb += write.addr.eq(pipe.tags["address"])
        return pipe.valid & pipe.tags["last"], read.data

    def _transform(self, pipe: Pipeline, values: list[Value]) -> tuple[Value, list[Value]]:
        """Return a valid flag and the Hadamard coefficients of the frames in `values`."""
        framed, place = self._framed, pipe.tags.pop("place")
        if framed.blocks > 1:
            beats = flips(framed.frame, framed.blocks).reshape(-1, self._lanes).tolist()
            table = [sum(flip << lane for lane, flip in enumerate(beat)) for beat in beats]
            values = flipped(pipe, values, wire(pipe.m, lookup(table, place, self._lanes), "flips"))
        values, valid = butterfly(pipe, values, self._lanes), pipe.valid
        for level in range(self._beats.bit_length() - 1):
            valid, values = _delayed_butterfly(pipe.m, valid, values, 1 << level)
        return valid, values


def _delayed_butterfly(
    m: Module, valid: Value, values: list[Value], span: int
) -> tuple[Value, list[Value]]:
    """Return the sums and then the differences of beats `span` apart, `span` + 1 cycles later.

    One delay line holds the first half of the beats, and then the differences. It never stops, so
    gaps may fall only between frames.
    """
    count = Signal(range(2 * span), name=f"span{span}_beat")
    history = Signal(span + 1, name=f"span{span}_valid")
    m.d.sync += [count.eq(count + valid), history.eq(Cat(valid, history))]
    second, outputs = count[-1], []
    for x in values:
        shape = signed(len(x) + 1)
        line = Signal(span * shape.width, name=f"line{span}", reset_less=True)
        earlier = wire(m, line[-shape.width :].as_signed(), "earlier")
        m.d.sync += line.eq(Cat(Mux(second, earlier - x, x)[: shape.width], line))
        total = Mux(second, earlier + x, earlier)[: shape.width].as_signed()
        outputs.append(register(m, total, f"span{span}"))
    return history[-1], outputs
