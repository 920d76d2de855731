"""Sign flips and the Hadamard butterfly, as pipeline stages."""

from collections.abc import Callable

from amaranth import Mux, Value

from .pipeline import Pipeline


def flipped(
    pipe: Pipeline, values: list[Value], signs: Value, wrap: Callable[[Value], Value] = Value.cast
) -> list[Value]:
    """Negate each value whose bit in `signs` is set, and return them two stages later.

    `wrap` may drop the high bits that are not needed.
    """
    # -x is ~x + 1. In two stages that costs half of what choosing between x and -x does.
    pipe.tags["signs"] = signs
    values = pipe.stage((Mux(s, ~x, x) for x, s in zip(values, signs, strict=True)), "inverted")
    pairs = zip(values, pipe.tags.pop("signs"), strict=True)
    return pipe.stage((wrap(x + s) for x, s in pairs), "flipped")


def butterfly(
    pipe: Pipeline, values: list[Value], points: int, wrap: Callable[[Value], Value] = Value.cast
) -> list[Value]:
    """Return the Hadamard transform of every `points` values, with one stage for each level."""
    for level in range(points.bit_length() - 1):
        span = 1 << level
        mixed = (
            values[n ^ span] - x if n & span else x + values[n ^ span] for n, x in enumerate(values)
        )
        values = pipe.stage(map(wrap, mixed), f"butterfly{level}_")
    return values
