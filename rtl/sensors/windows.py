"""Sliding windows over a sensor's rows."""

import numpy as np
from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib.pipeline import counter, lookup, register
from thermohd.rtl.link.hdlc import CONTENTS
from thermohd.rtl.spec.design import Design
from thermohd.rtl.vendor.ram import Ram
from thermohd.rtl.vendor.ram_cost import RamCost

#: Cycles that each value of a window takes to reach the core.
VALUE_CYCLES = 4


def ring(design: Design) -> RamCost:
    """Room for a window, and for at least a row to arrive while it is played."""
    sensor = design.extras.sensor
    assert sensor
    return RamCost(1, 1 << ((sensor.window + 1) * sensor.channels).bit_length(), 8)


class Windows(wiring.Component):
    """Keeps the latest rows, and plays a window on `o` whenever one is due; one at a time.

    A window is only ever made of rows that followed each other, under one model. After a row is
    `lost`, the next window comes a whole window later.

    o: padded to whole beats, and followed by `end`. A value comes three cycles after `ready`.
    wait: start no window. `busy` is high from a start until the core has `decided`.
    good: with `decided`, if that result is to be shown.
    overrun: a window was skipped, or overwritten before it had been played.
    """

    def __init__(self, design: Design) -> None:
        assert design.extras.sensor
        self._design, self._sensor = design, design.extras.sensor
        inputs, outputs = ("loaded", "wait", "decided"), ("end", "busy", "good", "overrun", "lost")
        super().__init__(
            {"i": In(CONTENTS), "o": Out(stream.Signature(8))}
            | dict.fromkeys(inputs, In(1))
            | dict.fromkeys(outputs, Out(1))
        )

    def elaborate(self, platform: object) -> Module:
        m, i, sensor, depth = Module(), self.i, self._sensor, ring(self._design).depth
        size = sensor.window * sensor.channels
        m.submodules.ring = ram = Ram(depth, 8, spram=False)
        head, address = Signal(range(depth)), Signal(range(depth))
        m.d.sync += head.eq(head + i.valid)
        m.d.comb += [
            ram.write.eq(i.valid),
            ram.write_address.eq(head),
            ram.write_data.eq(i.payload),
        ]
        m.d.comb += [ram.read.eq(1), ram.read_address.eq(address), self.o.payload.eq(ram.data)]

        # The stream may be joined in the middle of a row, and that is no loss.
        needed = Signal(range(max(sensor.window, sensor.stride)), init=sensor.window - 1)
        joined, due = Signal(), Signal()
        m.d.sync += [joined.eq(self.loaded & (joined | i.intact)), self.lost.eq(joined & i.damaged)]
        m.d.sync += due.eq(i.intact & (needed == 0) & self.loaded)
        with m.If(i.damaged | ~self.loaded):
            m.d.sync += needed.eq(needed.init)
        with m.Elif(i.intact):
            m.d.sync += needed.eq(Mux(needed == 0, sensor.stride - 1, needed - 1))

        taken, unplayed, void, step = Signal(), Signal(), Signal(), Signal()
        _, crowded = counter(m, depth - size + 1, i.valid & unplayed, clear=~unplayed, name="age")
        overwritten = register(m, i.valid & unplayed & crowded & ~void, "overwritten")
        m.d.sync += self.overrun.eq(due & taken | overwritten)
        m.d.sync += void.eq(taken & (void | overwritten | ~self.loaded))
        m.d.comb += self.good.eq(self.decided & self.busy & ~void & ~unplayed)

        design = self._design
        _, final = counter(m, design.input_beats * design.folding.input_lanes, step, name="value")
        move = register(m, self._move(m, step, self.end), "move")
        m.d.sync += [self.o.valid.eq(step), self.end.eq(0)]
        with m.FSM():
            with m.State("idle"):
                with m.If(due):
                    m.d.sync += [address.eq(head - size), taken.eq(1), unplayed.eq(1)]
                    m.next = "queued"
            with m.State("queued"):
                with m.If(~self.wait):
                    m.d.sync += self.busy.eq(1)
                    m.next = "offer"
            with m.State("offer"):
                with m.If(self.o.ready):
                    m.next = "read"
            with m.State("read"):
                m.d.comb += step.eq(1)
                m.d.sync += [address.eq(address + move), unplayed.eq(~final)]
                m.next = "pass"
            with m.State("pass"):
                m.d.sync += self.end.eq(~unplayed)
                m.next = "rest"
            with m.State("rest"):
                with m.If(unplayed):
                    m.next = "offer"
                with m.Elif(self.decided):
                    m.d.sync += [taken.eq(0), self.busy.eq(0)]
                    m.next = "idle"
        return m

    def _move(self, m: Module, step: Value, clear: Value) -> Value:
        """From the value being played to the next: along a run, across channels, or onwards."""
        sensor, encoder = self._sensor, self._design.geometry.encoder
        run, bits = sensor.run(encoder), ring(self._design).depth.bit_length() - 1
        group = run * sensor.channels
        jumps = [*(np.diff(sensor.order(encoder))[group - 1 :: group].tolist() or [1])]
        _, run_end = counter(m, run, step, clear=clear, name="instant")
        _, row_end = counter(m, sensor.channels, step & run_end, clear=clear, name="channel")
        jump: Value = Const(jumps[0], bits)
        if len(set(jumps)) > 1:
            row, _ = counter(m, len(jumps), step & run_end & row_end, clear=clear, name="row")
            jump = lookup(jumps, row, bits)
        across = (1 - (run - 1) * sensor.channels) % (1 << bits)
        return Mux(run_end, Mux(row_end, jump, across), sensor.channels)[:bits]
