"""AXI4-Lite and Wishbone, each reduced to a stream of accesses to 32-bit registers."""

from abc import ABC, abstractmethod
from typing import Any

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib.pipeline import transfer
from thermohd.rtl.spec.registers import REGISTER_BITS, WORD_BITS

#: `word` and `refused` come with `ready`. A write that is not `whole` lacks some of its bytes.
REGISTERS = wiring.Signature(
    {
        "access": Out(
            stream.Signature(
                data.StructLayout(
                    {"address": REGISTER_BITS, "word": WORD_BITS, "write": 1, "whole": 1}
                )
            )
        ),
        "word": In(WORD_BITS),
        "refused": In(1),
    }
)
_SLVERR = 0b10


class Bus(ABC):
    """`ports` gives each port's direction and width."""

    title: str
    ports: dict[str, Any]

    @abstractmethod
    def connect(self, m: Module, pins: Any, registers: wiring.PureInterface) -> None: ...


class AxiLite(Bus):
    """One access at a time. If both wait, a write and a read take turns."""

    title = "AXI4-Lite"

    def __init__(self) -> None:
        address = In(REGISTER_BITS + 2)
        ports = {
            "awaddr": address, "awvalid": In(1), "awready": Out(1),
            "wdata": In(WORD_BITS), "wstrb": In(4), "wvalid": In(1), "wready": Out(1),
            "bresp": Out(2), "bvalid": Out(1), "bready": In(1),
            "araddr": address, "arvalid": In(1), "arready": Out(1),
            "rdata": Out(WORD_BITS), "rresp": Out(2), "rvalid": Out(1), "rready": In(1),
        }  # fmt: skip
        self.ports = {f"s_axil_{name}": port for name, port in ports.items()}

    def connect(self, m: Module, pins: Any, registers: wiring.PureInterface) -> None:
        def pin(name: str) -> Any:
            return getattr(pins, f"s_axil_{name}")

        access, payload = registers.access, registers.access.payload
        writes, reads = pin("awvalid") & pin("wvalid"), pin("arvalid")
        writing, response = writes & ~(reads & payload.write), Signal(2)
        m.d.comb += [pin("bresp").eq(response), pin("rresp").eq(response)]
        m.d.sync += [pin(name).eq(0) for name in ("awready", "wready", "arready")]
        with m.If(~access.valid & ~pin("bvalid") & ~pin("rvalid") & (writes | reads)):
            m.d.sync += [access.valid.eq(1), payload.write.eq(writing)]
            m.d.sync += [payload.word.eq(pin("wdata")), payload.whole.eq(pin("wstrb").all())]
            with m.If(writing):
                m.d.sync += [pin("awready").eq(1), pin("wready").eq(1)]
                m.d.sync += payload.address.eq(pin("awaddr")[2:])
            with m.Else():
                m.d.sync += [pin("arready").eq(1), payload.address.eq(pin("araddr")[2:])]
        with m.If(pin("bready")):
            m.d.sync += pin("bvalid").eq(0)
        with m.If(pin("rready")):
            m.d.sync += pin("rvalid").eq(0)
        with m.If(transfer(access)):
            m.d.sync += [access.valid.eq(0), response.eq(registers.refused * _SLVERR)]
            m.d.sync += [pin("bvalid").eq(payload.write), pin("rvalid").eq(~payload.write)]
            m.d.sync += pin("rdata").eq(registers.word)


class Wishbone(Bus):
    """Classic cycles, with addresses of words. An access that is given up still takes place."""

    title = "Wishbone B4 classic"

    def __init__(self) -> None:
        ports = {
            "adr": In(REGISTER_BITS), "dat_w": In(WORD_BITS), "dat_r": Out(WORD_BITS), "sel": In(4),
            "we": In(1), "cyc": In(1), "stb": In(1), "ack": Out(1), "err": Out(1),
        }  # fmt: skip
        self.ports = {f"wb_{name}": port for name, port in ports.items()}

    def connect(self, m: Module, pins: Any, registers: wiring.PureInterface) -> None:
        access, payload = registers.access, registers.access.payload
        asked = pins.wb_cyc & pins.wb_stb
        wanted, done, refused = Signal(), Signal(), Signal()
        m.d.sync += [wanted.eq(wanted & asked), done.eq(transfer(access) & wanted & asked)]
        m.d.comb += [
            pins.wb_ack.eq(done & asked & ~refused),
            pins.wb_err.eq(done & asked & refused),
        ]
        with m.If(asked & ~access.valid & ~done):
            m.d.sync += [access.valid.eq(1), wanted.eq(1), payload.address.eq(pins.wb_adr)]
            m.d.sync += [payload.word.eq(pins.wb_dat_w), payload.write.eq(pins.wb_we)]
            m.d.sync += payload.whole.eq(pins.wb_sel.all())
        with m.If(transfer(access)):
            m.d.sync += [access.valid.eq(0), pins.wb_dat_r.eq(registers.word)]
            m.d.sync += refused.eq(registers.refused)


BUSES: dict[str, Bus] = {"axi": AxiLite(), "wishbone": Wishbone()}
