"""Everything on a board that works on bytes: the link, the core and a sensor's windows."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.core.core import Core
from thermohd.rtl.core.readout import picked, selects, tallies
from thermohd.rtl.lib.pipeline import lookup, register
from thermohd.rtl.link.controller import LinkController
from thermohd.rtl.link.hdlc import CONTENTS
from thermohd.rtl.link.packer import Packer
from thermohd.rtl.link.replay import ReplayBuffer
from thermohd.rtl.planner.plan import Plan
from thermohd.rtl.sensors.scaler import ChannelScaler
from thermohd.rtl.sensors.windows import Windows
from thermohd.rtl.spec import descriptor
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.spec.protocol import TURN
from thermohd.rtl.spec.registers import RESULT, WORD_BITS, Register

#: Between the lines and the system, as the lines see it.
WIRES = wiring.Signature(
    {
        "received": Out(wiring.Signature({"payload": Out(8), "valid": Out(1)})),
        "sent": In(stream.Signature(8)),
        "sensor": Out(CONTENTS),
        "loaded": In(1),
        "damaged": In(1),
    }
)
#: A stand-alone board's pins. `toggle` changes a cycle after the rest, for each result.
SHOWN = data.StructLayout(
    {"toggle": 1, "alarm": 1, "unsure": 1, "overrun": 1, "label": RESULT["label"].width}
)


class System(wiring.Component):
    """Starts with the model in `image`. With nothing to do, none of its registers changes."""

    def __init__(self, plan: Plan, image: MemoryImage) -> None:
        self._plan, self._image = plan, image
        super().__init__({"wires": In(WIRES), "shown": Out(SHOWN, init={"unsure": 1})})

    def elaborate(self, platform: object) -> Module:
        m, design = Module(), self._image.design
        m.submodules.link = link = LinkController(learn=design.extras.learn)
        m.submodules.packer = packer = Packer(design)
        m.submodules.replay = replay = ReplayBuffer(design, self._plan.board.family)
        m.submodules.core = core = Core(self._image)
        wiring.connect(m, packer.o, replay.i)
        wiring.connect(m, replay.o, core.samples)
        wiring.connect(m, link.bus, core.bus)
        wiring.connect(m, link.o, wiring.flipped(self.wires.sent))
        path = link.classifier

        decided, result = register(m, core.results.valid, "decided"), Signal(RESULT)
        m.d.sync += path.busy.eq(replay.busy | ~core.idle)
        m.d.comb += [
            link.i.payload.eq(self.wires.received.payload),
            link.i.valid.eq(self.wires.received.valid),
            self.wires.loaded.eq(core.loaded),
            self.wires.damaged.eq(link.damaged),
            packer.i.payload.eq(path.byte.payload),
            packer.i.valid.eq(path.byte.valid),
            packer.end.eq(path.end),
            packer.raw.eq(path.storing),
            replay.store.eq(path.storing),
            replay.clear.eq(path.clear),
            replay.start.eq(path.start),
            replay.count.eq(path.number),
            core.teach.eq(path.teach),
            core.label.eq(TURN(path.number).label),
            core.results.ready.eq(1),
            result.label.eq(core.results.payload.label),
            result.margin.eq(core.results.payload.margin),
            result.unsure.eq(core.unsure),
            path.result.eq(result),
            path.decided.eq(core.results.valid),
            path.whole.eq(packer.whole & ~replay.overflowed),
            path.model.eq(core.model),
            path.loaded.eq(core.loaded),
        ]

        counted, readings = decided & path.running & path.counting, dict[int, Value]()
        if design.extras.sensor:
            shown, readings = self._stand_alone(m, core, packer, path, decided, result)
            counted |= shown
        else:
            m.d.comb += path.granted.eq(1)
        events = {Register.RESULTS: counted, Register.UNSURE: counted & core.unsure}
        readings |= tallies(m, events, 24 if design.extras.sensor else 16)
        readings |= tallies(m, {Register.DAMAGED: link.damaged}, 8)
        if design.extras.learn:
            readings |= tallies(m, {Register.LESSONS: path.end & path.teach}, len(path.lessons))
            m.d.comb += path.lessons.eq(readings[Register.LESSONS])
        m.d.comb += link.word.eq(core.word | self._read(m, link.bus.payload.address, readings))
        return m

    def _read(self, m: Module, address: Value, readings: dict[int, Value]) -> Value:
        """This is ready no later than the core's own word."""
        text = descriptor.descriptor_of(self._plan.design, self._plan.clock_mhz).encode()
        words = [int.from_bytes(text[at : at + 4], "little") for at in range(0, len(text), 4)]
        bits = (len(words) - 1).bit_length()
        described = register(m, address[bits:] == Register.DESCRIPTION >> bits, "described")
        text_word = Mux(described, lookup(words, address[:bits], WORD_BITS), 0)
        chosen = selects(m, address, readings)
        found, _ = picked(m, ((select, readings[at]) for at, select in chosen.items()))
        return found | register(m, text_word, "text")

    def _stand_alone(
        self,
        m: Module,
        core: Core,
        packer: Packer,
        path: wiring.PureInterface,
        decided: Value,
        result: data.View,
    ) -> tuple[Value, dict[int, Value]]:
        """A pulse for each result that is shown, and the registers to add."""
        m.submodules.scaler = scaler = ChannelScaler(self._image)
        m.submodules.windows = windows = Windows(self._image.design)
        wiring.connect(m, core.channels, scaler.channels)
        wiring.connect(m, scaler.o, windows.i)
        wiring.connect(m, wiring.flipped(self.wires.sensor), scaler.i)
        m.d.sync += path.granted.eq(path.claim & (path.granted | ~windows.busy))
        m.d.comb += [
            scaler.loaded.eq(core.loaded),
            windows.loaded.eq(core.loaded),
            windows.wait.eq(path.claim | path.granted),
            windows.o.ready.eq(~packer.o.valid),
            windows.decided.eq(decided),
        ]
        with m.If(~path.granted):
            m.d.comb += [packer.i.payload.eq(windows.o.payload), packer.i.valid.eq(windows.o.valid)]
            m.d.comb += packer.end.eq(windows.end)

        shown, latest, showing = self.shown, Signal(RESULT, init={"unsure": 1}), windows.good
        with m.If(showing):
            m.d.sync += [latest.eq(result), shown.alarm.eq(core.alarms.bit_select(result.label, 1))]
        m.d.comb += [shown.label.eq(latest.label), shown.unsure.eq(latest.unsure)]
        m.d.sync += shown.toggle.eq(shown.toggle ^ register(m, showing, "showing"))
        m.d.sync += shown.overrun.eq(core.loaded & (shown.overrun | windows.overrun | windows.lost))
        with m.If(~core.loaded):
            m.d.sync += latest.unsure.eq(1)
        counts = tallies(
            m, {Register.ROWS: scaler.o.intact, Register.SATURATED: scaler.saturated}, 24
        )
        counts |= tallies(
            m, {Register.LOST_ROWS: windows.lost, Register.OVERRUNS: windows.overrun}, 16
        )
        return showing, counts | {Register.LATEST: latest.as_value()}
