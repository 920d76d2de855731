"""The double-buffered store for the sample being encoded."""

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.rtl.lib.pipeline import counter, ram_attributes, sample_stream, transfer
from thermohd.rtl.spec.design import Design


class SampleBuffer(wiring.Component):
    """Two pages that each hold a sample, so that one loads while the other is read.

    Word w of a sample is at address w // `banks` of bank w % `banks`, and features past the last
    read 0. A sample can be read from the cycle after its last beat. Reset empties both pages.

    Parameters
    ----------
    design
        The design, which gives the number of features and the width of the input.
    banks
        The number of words in one read.
    depth
        The number of addresses in a bank, which is at least enough for a sample.
    copies
        The number of copies of the banks, each of which has its own addresses.
    word
        The number of features in a word, the first in its lowest bits.

    Members
    -------
    i : In(stream)
        Samples. `last` ends each, so one of the wrong length spoils only its own result.
    pause : In(1)
        Makes `i` refuse input in the next cycle.
    will_be_full : Out(1)
        High if there will be a whole sample to read in the next cycle.
    address : In(array)
        The address to read in each bank of each copy.
    read : In(1)
        Enables the read.
    values : Out(array)
        The words at those addresses, in the cycle after one with `read` high.
    release : In(1)
        Marks the sample's last read. Its page can load again in the next cycle.
    """

    def __init__(self, design: Design, *, banks: int, depth: int, copies: int, word: int) -> None:
        self._design, self._banks, self._word = design, banks, word
        encoder = design.geometry.encoder
        self._depth = depth
        if design.beat_features % word or banks * word % design.beat_features:
            raise ThermoHDError(
                f"input lanes must hold whole words of {word} features and divide the {banks} "
                f"banks, not {design.beat_features} features"
            )
        super().__init__(
            {
                "i": In(sample_stream(signed(INPUT_BITS), design.folding.input_lanes)),
                "pause": In(1),
                "will_be_full": Out(1),
                "address": In(data.ArrayLayout(range(max(self._depth, 2)), copies * banks)),
                "read": In(1),
                "release": In(1),
                "values": Out(
                    data.ArrayLayout(signed(word * encoder.feature_bits), copies * banks)
                ),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, lanes = self._design, self._design.beat_features // self._word
        encoder = design.geometry.encoder
        word_bits = self._word * encoder.feature_bits

        write_page = Signal()
        read_page = Signal()
        any_full = Signal()
        both_full = Signal()
        refusing = Signal(init=1)
        loaded = transfer(self.i) & self.i.payload.last
        m.d.comb += [
            self.i.ready.eq(~refusing),
            self.will_be_full.eq(loaded | both_full | any_full & ~self.release),
        ]
        m.d.sync += [write_page.eq(write_page ^ loaded), read_page.eq(read_page ^ self.release)]
        stays_both = (both_full | any_full & loaded) & ~self.release
        m.d.sync += [
            any_full.eq(self.will_be_full),
            both_full.eq(stays_both),
            refusing.eq(stays_both | self.pause),
        ]

        beat, final = counter(m, design.input_beats, transfer(self.i), clear=loaded, name="beat")
        group_bits = (self._banks // lanes).bit_length() - 1
        for port, value in enumerate(self.values):
            bank = port % self._banks
            if bank * self._word >= encoder.features:
                continue
            memory = m.submodules[f"bank{port}"] = Memory(
                shape=signed(word_bits),
                depth=2 * self._depth,
                init=[],
                attrs=ram_attributes(design.folding.bank_style),
            )
            group, lane = divmod(bank, lanes)
            # Of this lane's word in the last beat, only these bits belong to the sample.
            before = ((design.input_beats - 1) * lanes + lane) * word_bits
            real_bits = encoder.features * encoder.feature_bits - before
            incoming = self.i.payload.data.as_value().word_select(lane, word_bits)
            if 0 < real_bits < word_bits:
                incoming = Cat(incoming[:real_bits], Mux(final, 0, incoming[real_bits:]))
            chosen = beat[:group_bits] == group if group_bits else 1
            write, read = memory.write_port(), memory.read_port()
            # The enable does not wait for `valid`, which comes too late for a RAM of flip-flops.
            # Whatever is written in a gap is replaced by the beat that follows.
            m.d.comb += [
                write.en.eq(self.i.ready & chosen & Mux(real_bits <= 0, ~final, 1)),
                write.addr.eq(Cat(write_page, beat[group_bits:])),
                write.data.eq(incoming),
                read.en.eq(self.read),
                read.addr.eq(Cat(read_page, self.address[port])),
                value.eq(read.data),
            ]
        return m
