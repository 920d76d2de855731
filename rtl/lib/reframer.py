"""An input stage that forces every sample to its proper length, for encoders with no buffer."""

from amaranth import Module, Signal, Value
from amaranth.lib import stream

from .pipeline import Pipeline, counter, transfer


def reframed(
    m: Module, i: stream.Interface, *, pause: Value, ready: Value, beats: int
) -> tuple[Pipeline, list[Signal]]:
    """Start a pipeline that carries the samples of `i`, each exactly `beats` beats long.

    A short sample is padded with unspecified data, and the extra beats of a long one are dropped.
    The latency is one cycle. Reset abandons the current sample, and refuses input for one cycle.

    Parameters
    ----------
    i : stream.Interface
        The input, a `sample_stream`. This function drives its `ready`.
    pause : Value
        Refuses input in the next cycle.
    ready : Value
        The pipeline moves while this is high.
    beats : int
        The beats in a sample.

    Returns
    -------
    Pipeline
        A pipeline of one stage, with the tag `last`.
    list of Signal
        The lanes of the beat in that stage.
    """
    padding = Signal()
    dropping = Signal()
    input_closed = Signal(init=1)
    beat_enters = Signal()
    _, final_beat = counter(m, beats, beat_enters, name="beat")
    has_beat = i.valid & ~input_closed & ~dropping | padding
    m.d.comb += [i.ready.eq(ready & ~input_closed), beat_enters.eq(has_beat & ready)]

    will_pad = padding & ~beat_enters | beat_enters & ~final_beat & (padding | i.payload.last)
    m.d.sync += [padding.eq(will_pad), input_closed.eq(will_pad | pause)]
    with m.If(transfer(i)):
        m.d.sync += dropping.eq((dropping | final_beat) & ~i.payload.last)
    pipe = Pipeline(m, ready, has_beat, last=final_beat)
    return pipe, pipe.stage(i.payload.data, "value")
