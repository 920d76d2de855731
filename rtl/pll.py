"""Clock synthesis on each FPGA family."""

from collections.abc import Callable
from dataclasses import dataclass

from amaranth import Instance, Signal, Value

from thermohd.constraints import Board

Settings = dict[str, int]


def _ice40_settings(reference: int, output: int) -> Settings | None:
    """Simple feedback: the phase detector runs at 10 to 133 MHz and the VCO at 533 to 1066."""
    for divq in range(1, 7):
        multiple, rest = divmod(output << divq, reference)
        if not rest and 533 <= output << divq <= 1066 and multiple <= 128:
            filter_range = 1 + sum(reference >= edge for edge in (17, 26, 44, 66, 101))
            return {"DIVR": 0, "DIVF": multiple - 1, "DIVQ": divq, "FILTER_RANGE": filter_range}
    return None


def _ice40_pll(settings: Settings, reference: Value, clock: Value, locked: Value) -> Instance:
    return Instance(
        "SB_PLL40_PAD",
        *(("p", name, value) for name, value in settings.items()),
        p_FEEDBACK_PATH="SIMPLE",
        i_PACKAGEPIN=reference,
        i_RESETB=1,
        i_BYPASS=0,
        o_PLLOUTGLOBAL=clock,
        o_LOCK=locked,
    )


def _ecp5_settings(reference: int, output: int) -> Settings | None:
    """The VCO runs at 400 to 800 MHz, and the phase detector on the undivided reference.

    CLKOP closes the loop at the reference frequency, and CLKOS divides the VCO to the output.
    """
    for multiple in sorted(range(1, 129), key=lambda n: abs(n * reference - 600)):
        vco = multiple * reference
        if 400 <= vco <= 800 and vco % output == 0 and vco // output <= 128:
            return {
                "CLKI_DIV": 1,
                "CLKFB_DIV": 1,
                "CLKOP_DIV": multiple,
                "CLKOP_CPHASE": multiple - 1,
                "CLKOS_DIV": vco // output,
                "CLKOS_CPHASE": vco // output - 1,
            }
    return None


def _ecp5_pll(settings: Settings, reference: Value, clock: Value, locked: Value) -> Instance:
    feedback = Signal()
    return Instance(
        "EHXPLLL",
        *(("p", name, value) for name, value in settings.items()),
        p_FEEDBK_PATH="CLKOP",
        p_CLKOP_ENABLE="ENABLED",
        p_CLKOS_ENABLE="ENABLED",
        # The loop filter values that Project Trellis' ecppll gives.
        a_ICP_CURRENT="12",
        a_LPF_RESISTOR="8",
        a_MFG_ENABLE_FILTEROPAMP="1",
        a_MFG_GMCREF_SEL="2",
        i_CLKI=reference,
        i_CLKFB=feedback,
        i_RST=0,
        i_STDBY=0,
        o_CLKOP=feedback,
        o_CLKOS=clock,
        o_LOCK=locked,
    )


@dataclass(frozen=True)
class _Pll:
    settings: Callable[[int, int], Settings | None]
    instance: Callable[[Settings, Value, Value, Value], Instance]
    outputs: range


# SPRAM limits the iCE40 UltraPlus to 70 MHz.
_PLLS = {
    "ice40": _Pll(_ice40_settings, _ice40_pll, range(16, 71)),
    "ecp5": _Pll(_ecp5_settings, _ecp5_pll, range(16, 251)),
}


def clocks(board: Board) -> list[int]:
    """The whole frequencies, in MHz, that the board's PLL makes exactly."""
    family = _PLLS[board.family]
    return [mhz for mhz in family.outputs if family.settings(board.oscillator_mhz, mhz)]


def pll(board: Board, mhz: int, reference: Value, clock: Value, locked: Value) -> Instance:
    """A PLL from the board's oscillator to `mhz`, one of `clocks(board)`."""
    family = _PLLS[board.family]
    settings = family.settings(board.oscillator_mhz, mhz)
    assert settings is not None
    return family.instance(settings, reference, clock, locked)
