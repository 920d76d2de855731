"""Counters that take fewer cells than `pipeline.counter`, for where they are enough."""

from amaranth import Cat, Const, Module, Mux, Signal, Value

_NEVER = Const(0)


def incremented(count: Value, step: Value) -> Value:
    """Return `count` + `step`, wrapped round, where `step` is one bit.

    It uses no carry chain. Up to four bits, that saves the cell that would start the chain.
    """
    return Cat(bit ^ Cat(step, count[:n]).all() for n, bit in enumerate(count))


def first_reaches(count: Value, target: int) -> Value:
    """Return a value that is first high when `count`, going up from 0, gets to `target`.

    It tests only the bits that are set in `target`, as no lower count has them all.
    """
    bits = [bit for n, bit in enumerate(count) if target >> n & 1]
    # In the emitted Verilog, the AND of no bits would be 0.
    return Cat(bits).all() if bits else Const(1)


def last_of(m: Module, period: int, step: Value, *, clear: Value = _NEVER, name: str) -> Value:
    """Return a register that is high during the last of every `period` steps.

    A step is a cycle with `step` high. Reset and `clear` start a period.
    """
    if period == 1:
        return Const(1)
    count = Signal(range(period), name=name)
    final = Signal(name=f"{name}_final")
    if len(count) <= 4:
        # So few flip-flops are cheaper with gates than with a clock enable and a reset.
        kept = Cat(incremented(count, step), Mux(step, first_reaches(count, period - 2), final))
        m.d.sync += Cat(count, final).eq(kept & (~clear & ~(step & final)).replicate(len(kept)))
        return final
    with m.If(clear | step & final):
        m.d.sync += [count.eq(0), final.eq(0)]
    with m.Elif(step):
        m.d.sync += [count.eq(count + 1), final.eq(first_reaches(count, period - 2))]
    return final


def ticker(m: Module, period: int, running: Value, *, first: int, name: str) -> Value:
    """Return a register that pulses in cycle number `first` of `running`, then every `period`.

    It has no reset, so `running` must be low at first. The count runs up to its own top bit, so it
    needs no comparator.
    """
    bits = (period - 1).bit_length()
    start, first_start = (Const((1 << bits) + 1 - cycles, bits + 1) for cycles in (period, first))
    count = Signal(bits + 1, reset_less=True, name=name)
    tick = count[-1]
    if first == period:
        m.d.sync += count.eq(Mux(tick | ~running, start, count + 1))
    else:
        # Written as a multiplexer, the wrap would become a second reset, and split the carry chain.
        wraps = tick.replicate(len(count))
        m.d.sync += count.eq(Mux(running, wraps & start | ~wraps & count + 1, first_start))
    return tick
