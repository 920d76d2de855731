"""Everything on a board that works on bits: its serial lines and its flash."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib.pipeline import register
from thermohd.rtl.lib.uart import Receiver, Transmitter
from thermohd.rtl.link.flash_boot import FlashReader
from thermohd.rtl.link.hdlc import Deframer
from thermohd.rtl.planner.plan import Plan
from thermohd.rtl.sensors.spi import SpiReceiver
from thermohd.rtl.spec.protocol import FLAG, SILENCE_BITS

from .system import WIRES


class BoardIO(wiring.Component):
    """Pins to bytes and back.

    sensor: its data, and for SPI its clock and select.
    flash: select, clock and command. Where a design boots, the flash holds the requests that load
        the model, and takes the host's place until that is in or a frame is damaged.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        super().__init__(
            {
                "rx": In(1, init=1),
                "tx": Out(1, init=1),
                "sensor": In(3, init=0b101),
                "flash": Out(3, init=0b001),
                "flash_data": In(1),
                "wires": Out(WIRES),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan, wires = Module(), self._plan, self.wires
        received, sent = wires.received, wires.sent
        m.submodules.receiver = receiver = Receiver(plan.divisor(plan.board.baud))
        m.submodules.transmitter = transmitter = Transmitter(plan.divisor(plan.board.baud))
        m.d.comb += [
            receiver.pin.eq(self.rx),
            self.tx.eq(transmitter.pin),
            transmitter.i.payload.eq(sent.payload),
            transmitter.i.valid.eq(sent.valid),
            sent.ready.eq(transmitter.i.ready),
        ]

        with m.If(receiver.o.valid):
            m.d.sync += received.payload.eq(receiver.o.payload)
        m.d.sync += received.valid.eq(receiver.o.valid)
        if plan.design.extras.sensor:
            self._time_out(m, receiver.o)
        if plan.design.boots:
            m.submodules.flash = flash = FlashReader()
            m.d.comb += [
                self.flash.eq(Cat(flash.select, flash.clock, flash.command)),
                flash.data.eq(self.flash_data),
                flash.stop.eq(register(m, wires.loaded | wires.damaged, "booted")),
            ]
            with m.If(flash.active):
                m.d.sync += [received.payload.eq(flash.o.payload), received.valid.eq(flash.o.valid)]
                m.d.comb += [transmitter.i.valid.eq(0), sent.ready.eq(1)]
        if sensor := plan.design.extras.sensor:
            rows = self._spi(m) if sensor.bus == "spi" else self._uart(m)
            wiring.connect(m, rows, wiring.flipped(wires.sensor))
        return m

    def _time_out(self, m: Module, heard: stream.Interface) -> None:
        """End a frame that the host left open, or it would keep the core from the sensor."""
        open_, silence = Signal(), Signal(SILENCE_BITS + 1)
        m.d.sync += silence.eq(Mux(open_ & ~heard.valid, silence + 1, 0))
        with m.If(heard.valid):
            m.d.sync += open_.eq(heard.payload != FLAG)
        with m.Elif(open_ & silence[-1]):
            m.d.sync += [self.wires.received.payload.eq(FLAG), self.wires.received.valid.eq(1)]
            m.d.sync += open_.eq(0)

    def _spi(self, m: Module) -> wiring.PureInterface:
        m.submodules.sensor = spi = SpiReceiver()
        m.d.comb += Cat(spi.data, spi.clock, spi.select).eq(self.sensor)
        return spi.o

    def _uart(self, m: Module) -> wiring.PureInterface:
        m.submodules.sensor = uart = Receiver(self._plan.divisor(self._plan.board.sensor_baud))
        m.submodules.rows = rows = Deframer()
        wiring.connect(m, uart.o, rows.i)
        m.d.comb += uart.pin.eq(self.sensor[0])
        return rows.o
