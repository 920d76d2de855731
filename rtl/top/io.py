"""The part of a board that works on bits: the host link, the sensor bus and the flash."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib.pipeline import register
from thermohd.rtl.link import link_of
from thermohd.rtl.link.flash_boot import FlashReader
from thermohd.rtl.link.interface import Interface
from thermohd.rtl.planner.plan import Plan
from thermohd.rtl.sensors import bus_of
from thermohd.rtl.spec.protocol import FLAG, SILENCE_BITS

from .system import WIRES

#: The ports of the configuration flash, in the order of a board's `flash_pins`.
FLASH_PORTS = {
    "flash_select": Out(1, init=1),
    "flash_clock": Out(1),
    "flash_command": Out(1),
    "flash_data": In(1),
}


class BoardIO(wiring.Component):
    """Converts between the board's pins and the byte streams of `System`.

    A byte from the host reaches `wires.received` in the cycle in which the link gives it. In a
    design that boots from the flash, the flash holds the requests that load the model. After each
    reset it takes the host's place, and replies are discarded, until the model is loaded or a
    packet is damaged.

    Parameters
    ----------
    plan : Plan
        Gives the board, the clock, the host link and the sensor bus.

    Members
    -------
    the host link's `ports` : In(1) or Out(1)
        For the UART, these are `rx` and `tx`.
    the sensor bus's `ports` : In(1) or Out(1)
        Only a stand-alone design has them.
    flash_select, flash_clock, flash_command : Out(1)
        The outputs to the flash. They stay idle unless the design boots from it.
    flash_data : In(1)
        The input from the flash.
    wires : Out(WIRES)
        The connection to `System`.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._link = link_of(plan.design)
        self._bus = bus_of(plan.design)
        sensor_ports = self._bus.ports if self._bus else {}
        super().__init__({**self._link.ports, **sensor_ports, **FLASH_PORTS, "wires": Out(WIRES)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        received, sent = self.wires.received, self.wires.sent
        m.submodules.link = link = self._component_on_pins(m, self._link)
        m.d.comb += [
            link.i.payload.eq(sent.payload),
            link.i.valid.eq(sent.valid),
            sent.ready.eq(link.i.ready),
        ]
        # The payload rests at 0 between bytes, which lets a simulator skip `System` meanwhile.
        with m.If(link.o.valid):
            m.d.comb += [received.payload.eq(link.o.payload), received.valid.eq(1)]
        if self._bus:
            m.submodules.sensor = sensor = self._component_on_pins(m, self._bus)
            wiring.connect(m, sensor.o, wiring.flipped(self.wires.sensor))
            self._close_stalled_packets(m, link.o)
        if self._plan.design.boots:
            self._boot_from_flash(m, link.i)
        return m

    def _component_on_pins(self, m: Module, interface: Interface) -> wiring.Component:
        """Return the component of `interface`, with its ports wired to ours of the same names."""
        component = interface.component(self._plan.board, self._plan.clock_mhz)
        for name in interface.ports_with(In):
            m.d.comb += getattr(component, name).eq(getattr(self, name))
        for name in interface.ports_with(Out):
            m.d.comb += getattr(self, name).eq(getattr(component, name))
        return component

    def _close_stalled_packets(self, m: Module, from_host: stream.Interface) -> None:
        """Insert a flag if the host stops in mid-packet, which keeps the core from the sensor."""
        received = self.wires.received
        packet_open = Signal()
        silent_cycles = Signal(SILENCE_BITS + 1)
        m.d.sync += silent_cycles.eq(Mux(packet_open & ~from_host.valid, silent_cycles + 1, 0))
        with m.If(from_host.valid):
            m.d.sync += packet_open.eq(from_host.payload != FLAG)
        with m.Elif(packet_open & silent_cycles[-1]):
            m.d.sync += packet_open.eq(0)
            m.d.comb += [received.payload.eq(FLAG), received.valid.eq(1)]

    def _boot_from_flash(self, m: Module, to_host: stream.Interface) -> None:
        """Add the flash reader, which overrides the host link while it is active."""
        wires = self.wires
        m.submodules.flash = flash = FlashReader()
        m.d.comb += [
            self.flash_select.eq(flash.select),
            self.flash_clock.eq(flash.clock),
            self.flash_command.eq(flash.command),
            flash.data.eq(self.flash_data),
            flash.stop.eq(register(m, wires.loaded | wires.damaged, "boot_ended")),
        ]
        with m.If(flash.active):
            m.d.comb += wires.received.payload.eq(flash.o.payload)
            m.d.comb += wires.received.valid.eq(flash.o.valid)
            m.d.comb += [to_host.valid.eq(0), wires.sent.ready.eq(1)]
