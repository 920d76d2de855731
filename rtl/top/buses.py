"""AXI4-Lite and Wishbone adapters, which turn a bus into a stream of register accesses."""

from abc import ABC, abstractmethod
from typing import Any

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.lib.pipeline import transfer, wire
from thermohd.rtl.spec.registers import REGISTER_BITS, WORD_BITS

#: One access to a register. `all_bytes` is low if a write does not enable all four of its bytes.
_ACCESS = data.StructLayout(
    {"address": REGISTER_BITS, "word": WORD_BITS, "write": 1, "all_bytes": 1}
)
#: The register file, as a bus adapter sees it. In the cycle in which an access is accepted, `word`
#: has the word that was read, and `refused` is high if the access was not allowed.
REGISTER_PORT = wiring.Signature(
    {"access": Out(stream.Signature(_ACCESS)), "word": In(WORD_BITS), "refused": In(1)}
)
#: The AXI response that reports an error in the slave.
_SLVERR = 0b10


class Bus(ABC):
    """A protocol for an exported core's register bus.

    Attributes
    ----------
    title : str
        The protocol's name in the datasheet.
    ports : dict
        The direction and width of each port that the bus adds to the top level, by name.
    """

    title: str
    ports: dict[str, Any]

    @abstractmethod
    def connect(self, m: Module, pins: Any, registers: wiring.PureInterface) -> None:
        """Add logic to `m` that serves the `ports` of `pins` from a `REGISTER_PORT`."""


class AxiLite(Bus):
    """An AXI4-Lite slave with byte addresses.

    It serves one access at a time, and if a write and a read both wait, they take turns. It is
    ready for a write's address and data in the same cycle, once both are valid. The response comes
    one cycle after the register file accepts the access. Reset drops the access under way.

    Members
    -------
    s_axil_awaddr, s_axil_awvalid : In
    s_axil_awready : Out
        The write address channel.
    s_axil_wdata, s_axil_wstrb, s_axil_wvalid : In
    s_axil_wready : Out
        The write data channel. A write must enable all four bytes.
    s_axil_bresp, s_axil_bvalid : Out
    s_axil_bready : In
        The write response channel. A refused write gives SLVERR.
    s_axil_araddr, s_axil_arvalid : In
    s_axil_arready : Out
        The read address channel.
    s_axil_rdata, s_axil_rresp, s_axil_rvalid : Out
    s_axil_rready : In
        The read data channel. A refused read gives SLVERR.
    """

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
        write_waits = wire(m, pin("awvalid") & pin("wvalid"), "write_waits")
        read_waits = pin("arvalid")
        # `payload.write` still tells what the previous access was.
        write_is_next = wire(m, write_waits & ~(read_waits & payload.write), "write_is_next")
        response = Signal(2)
        m.d.comb += [pin("bresp").eq(response), pin("rresp").eq(response)]
        m.d.sync += [pin(name).eq(0) for name in ("awready", "wready", "arready")]
        with m.If(~access.valid & ~pin("bvalid") & ~pin("rvalid") & (write_waits | read_waits)):
            m.d.sync += [
                access.valid.eq(1),
                payload.write.eq(write_is_next),
                payload.word.eq(pin("wdata")),
                payload.all_bytes.eq(pin("wstrb").all()),
            ]
            with m.If(write_is_next):
                m.d.sync += [pin("awready").eq(1), pin("wready").eq(1)]
                m.d.sync += payload.address.eq(pin("awaddr")[2:])
            with m.Else():
                m.d.sync += pin("arready").eq(1)
                m.d.sync += payload.address.eq(pin("araddr")[2:])
        with m.If(pin("bready")):
            m.d.sync += pin("bvalid").eq(0)
        with m.If(pin("rready")):
            m.d.sync += pin("rvalid").eq(0)
        with m.If(transfer(access)):
            m.d.sync += [
                access.valid.eq(0),
                response.eq(registers.refused * _SLVERR),
                pin("bvalid").eq(payload.write),
                pin("rvalid").eq(~payload.write),
                pin("rdata").eq(registers.word),
            ]


class Wishbone(Bus):
    """A Wishbone B4 slave for classic cycles, with word addresses.

    A cycle ends one clock after the register file accepts the access. If the master abandons a
    cycle, the access still takes place, but is not acknowledged. Reset drops the access under way.

    Members
    -------
    wb_cyc, wb_stb : In(1)
        Both are high for as long as the master asks for an access.
    wb_adr : In(8)
        The word address.
    wb_we : In(1)
        High for a write.
    wb_dat_w : In(32)
        The word to write.
    wb_sel : In(4)
        The byte enables. A write must set all four.
    wb_dat_r : Out(32)
        The word that was read, valid with `wb_ack`.
    wb_ack : Out(1)
        Ends a cycle whose access was carried out.
    wb_err : Out(1)
        Ends a cycle whose access was refused.
    """

    title = "Wishbone B4 classic"

    def __init__(self) -> None:
        ports = {
            "adr": In(REGISTER_BITS), "dat_w": In(WORD_BITS), "dat_r": Out(WORD_BITS), "sel": In(4),
            "we": In(1), "cyc": In(1), "stb": In(1), "ack": Out(1), "err": Out(1),
        }  # fmt: skip
        self.ports = {f"wb_{name}": port for name, port in ports.items()}

    def connect(self, m: Module, pins: Any, registers: wiring.PureInterface) -> None:
        access, payload = registers.access, registers.access.payload
        cycle_active = wire(m, pins.wb_cyc & pins.wb_stb, "cycle_active")
        master_waits = Signal()
        cycle_done = Signal()
        cycle_refused = Signal()
        m.d.sync += [
            master_waits.eq(master_waits & cycle_active),
            cycle_done.eq(transfer(access) & master_waits & cycle_active),
        ]
        m.d.comb += [
            pins.wb_ack.eq(cycle_done & cycle_active & ~cycle_refused),
            pins.wb_err.eq(cycle_done & cycle_active & cycle_refused),
        ]
        with m.If(cycle_active & ~access.valid & ~cycle_done):
            m.d.sync += [
                access.valid.eq(1),
                master_waits.eq(1),
                payload.address.eq(pins.wb_adr),
                payload.word.eq(pins.wb_dat_w),
                payload.write.eq(pins.wb_we),
                payload.all_bytes.eq(pins.wb_sel.all()),
            ]
        with m.If(transfer(access)):
            m.d.sync += [
                access.valid.eq(0),
                pins.wb_dat_r.eq(registers.word),
                cycle_refused.eq(registers.refused),
            ]


#: The buses that `export` offers, by the name that its `bus` option takes.
BUSES: dict[str, Bus] = {"axi": AxiLite(), "wishbone": Wishbone()}
