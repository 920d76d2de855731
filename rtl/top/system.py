"""The part of a board's design that works on bytes: the link, the core and the sensor's path."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.core.core import Core
from thermohd.rtl.core.readout import (
    check_implemented,
    decode_address,
    event_counters,
    read_multiplexer,
)
from thermohd.rtl.lib.pipeline import lookup, register, transfer, wire
from thermohd.rtl.link.controller import LinkController
from thermohd.rtl.link.hdlc import CONTENTS
from thermohd.rtl.link.packer import Packer
from thermohd.rtl.link.replay import ReplayBuffer
from thermohd.rtl.planner.plan import Plan
from thermohd.rtl.sensors.scaler import ChannelScaler
from thermohd.rtl.sensors.windows import Windows
from thermohd.rtl.spec import descriptor
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.spec.register_types import Block
from thermohd.rtl.spec.registers import RESULT, WORD_BITS, Register

#: The signals between a board's pin logic and its `System`, as the pin logic sees them.
WIRES = wiring.Signature(
    {
        "received": Out(wiring.Signature({"payload": Out(8), "valid": Out(1)})),
        "sent": In(stream.Signature(8)),
        "sensor": Out(CONTENTS),
        "loaded": In(1),
        "damaged": In(1),
    }
)
#: The result pins of a stand-alone board.
RESULT_PINS = data.StructLayout(
    {"toggle": 1, "alarm": 1, "unsure": 1, "overrun": 1, "label": RESULT["label"].width}
)


class System(wiring.Component):
    """The core with its host link and, on a stand-alone board, its sensor input.

    The host's bytes pass through the link controller and the packer to the core, or into the replay
    buffer, which later plays them through the packer. A sensor's rows pass through the scaler and
    the window buffer, and join that path at the packer whenever no request from the host is using
    it. `Plan` gives the latencies.

    With nothing to do, none of its registers changes, so a simulator may skip idle cycles. Reset
    drops the requests and samples under way and clears the counters. It keeps the model.

    Parameters
    ----------
    plan : Plan
        The board and its clock.
    image : MemoryImage
        The design, and the model that it holds at power-on.

    Members
    -------
    wires : In(WIRES)
        The signals to and from the pin logic, which follow with their directions here.
    wires.received : In
        The bytes from the host, or from the boot flash. They cannot be stalled.
    wires.sent : Out(stream.Signature(8))
        The bytes to the host.
    wires.sensor : In(CONTENTS)
        The bytes of the sensor's rows. Only a stand-alone design uses them.
    wires.loaded : Out(1)
        The core holds a whole model.
    wires.damaged : Out(1)
        A pulse for each damaged link packet.
    shown : Out(RESULT_PINS)
        The result pins of a stand-alone board. `label`, `alarm` and `unsure` hold the latest
        result, and `toggle` changes one cycle after them for each result. `unsure` is also high
        after reset and while there is no model. `overrun` rises when a window is dropped or a row
        is lost, and stays high until reset or the next upload.
    """

    def __init__(self, plan: Plan, image: MemoryImage) -> None:
        self._plan = plan
        self._image = image
        super().__init__({"wires": In(WIRES), "shown": Out(RESULT_PINS, init={"unsure": 1})})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design = self._image.design
        m.submodules.link = link = LinkController(learn=design.extras.learn)
        m.submodules.packer = packer = Packer(design)
        m.submodules.replay = replay = ReplayBuffer(design, self._plan.board.family)
        m.submodules.core = core = Core(self._image, back_pressure=False)
        wiring.connect(m, packer.stored, replay.i)
        wiring.connect(m, replay.o, packer.replayed)
        wiring.connect(m, packer.o, core.samples)
        wiring.connect(m, link.bus, core.bus)
        wiring.connect(m, link.o, wiring.flipped(self.wires.sent))
        request = link.classifier

        # The core's `unsure` follows the rest of its result by a cycle.
        result = Signal(RESULT)
        result_valid = register(m, core.results.valid, "result_valid")
        m.d.sync += request.busy.eq(replay.busy | packer.o.valid | ~core.idle)
        m.d.comb += [
            link.i.payload.eq(self.wires.received.payload),
            link.i.valid.eq(self.wires.received.valid),
            self.wires.loaded.eq(core.loaded),
            self.wires.damaged.eq(link.damaged),
            packer.i.payload.eq(request.byte.payload),
            packer.i.valid.eq(request.byte.valid),
            packer.end.eq(request.end),
            packer.storing.eq(request.storing),
            replay.clear.eq(~request.storing),
            replay.start.eq(request.start),
            replay.last.eq(packer.at_last_beat & request.last_sample),
            request.sample_played.eq(packer.sample_played),
            core.teach.eq(request.teach),
            core.label.eq(request.label),
            core.results.ready.eq(1),
            result.label.eq(core.results.payload.label),
            result.margin.eq(core.results.payload.margin),
            result.unsure.eq(core.unsure),
            request.result.eq(result),
            request.result_valid.eq(core.results.valid),
            request.length_valid.eq(packer.length_valid & ~replay.overflowed),
            request.model.eq(core.model),
            request.loaded.eq(core.loaded),
        ]

        count_result = result_valid & request.counting
        values: dict[int, Value] = {}
        if design.extras.sensor:
            windows, values = self._add_sensor_path(m, core, packer, request, result_valid)
            values[Register.LATEST] = self._drive_result_pins(m, core, windows, result)
            count_result |= windows.result_usable
        else:
            m.d.comb += request.granted.eq(1)
        count_result = wire(m, count_result, "count_result")
        events = {
            Register.RESULTS: count_result,
            Register.UNSURE: count_result & core.unsure,
            Register.DAMAGED: link.damaged,
            Register.LESSONS: request.end & request.teach,
        }
        values |= event_counters(m, design, Block.BOARD, events)
        m.d.comb += request.lesson_count.eq(values.get(Register.LESSONS, 0))
        m.d.comb += [
            link.core_word.eq(core.word),
            link.board_word.eq(self._read_registers(m, link.bus, values)),
        ]
        return m

    def _read_registers(self, m: Module, bus: stream.Interface, values: dict[int, Value]) -> Value:
        """Return the word that `bus` reads among `values` and DESCRIPTION.

        It comes for one cycle, one or two after the transfer, and is 0 for another address.
        """
        check_implemented(self._image.design, Block.BOARD, [*values, Register.DESCRIPTION])
        address, reading = bus.payload.address, transfer(bus) & ~bus.payload.write
        text = descriptor.descriptor_of(self._plan.design, self._plan.clock_mhz).encode()
        words = [int.from_bytes(text[n : n + 4], "little") for n in range(0, len(text), 4)]
        index_bits = (len(words) - 1).bit_length()
        selects = decode_address(m, address, values)
        (in_description,) = decode_address(m, address, [Register.DESCRIPTION], index_bits).values()
        other_access = register(m, ~(reading & in_description), "description_unread")
        description_word = Mux(other_access, 0, lookup(words, address[:index_bits], WORD_BITS))
        word, _ = read_multiplexer(m, zip(selects.values(), values.values(), strict=True), reading)
        return word | register(m, description_word, "description_word")

    def _add_sensor_path(
        self,
        m: Module,
        core: Core,
        packer: Packer,
        request: wiring.PureInterface,
        result_valid: Value,
    ) -> tuple[Windows, dict[int, Value]]:
        """Feed the packer with windows of the sensor's rows while the host is not using it.

        Returns the window buffer, and the sensor's counters by address.
        """
        design = self._image.design
        m.submodules.scaler = scaler = ChannelScaler(self._image)
        m.submodules.windows = windows = Windows(design)
        wiring.connect(m, core.channels, scaler.channels)
        wiring.connect(m, scaler.o, windows.i)
        wiring.connect(m, wiring.flipped(self.wires.sensor), scaler.i)
        m.d.sync += request.granted.eq(request.claim & (request.granted | ~windows.busy))
        m.d.comb += [
            scaler.loaded.eq(core.loaded),
            windows.loaded.eq(core.loaded),
            windows.wait.eq(request.claim | request.granted),
            windows.o.ready.eq(~packer.o.valid),
            windows.result_valid.eq(result_valid),
        ]
        with m.If(~request.granted):
            m.d.comb += [
                packer.i.payload.eq(windows.o.payload),
                packer.i.valid.eq(windows.o.valid),
                packer.end.eq(windows.end),
            ]
        events = {
            Register.ROWS: scaler.o.intact,
            Register.SATURATED: scaler.saturated,
            Register.LOST_ROWS: windows.lost,
            Register.OVERRUNS: windows.overrun,
        }
        return windows, event_counters(m, design, Block.BOARD, events)

    def _drive_result_pins(
        self, m: Module, core: Core, windows: Windows, result: data.View
    ) -> Value:
        """Show each window's result on `shown`, and return the word of the latest one."""
        pins = self.shown
        latest_result = Signal(RESULT, init={"unsure": 1})
        with m.If(windows.result_usable):
            m.d.sync += [
                latest_result.eq(result),
                pins.alarm.eq(core.alarms.bit_select(result.label, 1)),
            ]
        with m.If(~core.loaded):
            m.d.sync += latest_result.unsure.eq(1)
        m.d.comb += [pins.label.eq(latest_result.label), pins.unsure.eq(latest_result.unsure)]
        m.d.sync += [
            pins.toggle.eq(pins.toggle ^ register(m, windows.result_usable, "pins_updated")),
            pins.overrun.eq(core.loaded & (pins.overrun | windows.overrun | windows.lost)),
        ]
        return latest_result.as_value()
