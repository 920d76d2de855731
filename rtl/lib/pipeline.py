"""The parts that every block is made of: sample streams, pipeline stages, counters and tables."""

from collections.abc import Iterable, Mapping, Sequence

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import data, stream


def sample_stream(shape: Shape, lanes: int) -> stream.Signature:
    """Return the signature of a stream that carries each sample as one or more beats.

    A beat's `data` holds `lanes` values of `shape`. Its `last` is high on a sample's final beat.
    """
    return stream.Signature(data.StructLayout({"data": data.ArrayLayout(shape, lanes), "last": 1}))


def transfer(port: stream.Interface) -> Value:
    """Return a value that is high in each cycle in which `port` transfers a beat."""
    return port.valid & port.ready


def wire(m: Module, value: Value, name: str) -> Signal:
    """Return a combinational signal called `name` that follows `value`.

    Name any result that is sliced or used twice, or CXXRTL writes its logic out at every use.
    """
    signal = Signal(value.shape(), name=name, reset_less=True)
    m.d.comb += signal.eq(value)
    return signal


def numbered(name: str, values: Iterable[Value]) -> dict[str, Value]:
    """Name `values` as `name`0, `name`1 and so on, for a stage that also holds other values."""
    return {f"{name}{lane}": value for lane, value in enumerate(values)}


def register(m: Module, value: Value, name: str) -> Signal:
    """Return a register called `name` that holds `value` one cycle later. It has no reset."""
    signal = Signal(value.shape(), name=name, reset_less=True)
    m.d.sync += signal.eq(value)
    return signal


class Pipeline:
    """Builds a chain of register stages that all move together, or all stall together.

    Each call of `stage` adds one cycle of latency. Reset clears every stage's valid bit, and leaves
    the other registers as they are.

    Parameters
    ----------
    m : Module
        The module to which the registers are added.
    advance : Value
        The stages move in a cycle in which this is high, and hold their values otherwise.
    valid : Value
        High when the values that enter the first stage are a real beat, and not a gap.
    **tags : Value
        Side values, such as `last`, that every stage carries along without being asked.

    Attributes
    ----------
    valid : Value
        The valid bit of the stage that was added last.
    will_be_valid : Value
        The value that `valid` will have in the next cycle.
    tags : dict
        The side values in the stage that was added last. Entries may be added and removed.
    """

    def __init__(self, m: Module, advance: Value, valid: Value, **tags: Value) -> None:
        self.m = m
        self.advance = advance
        self.valid = self.will_be_valid = valid
        self.tags = tags

    @classmethod
    def between(cls, m: Module, i: stream.Interface, o: stream.Interface) -> Pipeline:
        """Return a pipeline that is fed by `i` and moves while `o.ready` is high. End with `emit`.

        A chain of such pipelines adds no logic to the stall path, which limits the clock. It must
        end in a receiver whose `ready` does not wait for `valid`, such as a `SkidBuffer`.
        """
        m.d.comb += i.ready.eq(o.ready)
        return cls(m, i.ready, i.valid, last=i.payload.last)

    def stage(
        self, values: Mapping[str, Value] | Iterable[Value] = (), name: str = "stage"
    ) -> list[Signal]:
        """Add a stage, and return the registers that hold `values` in it, in the same order.

        `name` starts the name of each of the stage's registers in a waveform. Give values that
        differ in meaning as a mapping: ``stage({"row": r}, "read")`` makes `read_row`. Give the
        lanes of one value as an iterable: ``stage(sums, "sum")`` makes `sum0`, `sum1` and so on.
        """
        # This comes first because a generator may read the tags, which are about to be replaced.
        if isinstance(values, Mapping):
            named = {f"{name}_{key}": value for key, value in values.items()}
        else:
            named = {f"{name}{lane}": value for lane, value in enumerate(values)}
        entering = self.valid
        self.valid = Signal(name=f"{name}_valid")
        self.will_be_valid = Mux(self.advance, entering, self.valid)
        self.m.d.sync += self.valid.eq(self.will_be_valid)
        self.tags = {key: self._register(tag, f"{name}_{key}") for key, tag in self.tags.items()}
        return [self._register(value, full_name) for full_name, value in named.items()]

    def delay(self, values: Mapping[str, Value], name: str, *, stages: int) -> list[Value]:
        """Add so many `stages`, which may be none, and return `values` as they are in the last."""
        for number in range(stages):
            values = dict(zip(values, self.stage(values, f"{name}{number}"), strict=True))
        return list(values.values())

    def emit(self, o: stream.Interface, values: Iterable[Value]) -> None:
        """Drive the sample stream `o` from the last stage, with one of `values` in each lane."""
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
    """Return a count from 0 to `period` - 1, and a register that is high at the final count.

    The count goes up, and wraps, in each cycle with `step` high. Reset and `clear` return it to 0,
    and `clear` overrides `step`.
    """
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
    """Return the unsigned comparison ``value > ~inverted``.

    Taking one operand already inverted makes it a bare carry chain, where `>` would also take LUTs.
    """
    return (value + inverted)[len(value)]


def reaches(value: Value, inverted: Value) -> Value:
    """Return the unsigned comparison ``value >= ~inverted``, as a carry chain like `exceeds`."""
    return exceeds(Cat(1, value), Cat(1, inverted))


def lookup(table: Sequence[int], index: Value, width: int) -> Value:
    """Return the low `width` bits of `table[index]`, computed in LUTs with no latency."""
    bits = []
    for bit in range(width):
        truth_table = sum((entry >> bit & 1) << n for n, entry in enumerate(table))
        bits.append(Const(truth_table, len(table)).bit_select(index, 1))
    return Cat(bits)


def ram_attributes(style: str) -> dict[str, str | int]:
    """Return the attributes that make Yosys build a memory in the ``ram_style`` `style`.

    They also leave out the logic for a read and a write of one address in the same cycle, so the
    design must not use the result of such a read.
    """
    return {"ram_style": style, "no_rw_check": 1}
