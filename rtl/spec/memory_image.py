"""The model as the core stores it, in 32-bit words at the addresses of the address map."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from thermohd.golden.arrays import Array
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.scaling import EXPONENT_BITS, MANTISSA_BITS, SENSOR_BITS
from thermohd.golden.model.model import COUNTER_BITS, Label, Model
from thermohd.golden.model.online import Rule, state_of, with_state
from thermohd.golden.model.sensor import channel_scales
from thermohd.golden.prng import key_of
from thermohd.rtl.vendor.ram import SPRAM_BITS

from .design import Design
from .encoder_tables import encoder_table_bits, encoder_tables
from .registers import WORD_BITS, Region, Register, register_widths
from .table import Table

#: The widths of a channel's offset, mantissa and exponent, from the low end of its word.
CHANNEL_FIELDS = (SENSOR_BITS, MANTISSA_BITS, EXPONENT_BITS)


def class_table(design: Design) -> Table:
    """Return the class memory's table."""
    spram = design.folding.spram == "classes"
    width = min(design.row_bits, SPRAM_BITS) if spram else design.row_bits
    return Table(Region.CLASSES, design.class_rows * design.row_reads, width, spram)


def tables(design: Design) -> dict[str, Table]:
    """Return every loadable memory of the design, by its name."""
    folding, rows = design.folding, design.rows
    found = {"classes": class_table(design)}
    if design.extras.learn:
        depth, width = (1 + design.geometry.classes) * rows, folding.lanes * COUNTER_BITS
        found["counters"] = Table(Region.COUNTERS, depth, width, folding.spram == "counters")
    if design.extras.sensor:
        found["channels"] = Table(
            Region.CHANNELS, design.extras.sensor.channels, sum(CHANNEL_FIELDS)
        )
    return found | encoder_tables(design)


@dataclass(frozen=True, eq=False)
class MemoryImage:
    """A model in the form that a `design` holds it.

    `registers` maps addresses to words, and `words` holds each table as (rows, columns).
    """

    design: Design
    registers: dict[int, int]
    words: dict[str, Array]

    @classmethod
    def of(cls, model: Model, design: Design) -> MemoryImage:
        """Lay out `model` for `design`, or refuse it if the two do not go together.

        If the model has an alarm rule, a class that is learnt in a spare slot raises the alarm.
        """
        if differences := design.differences(model):
            raise ThermoHDError(
                f"the model does not go with this design: {'; '.join(differences)}. Build again, "
                "or train with --like"
            )
        bits = _table_bits(model, design)
        words = {
            name: table.words(_rows(bits[name], table)) for name, table in tables(design).items()
        }
        values = {Register.KEY: key_of(model.seed), Register.UNSURE_BELOW: model.unsure_below}
        registers = {int(at): value for at, value in values.items()}
        registers |= {Register.THRESHOLDS + n: int(t) for n, t in enumerate(model.thresholds)}
        for first, labels in ((Register.ENABLES, model.labels), (Register.ALARMS, model.alarms)):
            mask = sum(1 << n for n, label in enumerate(model.labels) if label in labels)
            registers |= {first + n: mask >> n * WORD_BITS for n in range(WORD_BITS)}
        widths = register_widths(design)
        image = cls(design, {at: registers.get(at, 0) % 2 ** widths[at] for at in widths}, words)
        digest = hashlib.sha256(image.writes().tobytes()).digest()
        name = int.from_bytes(digest[:4], "little") or 1
        # The hash leaves out the spare slots' alarms, so it also matches a build of release 0.3.0.
        if design.extras.sensor and model.has_alarm_rule:
            image = image.with_alarms(range(len(model.labels), design.geometry.classes))
        return replace(image, registers=image.registers | {Register.MODEL: name})

    @classmethod
    def blank(cls, design: Design) -> MemoryImage:
        """Make the image of no model, for a core that is loaded at run time."""
        return cls(design, {}, {name: table.words(0) for name, table in tables(design).items()})

    @property
    def model(self) -> int:
        """The hash of the contents, or 0 if there are none."""
        return self.registers.get(Register.MODEL, 0)

    @property
    def built_in(self) -> MemoryImage:
        """What a bitstream can hold of this image from the start: all of it, or nothing."""
        return MemoryImage.blank(self.design) if self.design.boots else self

    def alarming(self, slots: Iterable[int]) -> bool:
        """Say whether any of these class slots raises the alarm."""
        return any(self.registers.get(at, 0) & bit for at, bit in map(_alarm_bit, slots))

    def with_alarms(self, slots: Iterable[int]) -> MemoryImage:
        """Return this image of a stand-alone design, with these `slots` raising the alarm too."""
        registers = dict(self.registers)
        for at, bit in map(_alarm_bit, slots):
            registers[at] |= bit
        return replace(self, registers=registers)

    def writes(self) -> Array:
        """Return the (address, word) pairs that load the whole model. The last sets it to work."""
        pairs: list[Array] = [
            np.stack([table.addresses().ravel(), self.words[name].ravel()], axis=1)
            for name, table in tables(self.design).items()
        ]
        pairs.append(np.array([*self.registers.items()], np.int64).reshape(-1, 2))
        return np.concatenate(pairs).astype("<u4")

    def holding(self, found: Array) -> MemoryImage:
        """Return the image that has the words `found` at the addresses of `writes`."""
        *parts, registers = np.split(found, np.cumsum([w.size for w in self.words.values()]))
        words = {n: p.reshape(w.shape) for (n, w), p in zip(self.words.items(), parts, strict=True)}
        return MemoryImage(
            self.design, dict(zip(self.registers, registers.tolist(), strict=True)), words
        )

    def differing(self, other: MemoryImage) -> int:
        """Count the words in which two images differ, apart from the model's hash."""
        registers = (at for at in self.registers if at != Register.MODEL)
        wrong = sum(self.registers[at] != other.registers[at] for at in registers)
        return wrong + sum(int((other.words[n] != words).sum()) for n, words in self.words.items())

    def restored(self, model: Model, labels: Sequence[Label]) -> Model:
        """Return `model` with the classes that this image holds.

        The classes take their names from `labels`, and any that are in use beyond those get new
        names.
        """
        if not self.design.extras.learn:
            levels = np.minimum(self.levels()[: len(model.labels)], model.geometry.bits)
            return replace(model, class_levels=levels, counters=None)
        words = (at for at in self.registers if Register.ENABLES <= at < Register.ALARMS)
        used = sum(self.registers[at] << n * WORD_BITS for n, at in enumerate(words)).bit_length()
        names = list(labels[: max(used, len(model.labels))])
        while len(names) < used:
            names.append(_unnamed(names))
        return with_state(model, np.minimum(self.state(), Rule.of(model.geometry).top), names)

    def levels(self) -> Array:
        """Return the levels in the class memory, (slots, D)."""
        design, geometry = self.design, self.design.geometry
        bits = class_table(design).bits(self.words["classes"]).reshape(design.class_rows, -1)
        planes = bits[:, : design.row_bits].reshape(design.class_rows, geometry.level_bits, -1)
        levels = np.packbits(planes, axis=1, bitorder="little")
        by_group = levels.reshape(design.folding.groups, -1, design.group_classes)
        return np.concatenate(by_group.swapaxes(1, 2))[: geometry.classes, : geometry.encoder.dim]

    def state(self) -> Array:
        """Return the learner's counters, (1 + slots, D)."""
        geometry = self.design.geometry
        bits = tables(self.design)["counters"].bits(self.words["counters"])
        counters = np.packbits(bits, axis=1, bitorder="little").reshape(1 + geometry.classes, -1)
        return counters[:, : geometry.encoder.dim]


