"""The address map as Markdown, for the manual. `python -m` on this module prints it."""

from collections.abc import Iterable, Sequence

from .register_types import BitFields, PerDesign, Row
from .registers import RESULT, Region, Register


def address_map_markdown() -> str:
    """Return three Markdown tables: the registers, the bit fields and the memory regions."""
    registers = [
        (
            f"0x{register:02X}",
            register.name,
            _width(register.row),
            register.row.access.value,
            _designs(register.row),
            register.row.description,
        )
        for register in Register
    ]
    layouts = {"a result": RESULT}
    layouts |= {r.name: r.row.fields for r in Register if r.row.fields is not RESULT}
    fields = [
        (word, layout.bit_range(field.name), field.name, field.description)
        for word, layout in layouts.items()
        for field in layout.fields
    ]
    regions = [(f"0x{region:06X}", region.name, region.description) for region in Region]
    return "\n".join(
        [
            _table(
                ("address", "register", "bits", "access", "implemented in", "contents"), registers
            ),
            _table(("word", "bits", "field", "meaning"), fields),
            _table(("first address", "region", "contents"), regions),
        ]
    )


def _width(row: Row) -> str:
    """Return a register's width as text. It names the blocks only if their widths differ."""
    widths = {block: _text(width) for block, width in row.widths.items()}
    if len(set(widths.values())) == 1:
        text = next(iter(widths.values()))
    else:
        text = "; ".join(f"{block.value}: {width}" for block, width in widths.items())
    return text if row.count == 1 else f"{_text(row.count)} words, each {text}"


def _designs(row: Row) -> str:
    """Return the blocks that implement a register, and the condition on the design, if any."""
    text = " and ".join(block.value for block in row.widths)
    return f"{text}, {row.only_if.text}" if row.only_if else text


def _text(value: int | PerDesign[int] | BitFields) -> str:
    if isinstance(value, PerDesign):
        return value.text
    return str(value.size if isinstance(value, BitFields) else value)


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
