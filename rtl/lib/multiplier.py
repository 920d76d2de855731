"""Small pipelined multipliers that are built from LUTs and take no DSP block."""

from amaranth import Const, Mux, Signal, Value

from .pipeline import Pipeline


def stages(y_bits: int) -> int:
    """Return the pipeline stages that `multiply` adds if each of its `ys` has `y_bits` bits."""
    return (y_bits - 1).bit_length()


def multiply(pipe: Pipeline, xs: list[Value], ys: list[Value], width: int) -> list[Value]:
    """Return the low `width` bits of each signed product x * y, `stages(len(y))` stages later.

    A tree of adders sums the partial products, one level of the tree in each stage of `pipe`.
    """
    terms = [_first_terms(x, y) for x, y in zip(xs, ys, strict=True)]
    level = 0
    while True:
        count = len(terms[0])
        named = {
            f"lane{lane}_term{n}": term[:width].as_signed()
            for lane, lane_terms in enumerate(terms)
            for n, term in enumerate(lane_terms)
        }
        staged = pipe.stage(named, f"multiply{level}")
        if count == 1:
            return staged
        terms = [
            _sum_pairs(staged[first : first + count], shift=2 << level)
            for first in range(0, len(staged), count)
        ]
        level += 1


def _first_terms(x: Value, y: Value) -> list[Value]:
    """Return x times each pair of bits of y, lowest pair first."""
    partials = [Mux(bit, x, Const(0, x.shape())) for bit in y]
    *lower, top = (partials[first : first + 2] for first in range(0, len(y), 2))
    # The top bit of a signed number has a negative weight.
    top_term = top[0] - top[1].shift_left(1) if len(top) == 2 else -top[0]
    return [*(low + high.shift_left(1) for low, high in lower), top_term]


def _sum_pairs(terms: list[Signal], shift: int) -> list[Value]:
    """Add each second term, shifted left, to the one before it. An odd last term is kept."""
    pairs = zip(terms[::2], terms[1::2], strict=False)
    sums = [low + high.shift_left(shift) for low, high in pairs]
    return [*sums, *terms[2 * len(sums) :]]
