"""The board's top level."""

from amaranth import ClockDomain, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from .image import Image
from .link import Link
from .plan import Plan
from .pll import pll
from .replay import replay_depth


def board_link(plan: Plan, image: Image, *, portable: bool = False) -> Link:
    """The link as it stands on the board; if `portable`, with no vendor's primitive in it."""
    family = plan.board.family
    return Link(
        image,
        divisor=plan.divisor,
        replay_depth=replay_depth(plan.design, family),
        spram=family == "ice40" and not portable,
    )


class Top(wiring.Component):
    """The link and the core on the PLL's clock, held in reset until the PLL locks."""

    def __init__(self, plan: Plan, image: Image) -> None:
        self._plan, self._image = plan, image
        super().__init__({"oscillator": In(1), "rx": In(1, init=1), "tx": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain()
        locked = Signal()
        m.submodules.pll = pll(
            self._plan.board, self._plan.clock_mhz, self.oscillator, sync.clk, locked
        )
        m.submodules.reset = FFSynchronizer(~locked, sync.rst, init=1, stages=3)
        m.submodules.link = link = board_link(self._plan, self._image)
        m.d.comb += [link.rx.eq(self.rx), self.tx.eq(link.tx)]
        return m
