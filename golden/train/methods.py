"""The training methods, which learn the class memory from encoded samples.

To add one, write a subclass of `Method` and list it in `METHODS`.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from thermohd.golden.arrays import Array
from thermohd.golden.encoders.learnt import LearntProjection
from thermohd.golden.memory.thermometer import TQHD
from thermohd.golden.options import OptionValues
from thermohd.golden.reference import Rows, bundle, retrain
from thermohd.golden.tables import Tables

from . import aware, joint
from .descent import BATCH
from .encoded import EncodedSamples

_PERCEPTRON_EPOCHS = 20
_MOST_AWARE_STEPS = 15_000
#: A model with a dimension for every so many samples has room to learn moved images too.
_SAMPLES_PER_DIMENSION = 16


@dataclass(frozen=True, kw_only=True)
class Budget:
    """Where a trial stops: after so many gradient `steps`, or so many `epochs` of retraining."""

    steps: int | None = None
    epochs: int | None = None


UNLIMITED = Budget()


class Method(ABC):
    """A way to learn the classes.

    Attributes
    ----------
    name
        The value of `--training` that selects it.
    own_options
        The training options that it uses and some other method does not.
    """

    name: ClassVar[str]
    own_options: ClassVar[tuple[str, ...]] = ()

    def foreign_options(self) -> set[str]:
        """Return the training options that belong only to other methods."""
        special = {name for method in METHODS.values() for name in method.own_options}
        return special - set(self.own_options)

    @abstractmethod
    def hypervectors(self, samples: EncodedSamples) -> Rows:
        """Return the hypervectors that it learns from, so that their encoding can be timed."""

    @abstractmethod
    def learn(
        self, samples: EncodedSamples, options: OptionValues, budget: Budget
    ) -> tuple[Array, Array | None]:
        """Return the class levels, (L, D), and the floating-point class vectors if it has them."""

    def work(self, samples: int, options: OptionValues, budget: Budget = UNLIMITED) -> int:
        """Return a number that is proportional to the time of `learn`, for so many `samples`."""
        return samples


class Aware(Method):
    """Gradient descent on the class levels, against the Hamming distance that the chip computes."""

    name = "aware"
    own_options = ("margin", "jitter", "epochs")

    def hypervectors(self, samples: EncodedSamples) -> Rows:
        return samples.integer_hypervectors

    def learn(
        self, samples: EncodedSamples, options: OptionValues, budget: Budget
    ) -> tuple[Array, None]:
        if samples.joint_levels is not None:
            return samples.joint_levels, None
        queries, settings = (
            samples.levels(TQHD.of(options)),
            self._settings(samples, options, budget),
        )
        return aware.fit_levels(queries, samples.y, bits=options.bits, **settings), None

    def learn_basis(
        self, samples: EncodedSamples, options: OptionValues, budget: Budget = UNLIMITED
    ) -> EncodedSamples:
        """Return the `samples` with their basis trained, if it is one that has yet to be learnt."""
        encoder, start = samples.inner, samples.basis
        if not isinstance(encoder, LearntProjection) or samples.joint_levels is not None:
            return samples
        assert isinstance(start, Tables)
        basis, levels = joint.fit_projection(
            encoder,
            start,
            samples.inputs(),
            samples.y,
            thresholds=samples.thresholds(TQHD.of(options)),
            noise=(options.noise or 0) * encoder.input_gain(options),
            **self._settings(samples, options, budget),
        )
        return samples.trained(basis, levels)

    def _settings(
        self, samples: EncodedSamples, options: OptionValues, budget: Budget
    ) -> dict[str, Any]:
        """Return the arguments that both kinds of gradient descent take."""
        return {
            "classes": samples.classes,
            "steps": self.work(len(samples.y), options, budget),
            "margin": options.margin or 1,
            "rng": samples.rng(),
        }

    def work(self, samples: int, options: OptionValues, budget: Budget = UNLIMITED) -> int:
        """Return the number of gradient steps. Small data needs many passes, and large data few."""
        epoch = math.ceil(samples / BATCH)
        steps = 300 + 10 * epoch
        if options.basis == LearntProjection.kind:
            steps = 2000 + 25 * epoch
        elif options.jitter and _SAMPLES_PER_DIMENSION * (options.dim or 0) >= samples:
            steps *= 2  # Moved images stay new for longer.
        steps = options.epochs * epoch if options.epochs else min(steps, _MOST_AWARE_STEPS)
        return min(steps, budget.steps or steps)


class PaperMethod(Method):
    """A method of the papers, which learns floating-point class vectors and then quantises them."""

    @abstractmethod
    def epochs(self, options: OptionValues) -> int:
        """Return the number of passes of perceptron retraining that follow the centroids."""

    def hypervectors(self, samples: EncodedSamples) -> Rows:
        return samples.float_hypervectors

    def class_vectors(
        self, samples: EncodedSamples, options: OptionValues, budget: Budget = UNLIMITED
    ) -> tuple[Array, int]:
        """Return the class vectors, (L, D), and the number of corrections that retraining made."""
        epochs = self.epochs(options)
        epochs = min(epochs, budget.epochs or epochs)
        if (key := (self.name, epochs)) not in samples.learnt_vectors:
            hypervectors, y = samples.float_hypervectors, samples.y
            centroids = bundle(hypervectors, y, samples.classes)
            order = samples.rng().permutation(len(y))
            learnt = retrain(centroids, hypervectors, y, epochs=epochs, order=order)
            samples.learnt_vectors[key] = learnt
        return samples.learnt_vectors[key]

    def learn(
        self, samples: EncodedSamples, options: OptionValues, budget: Budget
    ) -> tuple[Array, Array]:
        vectors, _ = self.class_vectors(samples, options, budget)
        return TQHD.of(options).levels(vectors, vectors), vectors


class Perceptron(PaperMethod):
    """The centroids, corrected for each sample that they get wrong (Piran et al., Eq. 7 and 8)."""

    name = "perceptron"
    own_options = ("epochs",)

    def epochs(self, options: OptionValues) -> int:
        return options.epochs or _PERCEPTRON_EPOCHS


class Centroid(PaperMethod):
    """The sum of each class's hypervectors, in one pass."""

    name = "centroid"

    def epochs(self, options: OptionValues) -> int:
        return 0


#: Every training method by its name.
METHODS: dict[str, Method] = {each.name: each for each in (Aware(), Perceptron(), Centroid())}
