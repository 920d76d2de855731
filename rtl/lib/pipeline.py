"""The parts that every block is made of: framed streams, stallable stages, counters, tables."""

from collections.abc import Iterable, Sequence

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import data, stream


def sample_stream(shape: Shape, lanes: int) -> stream.Signature:
    """A stream of `lanes` values a beat in `data`, with `last` on the final beat of a sample."""
    return stream.Signature(data.StructLayout({"data": data.ArrayLayout(shape, lanes), "last": 1}))


def transfer(port: stream.Interface) -> Value:
    """High in a cycle in which a beat moves."""
    return port.valid & port.ready


def wire(m: Module, value: Value, name: str) -> Signal:
    """Return a combinational signal called `name` that follows `value`.

    Name any result that is sliced or used twice, or CXXRTL writes its logic out at every use.
    """
    signal = Signal(value.shape(), name=name, reset_less=True)
    m.d.comb += signal.eq(value)
    return signal


def register(m: Module, value: Value, name: str) -> Signal:
    """Return a register called `name` that holds `value` one cycle later. It has no reset."""
    signal = Signal(value.shape(), name=name, reset_less=True)
    m.d.sync += signal.eq(value)
    return signal


class Pipeline:
    """Stages that all move when `advance` is high, and all hold when it is low.

    `valid`, its next value `will_be_valid` and the entries of `tags` always belong to the newest
    stage. Only `valid` is reset.
    """

    def __init__(self, m: Module, advance: Value, valid: Value, **tags: Value) -> None:
        self.m = m
        self.advance = advance
        self.valid = self.will_be_valid = valid
        self.tags = tags

    @classmethod
    def between(cls, m: Module, i: stream.Interface, o: stream.Interface) -> Pipeline:
        """A pipeline fed by `i` that moves in step with `o.ready`. End it with `emit`.

        A chain of these adds no logic to the stall path, which sets the clock. The last must feed
        a receiver whose `ready` does not wait for `valid`: the memory, or a `SkidBuffer`.
        """
        m.d.comb += i.ready.eq(o.ready)
        return cls(m, i.ready, i.valid, last=i.payload.last)

    def stage(self, values: Iterable[Value] = (), name: str = "stage") -> list[Signal]:
        """Add a stage and return `values` one cycle on."""
        values = list(values)  # A generator may read the tags, which are about to move on.
        entering, self.valid = self.valid, Signal(name=f"{name}_valid")
        self.will_be_valid = Mux(self.advance, entering, self.valid)
        self.m.d.sync += self.valid.eq(self.will_be_valid)
        self.tags = {key: self._register(tag, f"{name}_{key}") for key, tag in self.tags.items()}
        return [self._register(value, f"{name}{n}") for n, value in enumerate(values)]

    def emit(self, o: stream.Interface, values: Iterable[Value]) -> None:
        """Drive `o` from the newest stage."""
        self.m.d.comb += [o.valid.eq(self.valid), o.payload.last.eq(self.tags["last"])]
        width = o.payload.data.shape().elem_shape.width
        self.m.d.comb += o.payload.data.eq(Cat(value[:width] for value in values))

    def _register(self, value: Value, name: str) -> Signal:
        state = Signal(value.shape(), name=name, reset_less=True)
        self.m.d.sync += state.eq(Mux(self.advance, value, state))
        return state


def counter(
    m: Module, period: int, step: Value, *, clear: Value | None = None, name: str
) -> tuple[Signal, Signal]:
    """A count that wraps after `period` steps, and a registered flag for its final value."""
    count = Signal(range(max(period, 2)), name=name)
    final = Signal(init=period == 1, name=f"{name}_final")
    if period > 1:
        with m.If(step):
            m.d.sync += [count.eq(Mux(final, 0, count + 1)), final.eq(count == period - 2)]
        if clear is not None:
            with m.If(clear):
                m.d.sync += [count.eq(0), final.eq(0)]
    return count, final


def exceeds(value: Value, inverted: Value) -> Value:
    """`value > ~inverted`, unsigned, as a bare carry chain; `>` would become a chain of LUTs."""
    return (value + inverted)[len(value)]


def reaches(value: Value, inverted: Value) -> Value:
    """`value >= ~inverted`, likewise."""
    return exceeds(Cat(1, value), Cat(1, inverted))


def lookup(table: Sequence[int], index: Value, width: int) -> Value:
    """The low `width` bits of `table[index]`, in logic."""
    planes = (sum((entry >> bit & 1) << n for n, entry in enumerate(table)) for bit in range(width))
    return Cat(Const(plane, len(table)).bit_select(index, 1) for plane in planes)


def ram_attributes(style: str) -> dict[str, str | int]:
    """No memory here is read at an address in the cycle that it is written there."""
    return {"ram_style": style, "no_rw_check": 1}
