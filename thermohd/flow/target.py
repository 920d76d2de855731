"""Where a model is to run: a board, and the options that shape its build."""

from dataclasses import dataclass, replace
from typing import Any

from thermohd.constraints import BOARDS, Board
from thermohd.golden.errors import require_range
from thermohd.golden.model.model import MAX_CLASSES, Geometry, Model
from thermohd.golden.model.sensor import Sensor, channel_scales
from thermohd.rtl.planner.plan import Plan, plan
from thermohd.rtl.spec.design import Extras
from thermohd.rtl.spec.memory_image import MemoryImage

from .board_file import BoardOrName, board_named


@dataclass(frozen=True, kw_only=True)
class Target:
    """Every command that plans a circuit takes these, and for the same values plans the same one.

    learn: add the learner.
    spare: class slots beyond the model's own.
    standalone: `uart` or `spi`, over which a sensor sends raw rows.
    """

    board: BoardOrName
    learn: bool = False
    spare: int = 0
    standalone: str | None = None

    def __post_init__(self) -> None:
        require_range("the number of spare slots", self.spare, 0, MAX_CLASSES - 2)

    def plan(self, geometry: Geometry, sensor: Sensor | None) -> Plan:
        if sensor:
            sensor.order(geometry.encoder)
        slots = replace(geometry, classes=geometry.classes + self.spare)
        planned = plan(slots, board_named(self.board), Extras(learn=self.learn, sensor=sensor))
        return replace(planned, spare=self.spare)

    def planned(self, model: Model) -> Plan:
        if not self.standalone:
            return self.plan(model.geometry, None)
        channel_scales(model)
        return self.plan(model.geometry, Sensor.of(model, self.standalone))

    def placed(self, model: Model) -> tuple[Plan, MemoryImage]:
        planned = self.planned(model).require_fit()
        return planned, MemoryImage.of(model, planned.design)


def usual_board(model: Model, **target: Any) -> Board:
    """Of ours, the one that it was trained for, or the smallest that it fits, or the largest."""
    by_size = sorted(BOARDS.values(), key=lambda board: board.luts)
    first = [board for board in by_size if board.name == model.training.get("board")]
    fitting = (b for b in (*first, *by_size) if Target(board=b, **target).planned(model).fits)
    return next(fitting, by_size[-1])
