"""The double-buffered store for the sample being encoded."""

import math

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

    Feature j is at address j // `banks` of bank j % `banks`, and addresses past the last feature
    read 0. A sample can be read from the cycle after its last beat. Reset empties both pages.

    Parameters
    ----------
    design
        The design, which gives the number of features and the width of the input.
    banks
        The number of features in one read.
    copies
        The number of copies of the banks, each of which has its own addresses.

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
        The features at those addresses, in the cycle after one with `read` high.
    release : In(1)
        Marks the sample's last read. Its page can load again in the next cycle.
    """

    def __init__(self, design: Design, *, banks: int, copies: int) -> None:
        self._design, self._banks = design, banks
        self._depth = math.ceil(design.geometry.encoder.features / banks)
        lanes = design.folding.input_lanes
        if banks % lanes:
            raise ThermoHDError(f"input lanes must divide the {banks} banks, not {lanes}")
        super().__init__(
            {
                "i": In(sample_stream(signed(INPUT_BITS), lanes)),
                "pause": In(1),
                "will_be_full": Out(1),
                "address": In(data.ArrayLayout(range(max(self._depth, 2)), copies * banks)),
                "read": In(1),
                "release": In(1),
                "values": Out(data.ArrayLayout(signed(INPUT_BITS), copies * banks)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, lanes = self._design, self._design.folding.input_lanes
        features = design.geometry.encoder.features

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
            if bank >= features:
                continue
            memory = m.submodules[f"bank{port}"] = Memory(
                shape=signed(INPUT_BITS),
                depth=2 * self._depth,
                init=[],
                attrs=ram_attributes(design.folding.bank_style),
            )
            group, lane = divmod(bank, lanes)
            padding = (design.input_beats - 1) * lanes + lane >= features
            chosen = beat[:group_bits] == group if group_bits else 1
            write, read = memory.write_port(), memory.read_port()
            m.d.comb += [
                write.en.eq(transfer(self.i) & chosen & Mux(padding, ~final, 1)),
                write.addr.eq(Cat(write_page, beat[group_bits:])),
                write.data.eq(self.i.payload.data[lane]),
                read.en.eq(self.read),
                read.addr.eq(Cat(read_page, self.address[port])),
                value.eq(read.data),
            ]
        return m
