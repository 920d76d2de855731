"""The Python driver of a board, which talks to it over the link. See docs/guides/run.md."""

import logging
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, Self

import numpy as np

from thermohd.alarms import AlarmRule, require_alarm_rule
from thermohd.constraints import Board
from thermohd.data.dataset import format_list
from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError, require_range
from thermohd.golden.model.model import Label, Model
from thermohd.rtl.core.learner import lesson_cycles
from thermohd.rtl.link.replay import replay_ram
from thermohd.rtl.planner.plan import Plan
from thermohd.rtl.sensors.windows import VALUE_CYCLES
from thermohd.rtl.spec import descriptor, transfers
from thermohd.rtl.spec.memory_image import MemoryImage, tables
from thermohd.rtl.spec.protocol import BLOCK_BITS, COUNT_BITS, LEARN_NUMBER, Command
from thermohd.rtl.spec.register_types import Access, Block
from thermohd.rtl.spec.registers import RESULT, STATUS, Register, register_widths, registers_in

from .results import Results
from .session import ATTEMPTS, WINDOW, Request, Session

log = logging.getLogger(__name__)

#: How many times a model is written before the board's memory is given up as faulty.
_LOAD_ATTEMPTS = 4
_MAX_REPLAY_SAMPLES = 16
#: A bitstream of release 0.4.0 or before takes up to this many cycles a sample beyond one a class.
_READOUT_CYCLES = 12
_NO_SPARE_ALARMS = (
    "This board's bitstream raises no alarm for the classes that it learns: build it again. "
    "Uploading the model also fixes that, but only until power-off"
)


