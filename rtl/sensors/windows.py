"""Sliding windows over a sensor's rows."""

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.rtl.lib.pipeline import counter, lookup, register
from thermohd.rtl.link.hdlc import CONTENTS
from thermohd.rtl.spec.design import Design
from thermohd.rtl.vendor.ram import Ram
from thermohd.rtl.vendor.ram_cost import RamCost

#: The cycles that each value of a window takes to reach the core.
VALUE_CYCLES = 4


def ring_buffer(design: Design) -> RamCost:
    """Return the memory for a window, and for at least one row that arrives while it is played."""
    sensor = design.extras.sensor
    assert sensor
    return RamCost(1, 1 << ((sensor.window + 1) * sensor.channels).bit_length(), 8)


class Windows(wiring.Component):
    """Keeps the latest rows in a ring buffer, and plays a window of them whenever one is due.

    One window is in progress at a time, from when it is due until `result_valid`. A window always
    consists of consecutive rows that were scaled under one model, so after a damaged row the next
    window is due a whole window later. A window is played at one value every `VALUE_CYCLES` cycles.
    Reset drops the window in progress and the rows collected so far.

    Parameters
    ----------
    design : Design
        A stand-alone design. Its sensor gives the window, the stride and the channels.

    Members
    -------
    i : In(CONTENTS)
        Rows of int8 values.
    o : Out(stream.Signature(8))
        The window's values in the encoder's order, packed into bytes and padded to whole beats.
        Unlike a usual stream, `ready` asks for a value, and if that fills a byte, `valid` pulses
        two cycles later.
    loaded : In(1)
        The core holds a complete model.
    wait : In(1)
        While it is high, no window starts to play.
    result_valid : In(1)
        Pulses when the core gives a result.
    end : Out(1)
        Pulses one cycle after the window's last value.
    busy : Out(1)
        High from when a window starts to play until `result_valid`.
    result_usable : Out(1)
        High with `result_valid` if the result belongs to a valid window, and should be shown.
    overrun : Out(1)
        Pulses if a window was skipped, or was overwritten before it had been played.
    lost : Out(1)
        Pulses for a damaged row, unless no intact row has come since the model was loaded.
    """

    def __init__(self, design: Design) -> None:
        assert design.extras.sensor
        self._design = design
        self._sensor = design.extras.sensor
        super().__init__(
            {
                "i": In(CONTENTS),
                "o": Out(stream.Signature(8)),
                "loaded": In(1),
                "wait": In(1),
                "result_valid": In(1),
                "end": Out(1),
                "busy": Out(1),
                "result_usable": Out(1),
                "overrun": Out(1),
                "lost": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, i, design, sensor = Module(), self.i, self._design, self._sensor
        depth = ring_buffer(design).depth
        window_values = sensor.window * sensor.channels
        m.submodules.ring = ram = Ram(depth, 8, spram=False)
        head = Signal(range(depth))
        play_address = Signal(range(depth))
        m.d.sync += head.eq(head + i.valid)
        m.d.comb += [
            ram.write.eq(i.valid),
            ram.write_address.eq(head),
            ram.write_data.eq(i.payload),
            ram.read.eq(1),
            ram.read_address.eq(play_address),
        ]

        # The board may start to listen in the middle of a row, which does not count as a loss.
        seen_intact_row = Signal()
        m.d.sync += seen_intact_row.eq(self.loaded & (seen_intact_row | i.intact))
        m.d.sync += self.lost.eq(seen_intact_row & i.damaged)

        rows_to_go = Signal(range(max(sensor.window, sensor.stride)), init=sensor.window - 1)
        window_due = Signal()
        m.d.sync += window_due.eq(i.intact & (rows_to_go == 0) & self.loaded)
        with m.If(i.damaged | ~self.loaded):
            m.d.sync += rows_to_go.eq(rows_to_go.init)
        with m.Elif(i.intact):
            m.d.sync += rows_to_go.eq(Mux(rows_to_go == 0, sensor.stride - 1, rows_to_go - 1))

        in_progress = Signal()
        unplayed = Signal()
        invalidated = Signal()
        read_value = Signal()
        _, ring_full = counter(
            m, depth - window_values + 1, i.valid & unplayed, clear=~unplayed, name="newer_values"
        )
        overwritten = register(m, i.valid & unplayed & ring_full & ~invalidated, "overwritten")
        m.d.sync += self.overrun.eq(window_due & in_progress | overwritten)
        m.d.sync += invalidated.eq(in_progress & (invalidated | overwritten | ~self.loaded))
        m.d.comb += self.result_usable.eq(self.result_valid & self.busy & ~invalidated & ~unplayed)

        padded_values = design.input_beats * design.beat_features
        _, last_value = counter(m, padded_values, read_value, name="value")
        address_step = register(m, self._address_step(m, read_value, self.end), "address_step")
        m.d.sync += self.end.eq(0)
        self._pack(m, read_value, ram.data)
        with m.FSM():
            with m.State("idle"):
                with m.If(window_due):
                    m.d.sync += play_address.eq(head - window_values)
                    m.d.sync += [in_progress.eq(1), unplayed.eq(1)]
                    m.next = "await core"
            with m.State("await core"):
                with m.If(~self.wait):
                    m.d.sync += self.busy.eq(1)
                    m.next = "await ready"
            with m.State("await ready"):
                with m.If(self.o.ready):
                    m.next = "read"
            with m.State("read"):
                m.d.comb += read_value.eq(1)
                m.d.sync += [play_address.eq(play_address + address_step), unplayed.eq(~last_value)]
                m.next = "send"
            with m.State("send"):
                m.d.sync += self.end.eq(~unplayed)
                m.next = "sent"
            with m.State("sent"):
                with m.If(unplayed):
                    m.next = "await ready"
                with m.Elif(self.result_valid):
                    m.d.sync += [in_progress.eq(0), self.busy.eq(0)]
                    m.next = "idle"
        return m

    def _pack(self, m: Module, read: Value, value: Value) -> None:
        """Send each `value`, which comes a cycle after `read`, on `o`, packing narrow ones."""
        encoder = self._design.geometry.encoder
        _, fills_byte = counter(m, encoder.features_per_byte, read, name="place_in_byte")
        earlier = Signal(INPUT_BITS - encoder.feature_bits, reset_less=True)
        m.d.comb += self.o.payload.eq(Cat(earlier, value))
        m.d.sync += self.o.valid.eq(read & fills_byte)
        if len(earlier):
            with m.If(register(m, read, "value_valid")):
                m.d.sync += earlier.eq(self.o.payload[encoder.feature_bits :])

    def _address_step(self, m: Module, advance: Value, clear: Value) -> Value:
        """Return what to add to the address of the value being played, to get that of the next.

        The encoder takes a run of consecutive instants of one channel, and then the same instants
        of each further channel. After that group of runs, it jumps to the start of the next group.
        """
        sensor, encoder = self._sensor, self._design.geometry.encoder
        address_bits = ring_buffer(self._design).depth.bit_length() - 1
        run = sensor.run(encoder)
        group = run * sensor.channels
        jumps = np.diff(sensor.order(encoder))[group - 1 :: group].tolist() or [1]
        _, run_ends = counter(m, run, advance, clear=clear, name="instant")
        _, last_channel = counter(
            m, sensor.channels, advance & run_ends, clear=clear, name="channel"
        )
        to_next_group: Value = Const(jumps[0], address_bits)
        if len(set(jumps)) > 1:
            group_ends = advance & run_ends & last_channel
            group_index, _ = counter(m, len(jumps), group_ends, clear=clear, name="group")
            to_next_group = lookup(jumps, group_index, address_bits)
        to_next_channel = (1 - (run - 1) * sensor.channels) % (1 << address_bits)
        to_next_run = Mux(last_channel, to_next_group, to_next_channel)
        return Mux(run_ends, to_next_run, sensor.channels)[:address_bits]
