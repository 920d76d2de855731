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
from thermohd.golden.options import OPTIONS
from thermohd.golden.reference import operations, similarity
from thermohd.golden.search.energy import WATTS, Meter
from thermohd.golden.train.encoded import encoded_rows
from thermohd.golden.train.methods import Aware, PaperMethod, Perceptron
from thermohd.golden.train.options import Options
from thermohd.golden.train.trainer import encode_samples, fit_encoded

from . import quantizers
from .faults import Faults

_THERMOMETER = tuple(name for name, option in OPTIONS.items() if option.stage == "quantizer")
#: The quantisers that a sweep can compare, each with the training options that it uses.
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
    """One row of a sweep: its options, its quantiser, and the number of samples to learn from."""

    options: Options
    quantizer: str
    samples: int

    def __post_init__(self) -> None:
        require_choice("the quantizer", self.quantizer, QUANTIZERS)
        if not isinstance(self.options.method, PaperMethod) and self.quantizer != "chip":
            raise ThermoHDError(
                f"{self.options.training} training has no class vectors for another quantizer"
            )

    @property
    def encoding(self) -> tuple[Options, int]:
        """The options and the sample count that decide the hypervectors."""
        if self.options.learns_basis:  # Every option has a say in what the basis becomes.
            return self.options, self.samples
        later = (name for name, option in OPTIONS.items() if option.stage != "encoding")
        return replace(
            self.options, **{name: getattr(Options, name) for name in later}
        ), self.samples

    def columns(self) -> dict[str, Any]:
        """Return the setting as columns of a table, with None for an option that has no effect."""
        shown = asdict(self.options) | {"poles": self.options.quantizer().poles}
        unused = {name: None for name in _THERMOMETER if name not in QUANTIZERS[self.quantizer]}
        return shown | unused | {"quantizer": self.quantizer, "samples": self.samples}


class Experiment:
    """Scores the settings that share one `encoding`, doing each piece of work only once.

    `learnt` and `test` each hold raw samples and their class indices. A setting's time and energy
    include the pieces that it shares with others, as if it had run alone. They leave out the
    drawing of a random basis.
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
        drawn = encode_samples(*self._parts[0], int(y.max()) + 1, options, keep=True)
        with Meter(watts) as self._learning_basis:
            self._encoded = Aware().learn_basis(drawn, options)
        self._test_features, self._test_y = self._encoded.encoder.arrange(test[0]), test[1]
        self._watts = watts
        self._done: dict[object, tuple[Any, Meter]] = {}

    def measure(self, setting: Setting) -> dict[str, Any]:
        """Train and score one `setting`, and return its figures as a row of the sweep's table."""
        options, method, encoded = setting.options, setting.options.method, self._encoded
        training = [self._learning_basis]
        float_accuracy = corrections = vectors = None
        key = self._encoding_key("learnt", integer=not isinstance(method, PaperMethod))
        self._once(training, key, partial(method.hypervectors, encoded))
        if isinstance(method, PaperMethod):
            recipe = options.training, options.epochs
            learn = partial(method.class_vectors, encoded, options)
            vectors, corrections = self._once(training, recipe, learn)
            float_accuracy, inference = self._score(
                lambda queries: similarity(queries, vectors).argmax(axis=1), key=("float", recipe)
            )

        accuracy, bits = float_accuracy, _FLOAT_BITS
        if setting.quantizer != "float":
            search, bits = self._once(training, None, partial(self._memory, setting, vectors))
            accuracy, inference = self._score(search, integer=setting.quantizer == "chip")
        row = {
            "accuracy": accuracy,
            "float_accuracy": float_accuracy,
            "memory_bits": bits * encoded.classes * encoded.encoder.dim,
            "inference_us": 1e6 * sum(meter.seconds for meter in inference) / len(self._test_y),
            "training_seconds": sum(meter.seconds for meter in training),
            "training_joules": sum(meter.joules for meter in training),
            "energy_source": training[0].source,
            "corrections": corrections,
        }
        if options.projects and corrections is not None:
            size = encoded.encoder.features, encoded.encoder.dim, encoded.classes
            row |= operations(*size, setting.samples, corrections)
        return row

    def faults(self, setting: Setting) -> Faults:
        """Prepare the study of bit faults for the chip's model of this `setting`."""
        fit = fit_encoded(self._encoded, setting.options)
        reference = with_class_vectors(setting.options)
        assert isinstance(reference.method, PaperMethod)
        vectors, _ = reference.method.class_vectors(self._encoded, reference)
        return Faults(fit.model, vectors, *self._parts)

    def _memory(self, setting: Setting, vectors: Any) -> tuple[Callable[[Array], Array], int]:
        """Return the search of the quantised classes, and their stored bits for each dimension."""
        options, encoded, name = setting.options, self._encoded, setting.quantizer
        bits = options.bits
        if name == "tqhd":
            tqhd = options.quantizer()
            return lambda queries: tqhd.distances(queries, vectors).argmin(axis=1), bits
        if name == "chip":
            model = fit_encoded(encoded, options).model
            classes = pack(model.class_levels, bits)

            def search(values: Array) -> Array:
                words = pack(quantize(values, model.thresholds), bits)
                return np.asarray(hamming(words, classes).argmin(axis=1))

            return search, model.geometry.level_bits
        retrained = partial(
            quantizers.retrained,
            vectors=vectors,
            hypervectors=encoded.float_hypervectors,
            y=encoded.y,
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
        """Return the test accuracy of `search`, and the meters of the work that it took.

        It searches the chip's hypervectors if `integer` is set, and else the floating-point ones.
        """
        encoded, spent = self._encoded, list[Meter]()
        encode = encoded.encode if integer else encoded.encode_floats
        queries = self._once(
            spent,
            self._encoding_key("test", integer=integer),
            partial(encoded_rows, encode, self._test_features),
        )
        rows, width = np.arange(len(self._test_y)), encoded.encoder.dim
        found = self._once(spent, key, lambda: blockwise(lambda r: search(queries[r]), rows, width))
        return float(np.mean(found == self._test_y)), spent

    def _encoding_key(self, part: str, *, integer: bool) -> tuple[str, bool]:
        """Name an encoding. For an exact encoder, the integer and the float one are the same."""
        return part, integer or self._encoded.encoder.exact

    def _once[T](self, spent: list[Meter], key: object, work: Callable[[], T]) -> T:
        """Return the result of `work`, and add its meter to `spent`.

        The work is done only once for each `key`, and every time if the key is None.
        """
        if key is None or key not in self._done:
            with Meter(self._watts) as meter:
                self._done[key] = work(), meter
        result: T = self._done[key][0]
        spent.append(self._done[key][1])
        return result


def with_class_vectors(options: Options) -> Options:
    """Return `options`, with the perceptron in place of a method that has no class vectors."""
    if isinstance(options.method, PaperMethod):
        return options
    cleared: dict[str, Any] = dict.fromkeys(options.method.own_options)
    return replace(options, training=Perceptron.name, **cleared)


def _subset(y: Array, samples: int, seed: int) -> Array | slice:
    """Choose so many rows at random, with every class in its own proportion and at least once."""
    if samples == len(y):
        return slice(None)
    rows = np.random.default_rng(seed).permutation(len(y))
    rows = rows[np.argsort(y[rows], kind="stable")]
    counts = np.bincount(y)
    rank = np.arange(len(y)) - (counts.cumsum() - counts)[y[rows]]
    return np.sort(rows[np.argsort(rank / counts[y[rows]], kind="stable")[:samples]])