def _alarm_bit(slot: int) -> tuple[int, int]:
    """Return the address of the register that has the slot's alarm, and the mask of its bit."""
    return Register.ALARMS + slot // WORD_BITS, 1 << slot % WORD_BITS


def _unnamed(labels: list[Label]) -> Label:
    """Return a label that is new, and of the same type as the others."""
    if isinstance(labels[0], str):
        return next(name for n in count(len(labels)) if (name := f"class {n}") not in labels)
    return max(label for label in labels if not isinstance(label, str)) + 1


def _table_bits(model: Model, design: Design) -> dict[str, Array]:
    """Return the contents of each table as single bits, in the order of its rows."""
    geometry, lanes = design.geometry, design.folding.lanes
    levels = np.pad(model.class_levels, ((0, geometry.classes - len(model.labels)), (0, 0)))
    bits = {}
    if design.extras.learn:
        state = state_of(model, geometry.classes)
        levels = state[1:] >> Rule.of(geometry).shift
        bits["counters"] = _bits(state, lanes, COUNTER_BITS).swapaxes(0, 1)
    # From its low end a row runs through a group's classes, then the lanes, then a level's bits.
    levels = np.pad(levels, ((0, design.group_classes - design.last_group_classes), (0, 0)))
    groups = [
        _bits(group, design.row_lanes, geometry.level_bits).transpose(0, 3, 2, 1)
        for group in np.split(levels, design.folding.groups)
    ]
    rows = np.concatenate(groups).reshape(design.class_rows, -1)
    bits["classes"] = np.pad(rows, ((0, 0), (0, -design.row_bits % SPRAM_BITS * design.paced)))
    if design.extras.sensor:
        bits["channels"] = _fields(channel_scales(model), CHANNEL_FIELDS)
    return bits | encoder_table_bits(model, design)


def _rows(bits: Array, table: Table) -> Array:
    return bits.reshape(table.rows, table.row_bits)


def _fields(columns: tuple[Array, ...], widths: tuple[int, ...]) -> Array:
    """Return the low bits of each column's numbers, side by side in one row."""
    pairs = zip(columns, widths, strict=True)
    return np.hstack([column[:, None] >> np.arange(width) & 1 for column, width in pairs])


def _bits(values: Array, lanes: int, width: int) -> Array:
    """Return the low bits of (n, D) bytes, as (beats, n, lanes, width). Lanes past D hold 0."""
    padded = np.pad(values.astype(np.uint8), ((0, 0), (0, -values.shape[1] % lanes)))
    by_beat = padded.reshape(len(values), -1, lanes, 1).swapaxes(0, 1)
    return np.unpackbits(by_beat, axis=3, count=width, bitorder="little")
