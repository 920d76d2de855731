"""The register table, against the addresses and widths that released bitstreams have."""

import numpy as np
import pytest

from tests.cases import geometry, with_extras
from thermohd.golden.model.model import MAX_CLASSES
from thermohd.golden.model.sensor import Sensor
from thermohd.golden.options import MAX_BITS
from thermohd.host.results import Results
from thermohd.rtl.core.readout import check_implemented
from thermohd.rtl.spec import descriptor
from thermohd.rtl.spec.design import Design, Folding
from thermohd.rtl.spec.memory_image import tables
from thermohd.rtl.spec.register_docs import address_map_markdown
from thermohd.rtl.spec.register_types import Access, Block
from thermohd.rtl.spec.registers import (
    ENCODER_REGIONS,
    REGISTER_BITS,
    RESULT,
    STATUS,
    Region,
    Register,
    register_widths,
    registers_in,
)

FOLDING = Folding(input_lanes=1, steps=1, lanes=2)
PLAIN = Design(geometry(features=10), FOLDING)


def with_everything(design):
    return with_extras(design, learn=True, sensor=Sensor("uart", 2, 5, 5))


def test_the_addresses_are_those_of_released_bitstreams():
    assert {register.name: int(register) for register in Register} == {
        "KEY": 0x00, "MODEL": 0x01, "UNSURE_BELOW": 0x02, "STATUS": 0x04, "UPDATES": 0x05,
        "RESULTS": 0x08, "UNSURE": 0x09, "DAMAGED": 0x0A, "LESSONS": 0x0C, "LATEST": 0x0D,
        "DESIGN": 0x0E, "HOLD": 0x0F, "ROWS": 0x10, "LOST_ROWS": 0x11, "OVERRUNS": 0x12,
        "SATURATED": 0x13, "POINTER": 0x14, "DATA": 0x15, "THRESHOLDS": 0x20, "ENABLES": 0x40,
        "ALARMS": 0x60, "DESCRIPTION": 0x80,
    }  # fmt: skip
    assert ENCODER_REGIONS == (0x08_0000, 0x10_0000, 0x20_0000, 0x40_0000)
    assert (Region.CHANNELS, Region.CLASSES, Region.COUNTERS) == (0x04_0000, 0x80_0000, 0xC0_0000)


def test_the_bit_fields_are_those_of_released_bitstreams():
    assert [RESULT.mask(name) for name, _ in RESULT] == [0x3FF, 0x7FFF_FC00, 0x8000_0000]
    assert {name: STATUS.mask(name) for name, _ in STATUS} == {"loaded": 1, "idle": 2, "changed": 4}


def test_result_words_are_decoded_and_encoded():
    results = Results.from_words(np.array([0x8000_1402, 0x7FFF_FFFF, -1]))
    assert results.classes.tolist() == [2, 1023, -1]
    assert results.margins[:2].tolist() == [5, 2**21 - 1]
    assert results.unsure.tolist() == [True, False, False]
    assert results.words[:2].tolist() == [0x8000_1402, 0x7FFF_FFFF]


@pytest.mark.parametrize(
    ("design", "block", "widths"),
    [
        (PLAIN, Block.CORE, {}),
        (PLAIN, Block.BOARD, {"RESULTS": 16, "UNSURE": 16, "DAMAGED": 8}),
        (PLAIN, Block.EXPORT, {"RESULTS": 32, "UNSURE": 32, "DAMAGED": 32}),
        (with_everything(PLAIN), Block.CORE, {"UPDATES": 16}),
        (
            with_everything(PLAIN),
            Block.BOARD,
            {"RESULTS": 24, "UNSURE": 24, "DAMAGED": 8, "LESSONS": 14}
            | {"ROWS": 24, "LOST_ROWS": 16, "OVERRUNS": 16, "SATURATED": 24},
        ),
    ],
)
def test_the_counters_depend_on_the_design_and_the_block(design, block, widths):
    counters = registers_in(design, block, access=Access.COUNTER)
    assert {counter.name: counter.bits(design, block) for counter in counters} == widths


def test_the_models_registers_are_loaded_in_order_with_the_hash_last():
    design = with_everything(Design(geometry(features=10, classes=40, bits=2), FOLDING))
    distance, value = design.geometry.distance_bits, design.geometry.encoder.value_bits
    assert [*register_widths(design).items()] == [
        (0x00, 32), (0x02, distance), (0x20, value), (0x21, value),
        (0x40, 32), (0x41, 8), (0x60, 32), (0x61, 8), (0x01, 32),
    ]  # fmt: skip


@pytest.mark.parametrize("block", [Block.BOARD, Block.EXPORT])
def test_no_registers_overlap_in_the_largest_design(block):
    design = with_everything(
        Design(geometry(features=10, classes=MAX_CLASSES, bits=MAX_BITS), FOLDING)
    )
    addresses = [
        address
        for register in Register
        for part in (Block.CORE, block)
        for address in register.words(design, part)
    ]
    assert len(set(addresses)) == len(addresses) and max(addresses) < 2**REGISTER_BITS


def test_the_descriptor_and_the_tables_lie_where_the_map_says():
    assert len(Register.DESCRIPTION.words(PLAIN, Block.BOARD)) == descriptor.WORDS
    bases = {name: table.base for name, table in tables(with_everything(PLAIN)).items()}
    assert bases == {name: Region[name.upper()] for name in ("classes", "counters", "channels")}


def test_rtl_that_disagrees_with_the_table_is_refused():
    addresses = {0x08, 0x09, 0x0A, 0x80}
    check_implemented(PLAIN, Block.BOARD, addresses)
    with pytest.raises(ValueError, match="DAMAGED in the table, but not in the RTL"):
        check_implemented(PLAIN, Block.BOARD, addresses - {0x0A})
    with pytest.raises(ValueError, match="ROWS in the RTL, but not in the table"):
        check_implemented(PLAIN, Block.BOARD, addresses | {0x10})


def test_the_markdown_has_every_register_field_and_region():
    text = address_map_markdown()
    assert all(f"| {member.name} |" in text for member in (*Register, *Region))
    for start in (
        "| 0x05 | UPDATES | 16 | counter | core, with a learner | The number of lessons",
        "| 0x0A | DAMAGED | board: 8; export: 32 | counter | board and export | ",
        "| 0x80 | DESCRIPTION | 32 words, each 32 | read-only | board | ",
        "| a result | 30 to 10 | margin | ",
        "| STATUS | 2 | changed | ",
        "| 0x800000 | CLASSES | The class memory. |",
    ):
        assert f"\n{start}" in text
