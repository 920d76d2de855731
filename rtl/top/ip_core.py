"""The exported core's top level: AXI4-Stream for samples and results, and registers on a bus."""

import zlib
from functools import reduce
from operator import or_

from amaranth import ClockDomain, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.rtl.core.core import IN_FLIGHT, Core
from thermohd.rtl.core.readout import (
    check_implemented,
    decode_address,
    event_counters,
    read_multiplexer,
)
from thermohd.rtl.lib.pipeline import counter, register, transfer, wire
from thermohd.rtl.spec.descriptor import descriptor_of
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.spec.register_types import Access, Block
from thermohd.rtl.spec.registers import (
    HOLD,
    RESULT,
    WORD_BITS,
    Register,
    register_widths,
    registers_in,
)

from .buses import REGISTER_PORT, Bus

#: The cycles that `IpCore` adds to the latency of the core inside it.
ADDED_LATENCY = 2


def design_hash(design: Design) -> int:
    """Return the value of the DESIGN register: the CRC-32 of the design's descriptor."""
    return zlib.crc32(descriptor_of(design, clock_mhz=0).encode())


class IpCore(wiring.Component):
    """The core with standard interfaces, for use in another FPGA design.

    Each sample gives one result, in order, `ADDED_LATENCY` cycles later than `Core` gives it. No
    register access ever waits for a stream: one that would have to is refused with a bus error.
    The datasheet that `thermohd export` writes has the registers and the timing of one design.

    Reset drops the samples under way, and clears the counters, HOLD and POINTER. It keeps the
    model, but can cut a lesson short.

    Parameters
    ----------
    image : MemoryImage
        The design, and the model that it holds at power-on.
    bus : Bus
        The protocol of the register bus.

    Members
    -------
    aclk : In(1)
        The only clock.
    aresetn : In(1)
        The reset, which is synchronous and active low.
    s_axis_tdata : In(8 * input_lanes)
        One beat of a sample: signed bytes, with the first feature in the low bits.
    s_axis_tuser : In(1 + label_bits)
        Present only with a learner, and read on a sample's last beat. If bit 0 is set, the core
        learns the sample as the class in the bits above.
    s_axis_tlast : In(1)
        High on the last beat of a sample.
    s_axis_tvalid : In(1)
    s_axis_tready : Out(1)
        The handshake of the samples.
    m_axis_tdata : Out(32)
        A result, with the layout `RESULT`.
    m_axis_tuser : Out(1)
        The sample had the wrong length. Only the `unsure` bit of its result is set.
    m_axis_tlast : Out(1)
        Always high, since a result is a single beat.
    m_axis_tvalid : Out(1)
    m_axis_tready : In(1)
        The handshake of the results.
    <each of bus.ports>
        The register bus.
    """

    def __init__(self, image: MemoryImage, bus: Bus) -> None:
        self._image = image
        self._bus = bus
        design = image.design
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
        events = self._connect_streams(m, core)
        counts = event_counters(m, self._image.design, Block.EXPORT, events)
        self._connect_registers(m, core, counts)
        return m

    def _connect_streams(self, m: Module, core: Core) -> dict[Register, Value]:
        """Connect the two AXI4-Stream ports to the core, and return the counters' events.

        After a sample of the wrong length, no other enters the core until that sample's result is
        out. The result to mark is therefore the last one that the core owes.
        """
        design, samples, tlast = self._image.design, core.samples, self.s_axis_tlast
        dropping_extra_beats = Signal()
        wrong_length = Signal()
        sample_ends = wire(m, transfer(samples) & samples.payload.last, "sample_ends")
        _, final_beat = counter(
            m, design.input_beats, transfer(samples), clear=sample_ends, name="beat"
        )
        m.d.comb += [
            samples.valid.eq(self.s_axis_tvalid & ~dropping_extra_beats & ~wrong_length),
            samples.payload.data.eq(self.s_axis_tdata),
            samples.payload.last.eq(tlast | final_beat),
            self.s_axis_tready.eq(dropping_extra_beats | samples.ready & ~wrong_length),
        ]
        if design.extras.learn:
            m.d.comb += core.teach.eq(self.s_axis_tuser[0] & tlast & final_beat)
            m.d.comb += core.label.eq(self.s_axis_tuser[1:])
        with m.If(self.s_axis_tvalid & self.s_axis_tready):
            m.d.sync += dropping_extra_beats.eq((dropping_extra_beats | final_beat) & ~tlast)
        with m.If(sample_ends):
            m.d.sync += wrong_length.eq(tlast != final_beat)

        results_owed = Signal(range(IN_FLIGHT))
        result_taken = Signal()
        result_invalid = wire(m, wrong_length & (results_owed == 1), "result_invalid")
        result = RESULT(self.m_axis_tdata)
        # The core's `unsure` follows the rest of its result by a cycle.
        label = register(m, core.results.payload.label, "taken_label")
        margin = register(m, core.results.payload.margin, "taken_margin")
        m.d.comb += [
            core.results.ready.eq(~result_taken & ~self.m_axis_tvalid),
            self.m_axis_tlast.eq(1),
        ]
        m.d.sync += [
            result_taken.eq(transfer(core.results)),
            results_owed.eq(results_owed + sample_ends - result_taken),
        ]
        with m.If(self.m_axis_tready):
            m.d.sync += self.m_axis_tvalid.eq(0)
        with m.If(result_taken):
            m.d.sync += [
                self.m_axis_tvalid.eq(1),
                self.m_axis_tuser.eq(result_invalid),
                result.label.eq(Mux(result_invalid, 0, label)),
                result.margin.eq(Mux(result_invalid, 0, margin)),
                result.unsure.eq(result_invalid | core.unsure),
            ]
        with m.If(result_taken & result_invalid):
            m.d.sync += wrong_length.eq(0)
        classified = result_taken & ~result_invalid
        return {
            Register.RESULTS: classified,
            Register.UNSURE: classified & core.unsure,
            Register.DAMAGED: result_taken & result_invalid,
        }

    def _connect_registers(self, m: Module, core: Core, counts: dict[int, Value]) -> None:
        """Serve the register bus from this block's own registers and from the core's bus."""
        design = self._image.design
        port = REGISTER_PORT.create(path=("registers",))
        self._bus.connect(m, self, port)
        access, payload = port.access, port.access.payload

        pointer = Signal(Register.POINTER.bits(design, Block.EXPORT))
        hold = Signal(HOLD, name="hold_register")
        core_stopped = register(m, core.hold & core.held, "core_stopped")
        m.d.comb += [hold.request.eq(core.hold), hold.held.eq(core_stopped & core.hold)]
        values = counts | {
            Register.DESIGN: Const(design_hash(design), WORD_BITS),
            Register.HOLD: hold.as_value(),
            Register.POINTER: pointer,
        }
        selects = decode_address(m, payload.address, [*values, Register.DATA])
        check_implemented(design, Block.EXPORT, selects)
        own_word, _ = read_multiplexer(m, ((selects[at], value) for at, value in values.items()))

        indirect = selects[Register.DATA]
        in_model = payload.address.matches(*register_widths(design))
        needs_hold = wire(m, indirect | payload.write & in_model, "access_needs_hold")
        writable = registers_in(design, Block.EXPORT, access=Access.READ_WRITE)
        always_writable = reduce(or_, (selects[address] for address in writable))
        allowed = Mux(needs_hold, hold.held, ~payload.write | always_writable)
        refused = wire(m, ~allowed | payload.write & ~payload.all_bytes, "access_refused")
        # Every read goes to the core too, which gives 0 for an address that is not its own.
        to_core = wire(m, ~refused & (needs_hold | ~payload.write), "access_to_core")
        m.d.comb += [
            core.bus.payload.address.eq(Mux(indirect, pointer, payload.address)),
            core.bus.payload.word.eq(payload.word),
            core.bus.payload.write.eq(payload.write),
        ]

        # One bit for each of the two cycles that decoding the address takes.
        decoding = Signal(2)
        m.d.sync += [decoding.eq(decoding << 1), access.ready.eq(0)]
        with m.If(access.valid & ~access.ready & ~decoding.any() & ~core.bus.valid):
            m.d.sync += decoding.eq(1)
        with m.If(decoding[-1]):
            m.d.sync += [
                port.refused.eq(refused),
                port.word.eq(0),
                core.bus.valid.eq(to_core),
                access.ready.eq(~to_core),
            ]
            with m.If(~refused & payload.write & selects[Register.HOLD]):
                m.d.sync += core.hold.eq(HOLD(payload.word[: HOLD.size]).request)
            with m.If(~refused & payload.write & selects[Register.POINTER]):
                m.d.sync += pointer.eq(payload.word)
        with m.If(transfer(core.bus)):
            m.d.sync += [
                core.bus.valid.eq(0),
                access.ready.eq(1),
                pointer.eq(pointer + indirect),
                port.word.eq(core.word | own_word),
            ]
