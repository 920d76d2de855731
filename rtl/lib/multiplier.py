"""Small multipliers in logic."""

import math

from amaranth import Const, Mux, Value

from .pipeline import Pipeline


def stages(y_bits: int) -> int:
    return (y_bits - 1).bit_length()


def multiply(pipe: Pipeline, xs: list[Value], ys: list[Value], width: int) -> list[Value]:
    """Signed products, by a tree of adders a stage each, so that they take no DSP block."""
    rows = []
    for x, y in zip(xs, ys, strict=True):
        partial = [Mux(bit, x, Const(0, x.shape())) for bit in y]
        *low, top = (partial[at : at + 2] for at in range(0, len(y), 2))
        # The top bit of a signed number has a negative weight.
        last = top[0] - top[1].shift_left(1) if len(top) == 2 else -top[0]
        rows.append([*(a + b.shift_left(1) for a, b in low), last])
    place = 2
    while True:
        size = len(rows[0])
        staged = pipe.stage((part[:width].as_signed() for row in rows for part in row), "partial")
        if size == 1:
            return staged
        rows = [staged[at : at + size] for at in range(0, len(staged), size)]
        rows = [
            [
                sum((part.shift_left(place) for part in row[2 * n + 1 : 2 * n + 2]), row[2 * n])
                for n in range(math.ceil(size / 2))
            ]
            for row in rows
        ]
        place *= 2
