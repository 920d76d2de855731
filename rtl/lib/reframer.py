"""The guard in front of an encoder that takes its sample as it comes."""

from amaranth import Module, Signal, Value
from amaranth.lib import stream

from .pipeline import Pipeline, counter, transfer


def reframed(
    m: Module, i: stream.Interface, *, pause: Value, ready: Value, beats: int
) -> tuple[Pipeline, list[Signal]]:
    """The lanes of `i` a stage on, in frames of exactly `beats`, moving while `ready` is high.

    A short frame is padded, and the excess of a long one dropped. `pause` refuses input in the
    next cycle.
    """
    padding, dropping, shut, step = Signal(), Signal(), Signal(init=1), Signal()
    _, final = counter(m, beats, step, name="beat")
    offered = i.valid & ~shut & ~dropping | padding
    m.d.comb += [i.ready.eq(ready & ~shut), step.eq(offered & ready)]

    will_pad = padding & ~step | step & ~final & (padding | i.payload.last)
    m.d.sync += [padding.eq(will_pad), shut.eq(will_pad | pause)]
    with m.If(transfer(i)):
        m.d.sync += dropping.eq((dropping | final) & ~i.payload.last)
    pipe = Pipeline(m, ready, offered, last=final)
    return pipe, pipe.stage(i.payload.data, "value")
