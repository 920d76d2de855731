"""Power-on: how long the reset is held, and that the flash gets the time that it needs."""

import numpy as np
import pytest
from amaranth.sim import Simulator

from tests.boards import BOARD, slow_plan
from tests.cases import geometry, random_model, with_extras
from thermohd import Device
from thermohd.rtl.link import flash_boot
from thermohd.rtl.spec.design import Design, Folding
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.vendor import reset
from thermohd.sim.compiled.virtual_board import VirtualBoard


def hold_trace(family, *stretches):
    """Return `hold` in each microsecond at 1 MHz, for stretches of (`locked`, microseconds)."""
    block, seen = reset.PowerOnReset(family, 1), []

    async def bench(ctx):
        for locked, cycles in stretches:
            ctx.set(block.locked, locked)
            for _ in range(cycles):
                seen.append(ctx.get(block.hold))
                await ctx.tick()

    simulator = Simulator(block)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return np.array(seen)


@pytest.mark.parametrize("family", ["ice40", "ecp5"])
def test_the_reset_lasts_100_microseconds_from_each_lock(family):
    hold = hold_trace(family, (0, 300), (1, 300), (0, 10), (1, 300))
    assert hold[:400].all() and not hold[500:600].any()
    assert hold[605:710].all() and not hold[810:].any()


def test_a_gowin_lock_output_neither_ends_the_reset_nor_brings_it_back():
    hold = hold_trace("gowin", (1, 3000), (0, 7000), (1, 50), (0, 50))
    assert hold[:5000].all() and not hold[10_000:].any()


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [(reset, "_AFTER_LOCK_US", 1), (flash_boot, "_WAKING_BYTES", 8)],
    ids=["woken-too-soon", "read-too-soon"],
)
def test_the_virtual_flash_ignores_a_design_that_does_not_wait(
    module, name, value, rng, monkeypatch
):
    design = Design(geometry(dim=20, classes=18), Folding(input_lanes=1, steps=1, lanes=2))
    design, model = with_extras(design, "classes"), random_model(rng, design.geometry)
    monkeypatch.setattr(module, name, value)
    with Device(VirtualBoard(slow_plan(design), MemoryImage.of(model, design)), BOARD) as device:
        assert device.status()["model"] == 0
