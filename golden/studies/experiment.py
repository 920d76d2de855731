"""Many class memories from one encoding of the data, each scored and timed."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from thermohd.golden.arrays import Array, blockwise
from thermohd.golden.errors import ThermoHDError, require_choice
from thermohd.golden.memory.hamming import hamming, pack
from thermohd.golden.memory.thermometer import quantize
from thermohd.golden.reference import Rows, operations, similarity
from thermohd.golden.search.energy import WATTS, Meter
from thermohd.golden.train.options import Options
from thermohd.golden.train.trainer import Trainer, aware_steps, kept

from . import quantizers
from .faults import Faults

_THERMOMETER = ("bits", "poles", "first_pole")
#: For each way to search the classes, the options that it has.
QUANTIZERS: dict[str, tuple[str, ...]] = {
    "chip": _THERMOMETER,
    "tqhd": _THERMOMETER,
    "float": (),
    "sign": (),
    "quanthd-binary": (),
    "quanthd-ternary": (),
    "rehd": ("bits",),
    "pqhdc": ("bits",),
}
_FLOAT_BITS = 32


@dataclass(frozen=True)
class Setting:
    """Settled options, a quantiser, and how many of the training samples to learn from."""

    options: Options
    quantizer: str
    samples: int

    def __post_init__(self) -> None:
        require_choice("the quantizer", self.quantizer, QUANTIZERS)
        if self.options.training == "aware" and self.quantizer != "chip":
            raise ThermoHDError("aware training has no class vectors for another quantizer")

    @property
    def encoding(self) -> tuple[Options, int]:
        """Settings that agree in this have the same hypervectors."""
        defaults = {
            name: getattr(Options, name) for name in (*_THERMOMETER, "training", "epochs", "margin")
        }
        return replace(self.options, **defaults), self.samples

    def columns(self) -> dict[str, Any]:
        """What there is to say of the setting, with None for an option that has no effect."""
        shown = asdict(self.options) | {"poles": self.options.quantizer().poles}
        unused = {name: None for name in _THERMOMETER if name not in QUANTIZERS[self.quantizer]}
        return shown | unused | {"quantizer": self.quantizer, "samples": self.samples}


class Experiment:
    """Scores settings that share an `encoding`, doing each piece of work once.

    `learnt` and `test` are raw samples and class indices. A setting's times and energy include the
    pieces that it shares with others, as if it had run alone; drawing the basis is left out.
    """

    def __init__(
        self,
        learnt: tuple[Array, Array],
        test: tuple[Array, Array],
        encoding: tuple[Options, int],
        watts: float = WATTS,
    ) -> None:
        (x, y), (options, samples) = learnt, encoding
        rows = _subset(y, samples, options.seed)
        self._parts = (x[rows], y[rows]), test
        self._trainer = trainer = Trainer(*self._parts[0], int(y.max()) + 1, options, keep=True)
        self._features, self._y = trainer.encoder.arrange(test[0]), test[1]
        self._watts = watts
        self._done: dict[object, tuple[Any, Meter]] = {}

    def measure(self, setting: Setting) -> dict[str, Any]:
        options, trainer = setting.options, self._trainer
        training: list[Meter] = []
        float_accuracy = corrections = vectors = None
        if options.training != "aware":
            self._once(training, self._name("learnt", False), lambda: trainer.hypervectors)
            learn = partial(trainer.class_vectors, options.training, options.epochs)
            vectors, corrections = self._once(training, (options.training, options.epochs), learn)
            float_accuracy, inference = self._score(
                lambda queries: similarity(queries, vectors).argmax(axis=1),
                key=("float", options.training, options.epochs),
            )
        else:
            self._once(training, self._name("learnt", True), lambda: trainer.values)

        accuracy, bits = float_accuracy, _FLOAT_BITS
        if setting.quantizer != "float":
            search, bits = self._once(training, None, partial(self._memory, setting, vectors))
            accuracy, inference = self._score(search, integer=setting.quantizer == "chip")
        size = trainer.encoder.features, trainer.encoder.dim, trainer.classes
        counted = options.projects and corrections is not None
        return {
            "accuracy": accuracy,
            "float_accuracy": float_accuracy,
            "memory_bits": bits * trainer.classes * trainer.encoder.dim,
            "inference_us": 1e6 * sum(meter.seconds for meter in inference) / len(self._y),
            "training_seconds": sum(meter.seconds for meter in training),
            "training_joules": sum(meter.joules for meter in training),
            "energy_source": training[0].source,
            "corrections": corrections,
            **(operations(*size, setting.samples, corrections or 0) if counted else {}),
        }

    def faults(self, setting: Setting) -> Faults:
        """For the chip's model. The signs are of its own class vectors, or else a perceptron's."""
        options, aware = setting.options, setting.options.training == "aware"
        recipe = ("perceptron", None) if aware else (options.training, options.epochs)
        vectors, _ = self._once([], recipe, partial(self._trainer.class_vectors, *recipe))
        levels = self._levels(setting, None if aware else vectors)
        return Faults(self._trainer.model(options.quantizer(), levels), vectors, *self._parts)

    def _levels(self, setting: Setting, vectors: Array | None) -> Array:
        trainer, tqhd = self._trainer, setting.options.quantizer()
        if vectors is not None:
            return tqhd.levels(vectors, vectors)
        steps = aware_steps(setting.samples, setting.options)
        return trainer.aware_levels(tqhd, trainer.levels(tqhd), steps, setting.options.margin)

    def _memory(self, setting: Setting, vectors: Any) -> tuple[Callable[[Array], Array], int]:
        """The search that `setting` makes of its classes, and their stored bits a dimension."""
        options, trainer, name = setting.options, self._trainer, setting.quantizer
        tqhd, bits = options.quantizer(), options.bits
        if name == "tqhd":
            return lambda queries: tqhd.distances(queries, vectors).argmin(axis=1), bits
        if name == "chip":
            thresholds = trainer.thresholds(tqhd)
            classes = pack(self._levels(setting, vectors), bits)

            def search(values: Array) -> Array:
                words = pack(quantize(values, thresholds), bits)
                return np.asarray(hamming(words, classes).argmin(axis=1))

            return search, bits.bit_length()
        retrained = partial(
            quantizers.retrained, vectors=vectors, hypervectors=trainer.hypervectors, y=trainer.y
        )
        if name == "sign":
            memory, bits = quantizers.sign(vectors), 1
        elif name == "quanthd-binary":
            memory, bits = retrained(quantizers.sign), 1
        elif name == "quanthd-ternary":
            memory, bits = retrained(quantizers.ternary), 2
        elif name == "rehd":
            memory = retrained(partial(quantizers.uniform, bits=bits))
        else:
            memory = quantizers.projected(vectors, bits)
        return partial(quantizers.nearest, memory=memory), bits

    def _score(
        self, search: Callable[[Array], Array], *, integer: bool = False, key: object = None
    ) -> tuple[float, list[Meter]]:
        """The accuracy of `search` on the chip's hypervectors, or on the float model's."""
        trainer, spent = self._trainer, list[Meter]()

        def encode(features: Array) -> Array:
            if not integer:
                return trainer.reference(features)
            return trainer.encode(trainer.scaler.quantize(features, trainer.encoder.input_range))

        queries: Rows = self._once(
            spent, self._name("test", integer), lambda: kept(encode, self._features)
        )
        rows, width = np.arange(len(self._y)), trainer.encoder.dim
        found = self._once(spent, key, lambda: blockwise(lambda r: search(queries[r]), rows, width))
        return float(np.mean(found == self._y)), spent

    def _name(self, part: str, integer: bool) -> tuple[str, bool]:
        return part, integer or self._trainer.encoder.exact

    def _once[T](self, spent: list[Meter], key: object, work: Callable[[], T]) -> T:
        """The result of `work`, which is shared under `key` unless that is None."""
        if key is None or key not in self._done:
            with Meter(self._watts) as meter:
                self._done[key] = work(), meter
        result: T = self._done[key][0]
        spent.append(self._done[key][1])
        return result


def _subset(y: Array, samples: int, seed: int) -> Array | slice:
    """Random rows, with every class in its own proportion and at least once."""
    if samples == len(y):
        return slice(None)
    rows = np.random.default_rng(seed).permutation(len(y))
    rows = rows[np.argsort(y[rows], kind="stable")]
    counts = np.bincount(y)
    rank = np.arange(len(y)) - (counts.cumsum() - counts)[y[rows]]
    return np.sort(rows[np.argsort(rank / counts[y[rows]], kind="stable")[:samples]])
