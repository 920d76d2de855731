"""The host's hold on a board. See docs/link.md."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, Self

import numpy as np

from thermohd.alarms import AlarmRule, require_alarm_rule
from thermohd.constraints import Board
from thermohd.data.dataset import listing
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError, require_range
from thermohd.golden.model.model import Label, Model
from thermohd.rtl.core.learner import lesson_cycles
from thermohd.rtl.link.replay import replay_ram
from thermohd.rtl.planner.plan import Plan
from thermohd.rtl.sensors.windows import VALUE_CYCLES
from thermohd.rtl.spec import descriptor, transfers
from thermohd.rtl.spec.memory_image import MemoryImage, register_widths, tables
from thermohd.rtl.spec.protocol import BLOCK_BITS, COUNT_BITS, TURN, Command
from thermohd.rtl.spec.registers import RESULT, STATUS, WORD_BITS, Register

from .results import Results
from .session import ATTEMPTS, WINDOW, Request, Session

log = logging.getLogger(__name__)

_LOADS = 4
_REPLAY_SAMPLES = 16
_NO_SPARE_ALARMS = (
    "This board's bitstream raises no alarm for the classes that it learns: build it again. "
    "An upload mends that until power-off"
)


class Device:
    """A board on an open pyserial `port`. `plan` is the design that it says it holds.

    `load` a model, or `attach` to the one that is there, before classifying. The board answers
    only while it holds that very model. `labels` name its classes, learnt ones included.
    """

    def __init__(self, port: Any, board: Board) -> None:
        self.port, self.session, self._wait = port, Session(port), 0
        text = self._read(Register.DESCRIPTION, descriptor.WORDS).tobytes().rstrip(b"\0")
        design, clock_mhz = descriptor.parse_descriptor(text)
        self.plan = plan = replace(Plan.of(design, board), clock_mhz=clock_mhz)
        if design.extras.sensor:  # A window may be under way.
            playing = VALUE_CYCLES * design.geometry.encoder.features
            self._wait = plan.line_bytes(playing + plan.latency_cycles)
        self.labels: list[Label] = []
        self._lessons_read: int | None = None
        self._held: tuple[Model, MemoryImage] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.port.close()

    def status(self) -> dict[str, Any]:
        """The hash of its `model` (0 for none), whether learning has `changed` it, and counters."""
        words, extras = self._read(0, Register.THRESHOLDS).tolist(), self.plan.design.extras
        counters = [Register.RESULTS, Register.UNSURE, Register.DAMAGED]
        counters += [Register.LESSONS, Register.UPDATES] * extras.learn
        counters += [
            at for at in Register if Register.ROWS <= at <= Register.SATURATED and extras.sensor
        ]
        found = {"model": words[Register.MODEL]}
        found["changed"] = bool(STATUS.from_bits(words[Register.STATUS]).changed)
        if extras.sensor and words[Register.RESULTS]:
            found["latest"] = RESULT.from_bits(words[Register.LATEST]).label
        return found | {at.name.lower(): words[at] for at in counters}

    def attach(self, model: Model) -> bool:
        """Use `model` if it is the one that the board was given, and say whether it is.

        A stand-alone board keeps the alarm rule that it has, which `build` may have set.
        """
        if (held := self._as_held(model)) is None:
            return False
        if set(held.alarms) != set(model.alarms):
            log.warning("The board keeps its own rule, and raises its alarm for %s", _alarms(held))
        self._held, self.labels = (held, MemoryImage.of(held, self.plan.design)), list(held.labels)
        return True

    @property
    def model(self) -> Model:
        """The model that was loaded or attached, with the alarm rule that the board follows."""
        return self._model()[0]

    def load(self, model: Model, *, discard: bool = False) -> int:
        """Put `model` on the board, read all of it back, and only then set it to work.

        If it is there already, only what is wrong is written. Returns how many words were. What the
        board has learnt and no file holds is overwritten only with `discard`. A stand-alone board
        is refused a new model that has no alarm rule.
        """
        held = self._as_held(model)
        if self.plan.design.extras.sensor and not model.has_alarm_rule:
            model = held or _with_named_rule(model)
        image, status = MemoryImage.of(model, self.plan.design), self.status()
        if status["changed"] and not discard:
            raise ThermoHDError(
                "the board has learnt what no file holds yet: download it, or upload with --discard"
            )
        there = self._image() if status["model"] == image.model else None
        wrong = _corrupted(there, image, len(model.labels)) if there else 0
        if there is None or there.differing(image) or status["changed"]:
            self._write(image, there)
        if held and set(held.alarms) != set(model.alarms):
            log.warning(
                "This model has another alarm rule than the board had: until power-off the alarm "
                "is raised for %s, where it was raised for %s", _alarms(model), _alarms(held),
            )  # fmt: skip
        self._held, self.labels = (model, image), list(model.labels)
        return wrong

    def check(self) -> int:
        """How many words of the board's memories are not as they should be.

        After learning, that is as far as the class memory disagrees with the counters.
        """
        (model, image), there = self._model(), self._image()
        if self.status()["changed"]:
            image = MemoryImage.of(there.restored(model, self.labels), image.design)
        return _corrupted(there, image, len(model.labels))

    def read(self) -> Model:
        """The model as the board now has it, with all that it has learnt."""
        self._lessons_read = self._register(Register.LESSONS)
        return self._image().restored(self._model()[0], self.labels)

    def saved(self, model: Model) -> None:
        """Tell the board that `model`, which `read` gave, is safe in a file.

        The board's normal classes stay as they are.
        """
        if self._register(Register.LESSONS) != self._lessons_read:
            raise ThermoHDError("the board has had lessons that were not read: read it again")
        if self._has_alarm:
            normal = [label for label in self.model.labels if label not in self.model.alarms]
            model = AlarmRule(normal=normal).applied(model)
        self._write(image := MemoryImage.of(model, self.plan.design), self._image())
        self._held = model, image

    def predict(self, x: Any) -> Array:
        """The user's own labels for raw samples `x`."""
        return np.asarray(np.array(self.labels)[self.classify(self._model()[0].inputs(x)).classes])

    def classify(self, inputs: Array) -> Results:
        """Of int8 samples. A request goes out before the reply to the last has come."""
        requests = (self._sample(Command.CLASSIFY, row) for row in inputs)
        replies = self.session.complete(requests)
        return Results.of(np.frombuffer(b"".join(replies), "<u4").astype(np.int64))

    def learn(self, inputs: Array, labels: Sequence[Label]) -> Results:
        """Classify each int8 sample, then learn its label: each once, in order, whatever is lost.

        A new label takes a spare slot, where it raises a stand-alone board's alarm.
        """
        labels = np.asarray(labels).tolist()
        if len(labels) != len(inputs):
            raise ThermoHDError(f"{len(inputs)} samples need one label each, not {len(labels)}")
        self.require_room(known := list(dict.fromkeys([*self.labels, *labels])))
        if self._has_alarm and not self._alarm_bits()[len(self.labels) : len(known)].all():
            log.warning(_NO_SPARE_ALARMS)
        self.labels, slot = known, {label: n for n, label in enumerate(known)}
        words, done, stalled = np.full(len(inputs), -1), 0, 0
        turn, turns = self._register(Register.LESSONS), 1 << TURN["turn"].width
        window = WINDOW
        while done < len(inputs):
            requests = []
            for n in range(done, min(done + window, len(inputs))):
                fields = {"label": slot[labels[n]], "turn": (turn + n) % turns}
                requests.append(
                    self._sample(Command.LEARN, inputs[n], TURN.const(fields).as_bits())
                )
            for n, reply in enumerate(self.session.attempt(requests), done):
                words[n] = words[n] if reply is None else int.from_bytes(reply, "little")
            taken = (self._register(Register.LESSONS) - turn - done) % turns
            if taken > len(requests):
                raise ThermoHDError("the board has lost count of its lessons; was it restarted?")
            # All that follow a lost lesson are refused, so a poor line gets fewer at a time.
            window = min(2 * taken + 1, WINDOW)
            done, stalled = done + taken, 0 if taken else stalled + 1
            if stalled > ATTEMPTS:
                raise self.session.failure()
        return Results.of(words)

    def require_room(self, labels: Sequence[Label]) -> None:
        """Refuse unless the board learns, and has a slot for each of `labels`."""
        design = self.plan.design
        if not design.extras.learn:
            raise ThermoHDError("this bitstream does not learn: build it with --learn")
        if len(labels) > (slots := design.geometry.classes):
            raise ThermoHDError(
                f"the board has {slots} slots for {len(labels)} classes: build it with --spare"
            )

    def replayable(self, inputs: Array) -> Array:
        """A few of `inputs` for `replay`; or if none fits, one made by repeating a few beats."""
        design = self.plan.design
        depth = replay_ram(design, self.plan.board.family).depth
        if room := min(depth // design.input_beats, _REPLAY_SAMPLES):
            return inputs[:room]
        tile = math.gcd(depth, design.input_beats) * design.folding.input_lanes
        return np.resize(inputs[0, :tile], inputs[:1].shape)

    def replay(self, inputs: Array, count: int) -> tuple[int, int]:
        """Run `count` samples, taken round and round from `replayable` inputs, at full rate.

        Returns the sum of the result words, wrapped to 32 bits, and the cycles taken.
        """
        plan, design = self.plan, self.plan.design
        room = replay_ram(design, plan.board.family).depth * design.folding.input_lanes
        payload = b"".join(self._sample(Command.REPLAY, row).payload for row in inputs)[:room]
        work = plan.line_bytes(count * plan.cycles_per_sample + plan.latency_cycles)
        require_range("the count of a replay", count, 1, (1 << COUNT_BITS) - 1)
        asked = Request(Command.REPLAY, count, self._model()[1].model, payload, work=work)
        return self._ask(asked), self._ask(replace(asked, command=Command.TIME))

    def _model(self) -> tuple[Model, MemoryImage]:
        if self._held is None:
            raise ThermoHDError("load a model first, or attach to the one that the board holds")
        return self._held

    def _as_held(self, model: Model) -> Model | None:
        """`model` under the board's alarm rule, or None if the board was given another model."""
        design, name = self.plan.design, self.status()["model"]
        if not design.extras.sensor:
            return model if MemoryImage.of(model, design).model == name else None
        raising = self._alarm_bits()
        alarms = tuple(compress(model.labels, raising))
        ruled = replace(model, alarms=alarms, has_alarm_rule=model.has_alarm_rule or any(raising))
        # If the board's alarm register is corrupted, only the model as it was given has its hash.
        return next((m for m in (ruled, model) if MemoryImage.of(m, design).model == name), None)

    @property
    def _has_alarm(self) -> bool:
        return self.plan.design.extras.sensor is not None and self.model.has_alarm_rule

    def _alarm_bits(self) -> Array:
        """For each slot of a stand-alone board, 1 if its class raises the alarm."""
        count = math.ceil(self.plan.design.geometry.classes / WORD_BITS)
        return np.unpackbits(self._read(Register.ALARMS, count).view(np.uint8), bitorder="little")

    def _sample(self, command: Command, row: Array, number: int = 0) -> Request:
        plan, design = self.plan, self.plan.design
        features = design.geometry.encoder.features
        if row.shape != (features,) or row.dtype != np.int8:
            raise ThermoHDError(f"a sample is {features} int8 values, as model.inputs gives them")
        payload = row.tobytes().ljust(design.input_beats * design.folding.input_lanes, b"\0")
        cycles = plan.answer_cycles + (command is Command.LEARN) * lesson_cycles(design)
        work = plan.line_bytes(cycles) + self._wait
        return Request(command, number, self._model()[1].model, payload, work=work)

    def _write(self, image: MemoryImage, there: MemoryImage | None) -> None:
        """What differs from `there`, again and again until a whole reading agrees."""
        self._held, (*registers, naming) = None, image.registers.items()
        for _ in range(_LOADS):
            self._all(Request(Command.WRITE, *write, work=self._wait) for write in registers)
            old = dict(transfers.blocks(there)) if there else {}
            self._all(
                Request(Command.LOAD, at, payload=words.tobytes())
                for at, words in transfers.blocks(image)
                if at not in old or (old[at] != words).any()
            )
            if not (there := self._image()).differing(image):
                self._ask(Request(Command.WRITE, *naming))
                if self._register(Register.MODEL) == image.model:
                    return
        raise ThermoHDError("the board's memory does not keep what is written to it")

    def _image(self) -> MemoryImage:
        design, words = self.plan.design, {}
        for name, table in tables(design).items():
            found = self._read(table.base, table.rows << table.column_bits)
            words[name] = found.reshape(table.rows, -1)[:, : len(table.columns)]
        registers = self._read(0, Register.DESCRIPTION).tolist()
        return MemoryImage(design, {at: registers[at] for at in register_widths(design)}, words)

    def _read(self, address: int, count: int) -> Array:
        """`address` starts a block, or all the words lie in one."""
        block, end = 1 << BLOCK_BITS, address + count
        spans = ((at, min(block, end - at)) for at in range(address, end, block))
        replies = self.session.complete(
            Request(Command.READ, at, at + n - 1, words=n, work=self._wait) for at, n in spans
        )
        return np.frombuffer(b"".join(replies), "<u4")

    def _register(self, register: Register) -> int:
        return int(self._read(register, 1)[0])

    def _ask(self, request: Request) -> int:
        return int.from_bytes(self._all([request])[0], "little")

    def _all(self, requests: Iterable[Request]) -> list[bytes]:
        return list(self.session.complete(requests))


def _with_named_rule(model: Model) -> Model:
    """`model` with the alarm rule that its classes' names give. Without one it is refused."""
    try:
        require_alarm_rule(model := AlarmRule().applied(model))
    except ThermoHDError as error:
        raise ThermoHDError(f"{error}, when you train or build this model") from None
    return model


def _alarms(model: Model) -> str:
    return listing(model.alarms) if model.alarms else "none of the classes"


def _corrupted(there: MemoryImage, image: MemoryImage, classes: int) -> int:
    """How many words of `there` are not those of `image`, whose model came with `classes` classes.

    A build of release 0.3.0 has no alarm in any slot after those. That is told, and not counted.
    """
    slots = range(classes, image.design.geometry.classes)
    if there.alarming(slots) or not image.alarming(slots):
        return there.differing(image)
    log.warning(_NO_SPARE_ALARMS)
    return there.with_alarms(slots).differing(image)
