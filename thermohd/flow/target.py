"""Where a model is to run: a board, and the options that shape its circuit."""

from dataclasses import dataclass, replace

from thermohd.constraints import BOARDS, Board
from thermohd.golden.errors import require_range
from thermohd.golden.model.model import MAX_CLASSES, Geometry, Model
from thermohd.golden.model.sensor import Sensor, channel_scales
from thermohd.rtl.planner import rates
from thermohd.rtl.planner.plan import Plan, plan
from thermohd.rtl.sensors import sensor_bus
from thermohd.rtl.spec.design import Extras
from thermohd.rtl.spec.memory_image import MemoryImage

from .board_file import BoardOrName, board_named


@dataclass(frozen=True, kw_only=True)
class Target:
    """The options of every command that plans a circuit. Equal options give the same circuit.

    Attributes
    ----------
    board : Board, str or path
        A board, the name of a built-in one, or a board file.
    learn : bool
        Whether to add the on-chip learner.
    spare : int
        How many class slots to add beyond the model's own classes.
    standalone : str or None
        The name of the sensor bus over which a stand-alone board receives rows of raw readings.
        With None, a host sends the samples.
    """

    board: BoardOrName
    learn: bool = False
    spare: int = 0
    standalone: str | None = None

    def __post_init__(self) -> None:
        require_range("the number of spare slots", self.spare, 0, MAX_CLASSES - 2)
        if self.standalone:
            sensor_bus(self.standalone)  # This refuses a bus that is not registered.

    def plan(self, geometry: Geometry, sensor: Sensor | None) -> Plan:
        """Return the best plan for `geometry` and `sensor`, whether or not it fits."""
        if sensor:
            sensor.order(geometry.encoder)  # This refuses an encoder that cannot take rows.
        with_spares = replace(geometry, classes=geometry.classes + self.spare)
        best = plan(with_spares, board_named(self.board), Extras(learn=self.learn, sensor=sensor))
        return replace(best, spare=self.spare)

    def rate(self, geometry: Geometry, sensor: Sensor | None = None) -> float:
        """Estimate the samples a second of `geometry`, and refuse it if it does not fit."""
        return rates.samples_per_second(self.plan(geometry, sensor).require_fit())

    def latency_and_load(
        self, geometry: Geometry, sensor: Sensor | None = None
    ) -> tuple[float, float]:
        """Estimate the latency of `geometry` in microseconds, and its share of the board."""
        planned = self.plan(geometry, sensor)
        return planned.latency_cycles / planned.clock_mhz, planned.load

    def plan_for(self, model: Model) -> Plan:
        """Return the best plan for `model`, whether or not it fits."""
        if not self.standalone:
            return self.plan(model.geometry, None)
        channel_scales(model)  # This refuses a scaling that the chip cannot reproduce.
        return self.plan(model.geometry, Sensor.of(model, self.standalone))

    def plan_and_image(self, model: Model) -> tuple[Plan, MemoryImage]:
        """Return the plan for `model`, which must fit, and the contents of its memories."""
        best = self.plan_for(model).require_fit()
        return best, MemoryImage.of(model, best.design)


def default_board(
    model: Model, *, learn: bool = False, spare: int = 0, standalone: str | None = None
) -> Board:
    """Return the built-in board to assume for `model` when the user names none.

    That is the board that it was trained for if it fits there, or else the smallest that it fits,
    or else the largest.
    """
    by_size = sorted(BOARDS.values(), key=lambda board: board.luts)
    trained_for = [board for board in by_size if board.name == model.training.get("board")]
    for board in (*trained_for, *by_size):
        target = Target(board=board, learn=learn, spare=spare, standalone=standalone)
        if target.plan_for(model).fits:
            return board
    return by_size[-1]
