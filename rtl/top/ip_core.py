"""The core as others instantiate it: AXI4-Stream in and out, and registers on a bus."""

import zlib

from amaranth import Cat, ClockDomain, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.rtl.core.core import IN_FLIGHT, Core
from thermohd.rtl.core.readout import picked, selects, tallies
from thermohd.rtl.lib.pipeline import counter, register, transfer
from thermohd.rtl.spec.descriptor import descriptor_of
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.memory_image import MemoryImage, register_widths
from thermohd.rtl.spec.registers import ADDRESS_BITS, RESULT, WORD_BITS, Register

from .buses import REGISTERS, Bus

#: Cycles that the wrapper adds to the core's latency.
LATENCY = 2


def design_hash(design: Design) -> int:
    return zlib.crc32(descriptor_of(design, 0).encode())


class IpCore(wiring.Component):
    """See the datasheet that `export` writes. No access to a register ever waits for a stream."""

    def __init__(self, image: MemoryImage, bus: Bus) -> None:
        self._image, self._bus, design = image, bus, image.design
        label_bits = (design.geometry.classes - 1).bit_length()
        super().__init__(
            {
                "aclk": In(1),
                "aresetn": In(1),
                "s_axis_tdata": In(INPUT_BITS * design.folding.input_lanes),
                **({"s_axis_tuser": In(1 + label_bits)} if design.extras.learn else {}),
                "s_axis_tlast": In(1),
                "s_axis_tvalid": In(1),
                "s_axis_tready": Out(1),
                "m_axis_tdata": Out(RESULT.size),
                "m_axis_tuser": Out(1),
                "m_axis_tlast": Out(1),
                "m_axis_tvalid": Out(1),
                "m_axis_tready": In(1),
                **bus.ports,
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain()
        m.d.comb += [sync.clk.eq(self.aclk), sync.rst.eq(~self.aresetn)]
        m.submodules.core = core = Core(self._image)
        self._registers(m, core, tallies(m, self._streams(m, core), WORD_BITS))
        return m

    def _streams(self, m: Module, core: Core) -> dict[Register, Value]:
        """Returns the events to count.

        Nothing follows a frame of the wrong length into the core, so its result is the last one.
        """
        samples, last = core.samples, self.s_axis_tlast
        dropping, bad = Signal(), Signal()
        ending = transfer(samples) & samples.payload.last
        _, final = counter(
            m, self._image.design.input_beats, transfer(samples), clear=ending, name="beat"
        )
        m.d.comb += [
            samples.valid.eq(self.s_axis_tvalid & ~dropping & ~bad),
            samples.payload.data.eq(self.s_axis_tdata),
            samples.payload.last.eq(last | final),
            self.s_axis_tready.eq(dropping | samples.ready & ~bad),
        ]
        if self._image.design.extras.learn:
            m.d.comb += core.teach.eq(self.s_axis_tuser[0] & last & final)
            m.d.comb += core.label.eq(self.s_axis_tuser[1:])
        with m.If(self.s_axis_tvalid & self.s_axis_tready):
            m.d.sync += dropping.eq((dropping | final) & ~last)
        with m.If(ending):
            m.d.sync += bad.eq(last != final)

        owed, taken, result = Signal(range(IN_FLIGHT)), Signal(), RESULT(self.m_axis_tdata)
        spoilt = bad & (owed == 1)
        m.d.comb += [core.results.ready.eq(~taken & ~self.m_axis_tvalid), self.m_axis_tlast.eq(1)]
        m.d.sync += [taken.eq(transfer(core.results)), owed.eq(owed + ending - taken)]
        with m.If(self.m_axis_tready):
            m.d.sync += self.m_axis_tvalid.eq(0)
        with m.If(taken):
            m.d.sync += [
                self.m_axis_tvalid.eq(1),
                self.m_axis_tuser.eq(spoilt),
                result.label.eq(Mux(spoilt, 0, core.results.payload.label)),
                result.margin.eq(Mux(spoilt, 0, core.results.payload.margin)),
                result.unsure.eq(spoilt | core.unsure),
            ]
        with m.If(taken & spoilt):
            m.d.sync += bad.eq(0)
        good = taken & ~spoilt
        return {
            Register.RESULTS: good,
            Register.UNSURE: good & core.unsure,
            Register.DAMAGED: taken & spoilt,
        }

    def _registers(self, m: Module, core: Core, readings: dict[int, Value]) -> None:
        design, registers = self._image.design, REGISTERS.create()
        self._bus.connect(m, self, registers)
        access, payload = registers.access, registers.access.payload
        pointer, held = Signal(ADDRESS_BITS), register(m, core.hold & core.held, "held")
        readings |= {Register.DESIGN: Const(design_hash(design), WORD_BITS)}
        readings |= {Register.HOLD: Cat(core.hold, held & core.hold), Register.POINTER: pointer}
        chosen = selects(m, payload.address, [*readings, Register.DATA])
        own, _ = picked(m, ((chosen[at], value) for at, value in readings.items()))
        indirect = chosen[Register.DATA]
        in_model = payload.address.matches(*register_widths(design))
        guarded = indirect | payload.write & in_model
        settable = chosen[Register.HOLD] | chosen[Register.POINTER]
        allowed = Mux(guarded, held & core.hold, ~payload.write | settable)
        m.d.comb += [
            core.bus.payload.address.eq(Mux(indirect, pointer, payload.address)),
            core.bus.payload.word.eq(payload.word),
            core.bus.payload.write.eq(payload.write),
        ]

        # Two cycles decode the address.
        decoding = Signal(2)
        m.d.sync += [decoding.eq(decoding << 1), access.ready.eq(0)]
        with m.If(access.valid & ~access.ready & ~decoding.any() & ~core.bus.valid):
            m.d.sync += decoding.eq(1)
        with m.If(decoding[-1]):
            refused = ~allowed | payload.write & ~payload.whole
            onwards = ~refused & (guarded | ~payload.write)
            m.d.sync += [registers.refused.eq(refused), registers.word.eq(0)]
            m.d.sync += [core.bus.valid.eq(onwards), access.ready.eq(~onwards)]
            with m.If(~refused & payload.write & chosen[Register.HOLD]):
                m.d.sync += core.hold.eq(payload.word[0])
            with m.If(~refused & payload.write & chosen[Register.POINTER]):
                m.d.sync += pointer.eq(payload.word)
        with m.If(transfer(core.bus)):
            m.d.sync += [core.bus.valid.eq(0), access.ready.eq(1), pointer.eq(pointer + indirect)]
            m.d.sync += registers.word.eq(core.word | own)
