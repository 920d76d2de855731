"""Learning one labelled sample at a time, exactly as the chip does.

docs/reference/arithmetic.md states the rule.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from thermohd.golden.arrays import Array, blocks
from thermohd.golden.prng import GOLDEN_SECTION

from .model import COUNTER_BITS, Geometry, Label, Model

#: The typical query moves 2 ** -TYPICAL_SHIFT of the way to each one that is learnt from.
TYPICAL_SHIFT = 4
#: An update keeps 2**-LEAK_SHIFT of the mean query, which acts as the class bias.
LEAK_SHIFT = 3
#: An update is scaled down by this many bits after a mistake, a near miss and a thin margin.
STEP_SHIFTS = (4, 5, 6)


@dataclass(frozen=True)
class Rule:
    """The constants of the learning rule, for `dim` dimensions of `bits` thermometer bits.

    Each class has an 8-bit counter for each dimension, whose top bits are its level.
    """

    dim: int
    bits: int

    @classmethod
    def of(cls, geometry: Geometry) -> Rule:
        """Make the rule for a model of this `geometry`."""
        return cls(geometry.encoder.dim, geometry.bits)

    @property
    def shift(self) -> int:
        """The number of a counter's bits that lie below its level."""
        return COUNTER_BITS - self.bits.bit_length()

    @property
    def top(self) -> int:
        """The highest value of a counter."""
        return ((self.bits + 1) << self.shift) - 1

    @property
    def middle(self) -> int:
        """The value of a counter that has learnt nothing."""
        return (self.top + 1) // 2

    @property
    def limits(self) -> tuple[int, int, int]:
        """The three leads over the rival class at which the step size changes.

        A sample whose lead is below limit k, and no earlier one, takes `STEP_SHIFTS[k]`. A sample
        with a larger lead changes nothing.
        """
        margin = math.isqrt(13 * self.dim * self.bits // 4) + 1
        return 0, margin // 2, margin

    def counters(self, levels: Array | None = None) -> Array:
        """Return the counters of classes with these `levels`, or of one empty class.

        They are spread evenly within each level, so that a small step moves a few into the next.
        """
        unit = 1 << self.shift
        spread = (np.arange(self.dim) * GOLDEN_SECTION % 1 * unit).astype(int)
        start = self.middle - unit // 2 if levels is None else levels.astype(int) << self.shift
        return np.asarray(start + spread, np.uint8)

    def empty(self, slots: int) -> Array:
        """Return the state with nothing learnt: the mean query's counters, then each slot's."""
        return np.vstack([np.full(self.dim, self.middle, np.uint8), *[self.counters()] * slots])

    def typical(self, queries: Array) -> Array:
        """Return the counters that stand for the mean of some queries' levels, (n, D)."""
        return np.asarray((queries.mean(axis=0) + 0.5) * (1 << self.shift), np.uint8)


def state_of(model: Model, slots: int) -> Array:
    """Return the counters, (1 + `slots`, D): the mean query's, each class's, then empty ones."""
    rule = Rule.of(model.geometry)
    state = rule.empty(slots)
    if model.typical is not None:
        state[0] = model.typical
    known = rule.counters(model.class_levels) if model.counters is None else model.counters
    state[1 : 1 + len(known)] = known
    return state


def with_state(model: Model, state: Array, labels: Sequence[Label]) -> Model:
    """Return `model` with the first classes of `state`, which have these `labels`.

    If the model has an alarm rule, every new class raises the alarm. The baseline is dropped,
    because it has not learnt the same samples.
    """
    state = state[: 1 + len(labels)].astype(np.uint8)
    new_alarms = labels[len(model.labels) :] if model.has_alarm_rule else ()
    return replace(
        model,
        geometry=replace(model.geometry, classes=len(labels)),
        labels=tuple(labels),
        alarms=(*model.alarms, *new_alarms),
        typical=state[0],
        counters=state[1:],
        class_levels=state[1:] >> Rule.of(model.geometry).shift,
        baseline=None,
    )


def emptied(model: Model) -> Model:
    """Return `model` with the same encoder and labels, and nothing learnt."""
    return with_state(model, Rule.of(model.geometry).empty(len(model.labels)), model.labels)


class Learner:
    """A model's counters while they learn, with room for `slots` classes.

    A *lesson* is one labelled sample. A slot beyond the model's classes takes no part in a decision
    until it has had one. `updates` counts the lessons that changed the counters.
    """

    def __init__(self, model: Model, slots: int) -> None:
        self._model, self._rule = model, Rule.of(model.geometry)
        self.state = state_of(model, slots).astype(np.int16)
        self.enabled = np.arange(slots) < len(model.labels)
        self.updates = 0
        self._levels = (self.state[1:] >> self._rule.shift).astype(np.int8)

    def learn(self, inputs: Array, classes: Array) -> tuple[Array, Array]:
        """Classify each int8 sample, then learn its class index, unless that is negative.

        Returns the class and the margin that each had before it was learnt.
        """
        found = np.empty((len(inputs), 2), np.int64)
        for block in blocks(len(inputs), max(self._rule.dim, inputs.shape[1])):
            queries = self._model.levels(inputs[block]).view(np.int8)
            found[block] = list(map(self._lesson, queries, classes[block].tolist(), strict=True))
        return found[:, 0], found[:, 1]

    def _lesson(self, query: Array, right: int) -> tuple[int, int]:
        """Classify and learn a query of class `right`. Return the nearest class and its margin."""
        distances = np.abs(self._levels - query).sum(axis=1, dtype=np.int32)
        ranked = distances.argsort(kind="stable")
        first, second = ranked[self.enabled[ranked]][:2].tolist()
        if right >= 0:
            self.enabled[right] = True
            rival = second if first == right else first
            lead = int(distances[rival] - distances[right])
            steps = zip(STEP_SHIFTS, self._rule.limits, strict=True)
            if shift := next((shift for shift, limit in steps if lead < limit), 0):
                self._update(query, right, rival, shift)
        return first, int(distances[second] - distances[first])

    def _update(self, query: Array, right: int, rival: int, shift: int) -> None:
        """Move the class `right` towards the query, and its `rival` away from it."""
        rule, typical = self._rule, self.state[0]
        error = (2 * query.astype(np.int16) + 1 << rule.shift - 1) - typical
        step = _rounded(error + (typical >> LEAK_SHIFT) - (rule.middle >> LEAK_SHIFT), shift)
        typical += _rounded(error, TYPICAL_SHIFT)
        for slot, change in ((right, step), (rival, -step)):
            counters = self.state[1 + slot]
            np.minimum(np.maximum(counters + change, 0), rule.top, out=counters)
            self._levels[slot] = counters >> rule.shift
        self.updates += 1


def _rounded(values: Array, shift: int) -> Array:
    """Divide by 2 ** `shift`, rounding halves up."""
    return np.asarray(values + (1 << shift - 1) >> shift)