class Device:
    """A real or virtual board that holds a ThermoHD bitstream. `thermohd.connect` opens one.

    Before classifying, `load` a model or `attach` to the one that the board has. The board refuses
    samples unless it still holds that model. Used in a `with` block, the device closes its port at
    the end.

    Parameters
    ----------
    port : serial.Serial
        An open pyserial port. The device sets its timeout; change none of its settings after that.
    board : Board
        The kind of board on that port.

    Attributes
    ----------
    port : serial.Serial
        The port.
    plan : Plan
        The design that the board says it holds, with its clock.
    labels : list
        The label of each class on the board, including the classes that it has learnt.
    session : Session
        The exchange of requests and replies. `session.repeats` counts the requests sent again.

    Examples
    --------
    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = thermohd.train((X, y), dim=64, basis="hadamard").model
    >>> with thermohd.connect("virtual", board="icebreaker", model=model) as device:
    ...     device.attach(model)
    ...     device.predict(X[:3]).tolist()
    True
    [0, 0, 0]
    """

    def __init__(self, port: Any, board: Board) -> None:
        self.port = port
        self.session = Session(port)
        #: How long a request may wait for a sensor's window to leave the core, in byte times.
        self._sensor_wait = 0
        text = self._read_words(Register.DESCRIPTION, descriptor.WORDS).tobytes().rstrip(b"\0")
        design, clock_mhz = descriptor.parse_descriptor(text)
        self.plan = plan = replace(Plan.of(design, board), clock_mhz=clock_mhz)
        if design.extras.sensor:
            window_cycles = VALUE_CYCLES * design.geometry.encoder.features
            self._sensor_wait = plan.link_bytes(window_cycles + plan.latency_cycles)
        self.labels: list[Label] = []
        self._lessons_at_last_read: int | None = None
        self._in_use: tuple[Model, MemoryImage] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.port.close()

    def status(self) -> dict[str, Any]:
        """Read the board's state and counters.

        Returns
        -------
        dict
            `model` is the hash of the model, or 0 if there is none. `changed` tells whether the
            board has had lessons since that was loaded. On a stand-alone board that has a result,
            `latest` is its class index. The other keys are the counters that the design has, named
            as in the address map but in lower case. Counters wrap around.

        Examples
        --------
        >>> import thermohd
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> model = thermohd.train((X, y), dim=64, basis="hadamard").model
        >>> with thermohd.connect("virtual", board="icebreaker", model=model) as device:
        ...     status = device.status()
        >>> status["changed"], status["results"], status["damaged"]
        (False, 0, 0)
        """
        design = self.plan.design
        counters = [
            *registers_in(design, Block.BOARD, access=Access.COUNTER),
            *registers_in(design, Block.CORE, access=Access.COUNTER),
        ]
        words = self._read_registers([Register.MODEL, Register.STATUS, Register.LATEST, *counters])
        status = {
            "model": words[Register.MODEL],
            "changed": bool(STATUS.from_bits(words[Register.STATUS]).changed),
        }
        if Register.LATEST.exists(design, Block.BOARD) and words[Register.RESULTS]:
            status["latest"] = RESULT.from_bits(words[Register.LATEST]).label
        return status | {counter.name.lower(): words[counter] for counter in counters}

    def attach(self, model: Model) -> bool:
        """Start to use `model`, if it is the one that the board was given. Nothing is written.

        A stand-alone board keeps the alarm rule that it has, which `build` may have set.

        Parameters
        ----------
        model : Model
            The model that the board is expected to hold.

        Returns
        -------
        bool
            Whether the board holds it. If not, the device is left as it was.

        Examples
        --------
        >>> import thermohd
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> model = thermohd.train((X, y), dim=64, basis="hadamard").model
        >>> with thermohd.connect("virtual", board="icebreaker", model=model) as device:
        ...     device.attach(model)
        True
        """
        on_board = self._match_on_board(model)
        if on_board is None:
            return False
        if set(on_board.alarms) != set(model.alarms):
            log.warning(
                "The board keeps its own alarm rule, and raises its alarm for %s",
                _alarm_classes(on_board),
            )
        self._in_use = on_board, MemoryImage.of(on_board, self.plan.design)
        self.labels = list(on_board.labels)
        return True

    @property
    def model(self) -> Model:
        """The model that was loaded or attached, with the alarm rule that the board follows."""
        model, _ = self._model_in_use()
        return model

    def load(self, model: Model, *, discard: bool = False) -> int:
        """Write `model` to the board, read all of it back, and only then start it.

        If the board holds that model already, only its corrupted parts are written again.

        Parameters
        ----------
        model : Model
            A model of the shape that the bitstream was built for. For a stand-alone board, a new
            model needs an alarm rule.
        discard : bool, default False
            Whether to overwrite what the board has learnt and no file holds yet.

        Returns
        -------
        int
            The number of corrupted words that were repaired. It is 0 for a new model.

        Raises
        ------
        ThermoHDError
            If the model does not suit the bitstream, or unsaved learning would be lost.

        Examples
        --------
        >>> import thermohd
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> model = thermohd.train((X, y), dim=64, basis="hadamard").model
        >>> with thermohd.connect("virtual", board="icebreaker", model=model) as device:
        ...     device.load(model)
        0
        """
        on_board = self._match_on_board(model)
        if self.plan.design.extras.sensor and not model.has_alarm_rule:
            model = on_board or _with_alarm_rule_from_labels(model)
        image = MemoryImage.of(model, self.plan.design)
        status = self.status()
        if status["changed"] and not discard:
            raise ThermoHDError(
                "the board has learnt what no file holds yet: download it, or upload with --discard"
            )
        current = self._read_image() if status["model"] == image.model else None
        corrupted = _count_corrupted(current, image, len(model.labels)) if current else 0
        if current is None or current.differing(image) or status["changed"]:
            self._write_image(image, current)
        if on_board and set(on_board.alarms) != set(model.alarms):
            log.warning(
                "This model has another alarm rule than the board had: until power-off the alarm "
                "is raised for %s, where it was raised for %s",
                _alarm_classes(model),
                _alarm_classes(on_board),
            )
        self._in_use = model, image
        self.labels = list(model.labels)
        return corrupted

    def check(self) -> int:
        """Read the whole model back from the board, and count its corrupted words.

        Once the board has learnt, its class memory is checked against its learning counters, and
        not against the model that was loaded.

        Returns
        -------
        int
            The number of words that are not as they should be. `load` repairs them.

        Examples
        --------
        >>> import thermohd
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> model = thermohd.train((X, y), dim=64, basis="hadamard").model
        >>> with thermohd.connect("virtual", board="icebreaker", model=model) as device:
        ...     _ = device.attach(model)
        ...     device.check()
        0
        """
        model, expected = self._model_in_use()
        current = self._read_image()
        if self.status()["changed"]:
            expected = MemoryImage.of(current.restored(model, self.labels), expected.design)
        return _count_corrupted(current, expected, len(model.labels))

    def read(self) -> Model:
        """Read the model back from the board.

        Returns
        -------
        Model
            The model as it is now, with everything that the board has learnt.

        Examples
        --------
        >>> import thermohd
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> model = thermohd.train((X, y), dim=64, basis="hadamard").model
        >>> with thermohd.connect("virtual", board="icebreaker", model=model) as device:
        ...     _ = device.attach(model)
        ...     copy = device.read()
        >>> copy.predict(X).tolist() == model.predict(X).tolist()
        True
        """
        self._lessons_at_last_read = self._register(Register.LESSONS)
        return self._read_image().restored(self.model, self.labels)

    def saved(self, model: Model) -> None:
        """Tell the board that what it has learnt is now safe in a file.

        The board takes on the hash of `model`, and `load` no longer needs `discard`. The classes
        that a stand-alone board treats as normal stay the same.

        Parameters
        ----------
        model : Model
            The model that `read` returned.

        Raises
        ------
        ThermoHDError
            If the board has had more lessons since that `read`.

        Examples
        --------
        >>> import thermohd
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> model = thermohd.train((X, y), dim=64, basis="hadamard").model
        >>> with thermohd.connect("virtual", board="icebreaker", model=model, learn=True) as device:
        ...     _ = device.attach(model)
        ...     _ = device.learn(model.inputs(X[:3]), y[:3])
        ...     learnt = device.read()
        ...     thermohd.save(learnt, "learnt.thd")
        ...     device.saved(learnt)
        ...     device.status()["changed"]
        False
        """
        if self._register(Register.LESSONS) != self._lessons_at_last_read:
            raise ThermoHDError(
                "the board has had lessons since its model was last read: read it again"
            )
        if self._has_alarm:
            normal = [label for label in self.model.labels if label not in self.model.alarms]
            model = AlarmRule(normal=normal).apply_to(model)
        image = MemoryImage.of(model, self.plan.design)
        self._write_image(image, self._read_image())
        self._in_use = model, image

    def predict(self, x: Any) -> Array:
        """Scale raw samples on the host, and classify them on the board.

        Parameters
        ----------
        x : array-like or DataFrame
            Raw samples, as `Model.predict` takes them.

        Returns
        -------
        ndarray, (n,)
            The predicted label of each sample.

        Examples
        --------
        >>> import thermohd
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> model = thermohd.train((X, y), dim=64, basis="hadamard").model
        >>> with thermohd.connect("virtual", board="icebreaker", model=model) as device:
        ...     _ = device.attach(model)
        ...     device.predict(X[:3]).tolist()
        [0, 0, 0]
        """
        classes = self.classify(self.model.inputs(x)).classes
        return np.asarray(np.array(self.labels)[classes])

    def classify(self, inputs: Array) -> Results:
        """Classify samples that are already scaled. They are sent without waiting for replies.

        Parameters
        ----------
        inputs : ndarray of int8, (n, features)
            The samples, as `Model.inputs` returns them.

        Returns
        -------
        Results
            The arrays `classes` (indices into `labels`), `margins` and `unsure`.

        Examples
        --------
        >>> import thermohd
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> model = thermohd.train((X, y), dim=64, basis="hadamard").model
        >>> with thermohd.connect("virtual", board="icebreaker", model=model) as device:
        ...     _ = device.attach(model)
        ...     device.classify(model.inputs(X[:3])).classes.tolist()
        [0, 0, 0]
        """
        requests = (self._sample_request(Command.CLASSIFY, sample) for sample in inputs)
        replies = self.session.complete(requests)
        return Results.from_words(np.frombuffer(b"".join(replies), "<u4").astype(np.int64))

    def learn(self, inputs: Array, labels: Sequence[Label]) -> Results:
        """Have the board classify each sample, and then learn its label.

        Each sample is learnt exactly once and in order, even if the link loses packets.

        Parameters
        ----------
        inputs : ndarray of int8, (n, features)
            The samples, as `Model.inputs` returns them.
        labels : sequence, (n,)
            The label of each sample. A new label takes a spare class slot, where it raises a
            stand-alone board's alarm.

        Returns
        -------
        Results
            The result of each sample from just before it was learnt. A sample whose reply was lost
            has class -1.

        Raises
        ------
        ThermoHDError
            If the bitstream has no learner, or too few slots for the new labels.

        Examples
        --------
        >>> import thermohd
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> model = thermohd.train((X, y), dim=64, basis="hadamard").model
        >>> with thermohd.connect("virtual", board="icebreaker", model=model, learn=True) as device:
        ...     _ = device.attach(model)
        ...     results = device.learn(model.inputs(X[:3]), y[:3])
        ...     device.status()["lessons"]
        3
        """
        labels = np.asarray(labels).tolist()
        if len(labels) != len(inputs):
            raise ThermoHDError(f"{len(inputs)} samples need one label each, not {len(labels)}")
        all_labels = list(dict.fromkeys([*self.labels, *labels]))
        self.require_slots(all_labels)
        if self._has_alarm and not self._alarm_bits()[len(self.labels) : len(all_labels)].all():
            log.warning(_NO_SPARE_ALARMS)
        self.labels = all_labels
        slot_of = {label: slot for slot, label in enumerate(all_labels)}

        # Each request quotes the value that the board's LESSONS counter must have when it arrives.
        first_count = self._register(Register.LESSONS)
        count_modulus = 1 << LEARN_NUMBER["sequence"].width
        words = np.full(len(inputs), -1)
        learnt = 0
        failed_rounds = 0
        window = WINDOW
        while learnt < len(inputs):
            requests = []
            for n in range(learnt, min(learnt + window, len(inputs))):
                fields = {
                    "label": slot_of[labels[n]],
                    "sequence": (first_count + n) % count_modulus,
                }
                number = LEARN_NUMBER.const(fields).as_bits()
                requests.append(self._sample_request(Command.LEARN, inputs[n], number))
            for n, reply in enumerate(self.session.attempt(requests), learnt):
                if reply is not None:
                    words[n] = int.from_bytes(reply, "little")
            accepted = (self._register(Register.LESSONS) - first_count - learnt) % count_modulus
            if accepted > len(requests):
                raise ThermoHDError("the board has lost count of its lessons; was it restarted?")
            # The board refuses every request after a lost one, so a poor line gets fewer at a time.
            window = min(2 * accepted + 1, WINDOW)
            learnt += accepted
            failed_rounds = 0 if accepted else failed_rounds + 1
            if failed_rounds > ATTEMPTS:
                raise self.session.failure()
        return Results.from_words(words)

    def require_slots(self, labels: Sequence[Label]) -> None:
        """Check that the board could learn all of `labels`.

        Parameters
        ----------
        labels : sequence
            The distinct labels of all classes, both old and new.

        Raises
        ------
        ThermoHDError
            If the bitstream has no learner, or fewer class slots than labels.

        Examples
        --------
        >>> import thermohd
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> model = thermohd.train((X, y), dim=64, basis="hadamard").model
        >>> with thermohd.connect("virtual", board="icebreaker", model=model, learn=True) as device:
        ...     device.require_slots([0, 1, 2])
        """
        design = self.plan.design
        if not design.extras.learn:
            raise ThermoHDError("this bitstream does not learn: build it with --learn")
        if len(labels) > (slots := design.geometry.classes):
            raise ThermoHDError(
                f"the board has {slots} slots for {len(labels)} classes: build it with --spare"
            )

    def replay_samples(self, inputs: Array) -> Array:
        """Choose samples that fit the board's replay buffer.

        Parameters
        ----------
        inputs : ndarray of int8, (n, features)
            The samples to choose from.

        Returns
        -------
        ndarray of int8, (at most 16, features)
            The first few samples. If not even one fits, this is one sample that repeats the first
            few beats of the first.

        Examples
        --------
        >>> import thermohd
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> model = thermohd.train((X, y), dim=64, basis="hadamard").model
        >>> with thermohd.connect("virtual", board="icebreaker", model=model) as device:
        ...     device.replay_samples(model.inputs(X)).shape
        (16, 4)
        """
        design = self.plan.design
        buffer_beats = replay_ram(design, self.plan.board.family).depth
        if fitting := min(buffer_beats // design.input_beats, _MAX_REPLAY_SAMPLES):
            return inputs[:fitting]
        repeated_features = math.gcd(buffer_beats, design.input_beats) * design.beat_features
        return np.resize(inputs[0, :repeated_features], inputs[:1].shape)

    def replay(self, inputs: Array, count: int) -> tuple[int, int]:
        """Store samples on the board, and time the core on them at its full input rate.

        Parameters
        ----------
        inputs : ndarray of int8, (n, features)
            The samples that `replay_samples` returned.
        count : int
            How many samples to classify, from 1 to 65,535. The board cycles through `inputs`.

        Returns
        -------
        checksum : int
            The sum of the result words, modulo 2**32.
        cycles : int
            The clock cycles that the run took, including the latency.

        Examples
        --------
        >>> import thermohd
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> model = thermohd.train((X, y), dim=64, basis="hadamard").model
        >>> with thermohd.connect("virtual", board="icebreaker", model=model) as device:
        ...     _ = device.attach(model)
        ...     stored = device.replay_samples(model.inputs(X))
        ...     _, shorter = device.replay(stored, 10)
        ...     _, longer = device.replay(stored, 110)
        >>> longer - shorter == 100 * device.plan.cycles_per_sample
        True
        """
        plan, design = self.plan, self.plan.design
        buffer_bytes = replay_ram(design, plan.board.family).depth * design.folding.input_lanes
        samples = (self._sample_request(Command.REPLAY, sample).payload for sample in inputs)
        payload = b"".join(samples)[:buffer_bytes]
        cycles = max(plan.cycles_per_sample, design.geometry.classes + _READOUT_CYCLES)
        work = plan.link_bytes(count * cycles + plan.latency_cycles)
        require_range("the count of a replay", count, 1, (1 << COUNT_BITS) - 1)
        _, image = self._model_in_use()
        request = Request(Command.REPLAY, count, image.model, payload, work=work)
        return self._send(request), self._send(replace(request, command=Command.TIME))

    def _model_in_use(self) -> tuple[Model, MemoryImage]:
        if self._in_use is None:
            raise ThermoHDError("load a model first, or attach to the one that the board holds")
        return self._in_use

    def _match_on_board(self, model: Model) -> Model | None:
        """Return `model` with the board's alarm rule, or None if the board has another model."""
        design = self.plan.design
        board_hash = self.status()["model"]
        candidates = [model]
        if design.extras.sensor:
            bits = self._alarm_bits()
            alarms = tuple(compress(model.labels, bits))
            # `model` itself stays a candidate, in case the board's ALARMS register is corrupted.
            candidates.insert(
                0, replace(model, alarms=alarms, has_alarm_rule=model.has_alarm_rule or any(bits))
            )
        return next((m for m in candidates if MemoryImage.of(m, design).model == board_hash), None)

    @property
    def _has_alarm(self) -> bool:
        return self.plan.design.extras.sensor is not None and self.model.has_alarm_rule

    def _alarm_bits(self) -> Array:
        """Read one bit for each slot of a stand-alone board: 1 if its class raises the alarm."""
        count = len(Register.ALARMS.words(self.plan.design, Block.CORE))
        words = self._read_words(Register.ALARMS, count)
        return np.unpackbits(words.view(np.uint8), bitorder="little")

    def _sample_request(self, command: Command, sample: Array, number: int = 0) -> Request:
        """Return a request that carries one int8 sample, padded to whole beats."""
        plan, design = self.plan, self.plan.design
        features = design.geometry.encoder.features
        if sample.shape != (features,) or sample.dtype != np.int8:
            raise ThermoHDError(f"a sample is {features} int8 values, as model.inputs gives them")
        packed = design.geometry.encoder.packed(sample[None]).tobytes()
        payload = packed.ljust(design.input_beats * design.folding.input_lanes, b"\0")
        cycles = plan.reply_cycles
        if command is Command.LEARN:
            cycles += lesson_cycles(design)
        work = plan.link_bytes(cycles) + self._sensor_wait
        _, image = self._model_in_use()
        return Request(command, number, image.model, payload, work=work)

    def _write_image(self, image: MemoryImage, current: MemoryImage | None) -> None:
        """Write `image` until it reads back correctly, and then start it by writing its hash.

        `current` is what the board holds, if that is known. Blocks that it has right are skipped.
        """
        self._in_use = None
        *register_writes, hash_write = image.registers.items()
        for _ in range(_LOAD_ATTEMPTS):
            self._send_all(
                Request(Command.WRITE, *write, work=self._sensor_wait) for write in register_writes
            )
            old_blocks = dict(transfers.blocks(current)) if current else {}
            self._send_all(
                Request(Command.LOAD, address, payload=words.tobytes())
                for address, words in transfers.blocks(image)
                if address not in old_blocks or (old_blocks[address] != words).any()
            )
            current = self._read_image()
            if not current.differing(image):
                self._send(Request(Command.WRITE, *hash_write))
                if self._register(Register.MODEL) == image.model:
                    return
        raise ThermoHDError("the board's memory does not keep what is written to it")

    def _read_image(self) -> MemoryImage:
        """Read every table and register of the model."""
        design = self.plan.design
        words = {}
        for name, table in tables(design).items():
            padded = self._read_words(table.base, table.rows << table.column_bits)
            words[name] = padded.reshape(table.rows, -1)[:, : len(table.columns)]
        return MemoryImage(design, self._read_registers(register_widths(design)), words)

    def _read_registers(self, addresses: Collection[int]) -> dict[int, int]:
        """Read the registers at `addresses` with a single request."""
        words = self._read_words(0, max(addresses) + 1).tolist()
        return {address: words[address] for address in addresses}

    def _register(self, register: Register) -> int:
        return int(self._read_words(register, 1)[0])

    def _read_words(self, address: int, count: int) -> Array:
        """Read consecutive words, which must start at the start of a block or lie within one."""
        block_words = 1 << BLOCK_BITS
        end = address + count
        requests = []
        for first in range(address, end, block_words):
            size = min(block_words, end - first)
            last = first + size - 1
            requests.append(Request(Command.READ, first, last, words=size, work=self._sensor_wait))
        return np.frombuffer(b"".join(self._send_all(requests)), "<u4")

    def _send(self, request: Request) -> int:
        """Send one request, and return the word of its reply."""
        return int.from_bytes(self._send_all([request])[0], "little")

    def _send_all(self, requests: Iterable[Request]) -> list[bytes]:
        return list(self.session.complete(requests))


def _with_alarm_rule_from_labels(model: Model) -> Model:
    """Return `model` with the alarm rule that its labels imply, or raise an error if none is."""
    try:
        model = AlarmRule().apply_to(model)
        require_alarm_rule(model)
    except ThermoHDError as error:
        raise ThermoHDError(f"{error}, when you train or build this model") from None
    return model


def _alarm_classes(model: Model) -> str:
    """Return the classes that raise the alarm, as text for a message."""
    return format_list(model.alarms) if model.alarms else "none of the classes"


def _count_corrupted(current: MemoryImage, expected: MemoryImage, classes: int) -> int:
    """Return how many words of `current` differ from `expected`, whose model has `classes` classes.

    A bitstream of release 0.3.0 raises no alarm for the spare slots after those classes. That gets
    a warning, and is not counted as corruption.
    """
    spare_slots = range(classes, expected.design.geometry.classes)
    if current.alarming(spare_slots) or not expected.alarming(spare_slots):
        return current.differing(expected)
    log.warning(_NO_SPARE_ALARMS)
    return current.with_alarms(spare_slots).differing(expected)
