"""A sensor bus that is defined and registered here works with no edit to the package."""

from dataclasses import replace
from types import MappingProxyType

import numpy as np
import pytest
from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

import thermohd
from tests.boards import golden, virtual_device
from tests.cases import geometry, random_model, with_extras
from thermohd import ThermoHDError
from thermohd.constraints import BOARDS
from thermohd.constraints.families import FAMILIES
from thermohd.flow.target import Target
from thermohd.golden.model.sensor import Sensor
from thermohd.rtl.lib import emit
from thermohd.rtl.link.hdlc import CONTENTS
from thermohd.rtl.planner import rates
from thermohd.rtl.planner.plan import Plan
from thermohd.rtl.sensors import SENSOR_BUSES
from thermohd.rtl.sensors.bus import SensorBus
from thermohd.rtl.spec.design import Design, Folding
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.top.board import Top, is_pulled_up, pins_of
from thermohd.sim.compiled.drivers import SENSOR_DRIVERS
from thermohd.sim.compiled.waveform import Waveform

BOARD = BOARDS["icebreaker"]
CYCLES_PER_BYTE = 1000
DESIGN = with_extras(
    Design(geometry(features=3, dim=16), Folding(input_lanes=1, steps=1, lanes=2)),
    sensor=Sensor("pulse", 3, 1, 1),
)


class PulseBus(SensorBus):
    """Sends each byte as a pulse of the byte's value plus one cycles, then a pulse on `row_end`."""

    name = "pulse"
    ports = MappingProxyType({"pulse": In(1), "row_end": In(1), "powered": Out(1, init=1)})
    luts = 1050

    def component(self, board, clock_mhz):
        return PulseReceiver({**self.ports, "o": Out(CONTENTS)})

    def cycles_per_row(self, wire_bytes, board, clock_mhz):
        return CYCLES_PER_BYTE * wire_bytes

    def describe(self, board, clock_mhz):
        return "a pulse train"


class PulseReceiver(wiring.Component):
    def elaborate(self, platform):
        m, o = Module(), self.o
        m.d.comb += [self.powered.eq(1), o.intact.eq(self.row_end)]
        with m.FSM():
            with m.State("low"), m.If(self.pulse):
                m.d.sync += o.payload.eq(0)
                m.next = "high"
            with m.State("high"):
                with m.If(self.pulse):
                    m.d.sync += o.payload.eq(o.payload + 1)
                with m.Else():
                    m.d.comb += o.valid.eq(1)
                    m.next = "low"
        return m


def send_pulses(plan, row):
    cycles = [length for byte in row for length in (byte + 1, CYCLES_PER_BYTE - byte - 2)]
    levels = {"pulse": np.r_[[1, 0] * len(row), 0], "row_end": np.r_[[0, 0] * len(row), 1]}
    return Waveform(levels, np.r_[cycles, 1])


@pytest.fixture
def registered(monkeypatch):
    monkeypatch.setitem(SENSOR_BUSES, "pulse", PulseBus())
    monkeypatch.setitem(SENSOR_DRIVERS, "pulse", send_pulses)


@pytest.fixture
def model(rng):
    return replace(random_model(rng, DESIGN.geometry), alarms=(1,))


def test_a_bus_that_is_not_registered_is_refused():
    with pytest.raises(ThermoHDError, match="sensor's bus must be one of uart, spi, not 'pulse'"):
        Target(board=BOARD, standalone="pulse")


def test_train_refuses_an_unknown_bus_even_without_a_board(digits):
    with pytest.raises(ThermoHDError, match="sensor's bus must be one of uart, spi, not 'i2c'"):
        thermohd.train(digits, standalone="i2c")


def test_every_built_in_bus_has_a_simulation_driver():
    assert SENSOR_DRIVERS.keys() == SENSOR_BUSES.keys()


def test_the_planner_counts_the_logic_and_the_rate_of_a_new_bus(registered, model):
    planned = Target(board=BOARD, standalone="pulse").plan_for(model).require_fit()
    assert rates.rows_per_second(planned) == planned.clock_mhz * 1e6 / (6 * CYCLES_PER_BYTE)
    with pytest.raises(ThermoHDError, match="a pulse train carries at most"):
        rates.require_row_rate(planned, [bytes(6)], 1e6)

    on_spi = with_extras(DESIGN, sensor=Sensor("spi", 3, 1, 1))
    extra_luts = Plan.of(DESIGN, BOARD).resources.luts - Plan.of(on_spi, BOARD).resources.luts
    weight = FAMILIES[BOARD.family].lut_weights["sensor"]
    assert extra_luts == pytest.approx(weight * (1050 - 50), abs=1)


def test_the_top_level_has_the_pins_and_the_component_of_a_new_bus(registered, model):
    planned = Plan.of(DESIGN, BOARD)
    pins = pins_of(planned)
    assert [pins[port] for port in PulseBus.ports] == list(BOARD.sensor_pins[:3])
    assert [is_pulled_up(port) for port in PulseBus.ports] == [True, True, False]
    top = Top(planned, MemoryImage.of(model, DESIGN))
    assert [top.signature.members[port].flow for port in PulseBus.ports] == [In, In, Out]
    assert "top__io__sensor" in emit.rtlil(top, "top", BOARD.family)
    with pytest.raises(ThermoHDError, match="needs 3 sensor_pins"):
        pins_of(replace(planned, board=replace(BOARD, sensor_pins=BOARD.sensor_pins[:2])))


def test_a_virtual_board_classifies_the_rows_of_a_new_bus(registered, model, rng):
    rows = rng.integers(-128, 128, (20, 3))
    classes, _, _ = golden(model, model.inputs(rows))
    with virtual_device(DESIGN, model) as device:
        assert device.plan.design == DESIGN
        assert [pins.label for pins in device.port.sense(rows)] == classes
    assert len(set(classes)) > 1
