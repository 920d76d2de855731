"""The circuit of the front end for frames and patches."""

from typing import Any

from amaranth import Const, Module, Signal, Value
from amaranth.lib import stream

from thermohd.constraints.families import Family
from thermohd.golden.frontends.framed import ROW, Framed
from thermohd.rtl.frontends.base import FrontEndCircuit, TableReader
from thermohd.rtl.lib.pipeline import Pipeline, counter
from thermohd.rtl.spec.design import Folding
from thermohd.rtl.vendor.ram_cost import RamCost

from . import logarithm
from .energies import Energies
from .strips import Strips

#: The stages from fetching an energy to offering its feature.
_READOUT_STAGES = 2 + logarithm.LOG_STAGES + logarithm.RESCALE_STAGES


class FramedCircuit(FrontEndCircuit):
    """`Framed` in hardware. It holds only a few rows of a sample at a time.

    It takes turns at summing the energies and at reading them out. Neither phase stalls, because
    the read-out starts only when the encoder has room for all of it.
    """

    front_end: Framed

    def __init__(self, front_end: Framed, folding: Folding) -> None:
        super().__init__(front_end, folding)
        self._strips = Strips(front_end, folding.input_lanes)
        style = "distributed" if folding.bank_style == "distributed" else "block"
        self._energies = Energies(front_end, folding.input_lanes, style)

    @classmethod
    def input_widths(cls, front_end: Any, most: int) -> list[int]:
        return [lanes for lanes in (1, 2, 4, ROW) if lanes <= most]

    @property
    def _working_cycles(self) -> int:
        """The cycles from just before a sample's first read of the ring to its first feature."""
        return self._strips.cycles + Strips.STAGES + self._energies.latency + 1 + _READOUT_STAGES

    @property
    def intake_cycles(self) -> int:
        return self._working_cycles + self.front_end.outputs

    @property
    def latency(self) -> int:
        return self._strips.filling + self._working_cycles

    def input_delay(self, beat_cycles: int) -> int:
        # A strip is played as soon as its rows arrive, so the first or the last sets the delay.
        strips, framed = self._strips, self.front_end
        first = (beat_cycles - 1) * (framed.height * strips.row_beats - 1)
        each = beat_cycles * framed.stride * strips.row_beats - strips.cycles // framed.strips
        return first + (framed.strips - 1) * max(each, 0)

    def rams(self) -> list[RamCost]:
        return [self._strips.ram, self._energies.ram]

    def logic(self, family: Family) -> dict[str, float]:
        framed, lanes = self.front_end, self.folding.input_lanes
        serial_levels = (framed.frame // lanes).bit_length() - 1
        adders = 30 * (framed.blocks > 1) + 15 * (lanes.bit_length() - 1) + 50 * serial_levels
        return {
            "front": 900 + lanes * (adders + 3 * framed.energy_bits + 30),
            "delays": 14 * (framed.frame - lanes),
        }

    def elaborate(
        self,
        m: Module,
        *,
        i: stream.Interface,
        o: stream.Interface,
        pause: Value,
        read: TableReader,
    ) -> None:
        framed, lane_bits = self.front_end, self.folding.input_lanes.bit_length() - 1
        summed = Signal(name="summed")
        sending = Signal(name="sending")
        number, final = counter(m, framed.outputs, sending, name="energy")
        frames = self._strips.play(m, i, pause=pause, reopen=o.valid & o.payload.last)
        done, row = self._energies.sum(*frames, number[lane_bits:], sending)
        m.d.sync += [
            summed.eq(done | summed & ~o.ready),
            sending.eq(summed & o.ready | sending & ~final),
        ]

        pipe = Pipeline(m, Const(1), sending, last=final, number=number)
        pipe.stage(name="fetched")
        lane = pipe.tags["number"][:lane_bits]
        (energy,) = pipe.stage([row.word_select(lane, framed.energy_bits)], "energy")
        # The table is read two stages ahead, and registered, because a block RAM is slow.
        ahead = Pipeline(m, Const(1), Const(1), number=pipe.tags.pop("number"))
        for _ in range(logarithm.LOG_STAGES - 2):
            ahead.stage(name="wait")
        (scales,) = ahead.stage([read(ahead, "scales", ahead.tags["number"])], "scales")
        pipe.emit(o, [logarithm.rescaled(pipe, logarithm.logarithm(pipe, energy), scales)])
