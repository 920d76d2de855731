"""The parts that every block is made of: framed streams, stallable stages, counters, tables."""

from collections.abc import Iterable, Sequence

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import data, stream


def framed(shape: Shape, lanes: int) -> stream.Signature:
    """A stream of `lanes` values a beat in `data`, with `last` on the final beat of a sample."""
    return stream.Signature(data.StructLayout({"data": data.ArrayLayout(shape, lanes), "last": 1}))


def transfer(port: stream.Interface) -> Value:
    """High in a cycle in which a beat moves."""
    return port.valid & port.ready


class Pipeline:
    """Stages that all move when `advance` is high, and all hold when it is low.

    `valid` and the entries of `tags` always belong to the newest stage. Only `valid` is reset.
    """

    def __init__(self, m: Module, advance: Value, valid: Value, **tags: Value) -> None:
        self._m = m
        self.advance = advance
        self.valid = valid
        self.tags = tags

    @classmethod
    def between(cls, m: Module, i: stream.Interface, o: stream.Interface) -> "Pipeline":
        """A pipeline fed by `i` that stalls while `o` does. End it with `emit`."""
        m.d.comb += i.ready.eq(~o.valid | o.ready)
        return cls(m, i.ready, i.valid, last=i.payload.last)

    def stage(self, values: Iterable[Value] = (), name: str = "stage") -> list[Signal]:
        """Add a stage and return `values` one cycle on."""
        self.valid = self._register(self.valid, f"{name}_valid", reset_less=False)
        self.tags = {key: self._register(tag, f"{name}_{key}") for key, tag in self.tags.items()}
        return [self._register(value, f"{name}{n}") for n, value in enumerate(values)]

    def emit(self, o: stream.Interface, values: Iterable[Value]) -> None:
        """Drive `o` from the newest stage."""
        self._m.d.comb += [o.valid.eq(self.valid), o.payload.last.eq(self.tags["last"])]
        self._m.d.comb += [lane.eq(v) for lane, v in zip(o.payload.data, values, strict=True)]

    def _register(self, value: Value, name: str, *, reset_less: bool = True) -> Signal:
        register = Signal(value.shape(), name=name, reset_less=reset_less)
        self._m.d.sync += register.eq(Mux(self.advance, value, register))
        return register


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


def lookup(table: Sequence[int], index: Value, width: int) -> Value:
    """The low `width` bits of `table[index]`, in logic."""
    planes = (sum((entry >> bit & 1) << n for n, entry in enumerate(table)) for bit in range(width))
    return Cat(Const(plane, len(table)).bit_select(index, 1) for plane in planes)


def ram_attributes(style: str) -> dict[str, str | int]:
    """No memory here is read at an address in the cycle that it is written there."""
    return {"ram_style": style, "no_rw_check": 1}
