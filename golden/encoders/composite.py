"""A front end and the encoder behind it, which the rest of the model treats as one encoder."""

from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self

from thermohd.golden.arrays import Array
from thermohd.golden.errors import require_range
from thermohd.golden.frontends.base import FrontEnd
from thermohd.golden.inputs.scaling import Scaler
from thermohd.golden.options import OptionValues
from thermohd.golden.tables import Basis, ChipTable, Tables, TableSpec

from .base import Encoder

#: The `kind` of a composite leaves out the name of this encoder.
_USUAL_INNER = "hadamard"


@dataclass(frozen=True, kw_only=True)
class Composite(Encoder):
    """The encoder `inner`, whose features are the outputs of `front_end`.

    Its `kind` joins the two kinds with a plus sign. Its `settings` and its tables are those of
    both parts, so the parts must not share a name or an address region.
    """

    features: int = field(init=False)
    dim: int = field(init=False)
    points: int = field(init=False)
    front_end: FrontEnd
    inner: Encoder

    def __post_init__(self) -> None:
        front_end, inner = self.front_end, self.inner
        require_range(
            "the encoder's features", inner.features, front_end.outputs, front_end.outputs
        )
        kind = f"{front_end.kind}+{inner.kind}".removesuffix(f"+{_USUAL_INNER}")
        vars(self).update(
            kind=kind,
            has_key=inner.has_key,
            features=front_end.features,
            dim=inner.dim,
            points=inner.points,
        )

    @staticmethod
    def split_kind(kind: str) -> tuple[str, str]:
        """Return the kinds of the front end and of the inner encoder."""
        front_end, _, inner = kind.partition("+")
        return front_end, inner or _USUAL_INNER

    @classmethod
    def from_settings(
        cls, front_end: type[FrontEnd], inner: type[Encoder], settings: dict[str, Any]
    ) -> Self:
        """Make it again from the classes of its parts and from its `settings`."""
        own = {each.name for each in fields(front_end)}
        first = front_end(**{name: value for name, value in settings.items() if name in own})
        rest = {name: value for name, value in settings.items() if name not in own}
        return cls(front_end=first, inner=inner(features=first.outputs, **rest))

    def settings(self) -> dict[str, Any]:
        return self.inner.settings() | asdict(self.front_end)

    def resized(self, dim: int) -> Self:
        return replace(self, inner=self.inner.resized(dim))

    def fit_scaler(self, features: Array, options: OptionValues, channels: int | None) -> Scaler:
        return self.front_end.fit_scaler(features)

    def fit_basis(self, inputs: Array, options: OptionValues) -> tuple[Basis, Encoder, Array]:
        """Fit the front end's tables. Training then needs only the front end's few outputs."""
        measurements, gain = self.front_end.measure(inputs), self.inner.input_gain(options)
        arrays = self.front_end.fit_tables(measurements, options.scaling or "feature", gain)
        outputs = self.front_end.rescale(measurements, Tables(options.seed, arrays))
        inner, *_ = self.inner.fit_basis(outputs, options)
        own = inner.arrays if isinstance(inner, Tables) else {}
        return Tables(options.seed, {**arrays, **own}), self.inner, outputs

    @property
    def trained_elsewhere(self) -> bool:
        return self.inner.trained_elsewhere

    @property
    def sample_shape(self) -> tuple[int, ...]:
        return self.front_end.shape

    @property
    def bound(self) -> int:
        return self.inner.bound

    @property
    def value_bits(self) -> int:
        return self.inner.value_bits

    def sensor_run(self, window: int, channels: int) -> int | None:
        return self.front_end.sensor_run(window, channels)

    @property
    def tables(self) -> dict[str, TableSpec]:
        return self.front_end.tables | self.inner.tables

    @property
    def chip_tables(self) -> dict[str, ChipTable]:
        return self.front_end.chip_tables | self.inner.chip_tables

    def chip_contents(self, tables: Tables, /) -> dict[str, Array]:
        inner = self.inner.chip_contents(self.inner.own_basis(tables))
        return self.front_end.chip_contents(tables) | inner

    def arrange(self, x: Array) -> Array:
        return self.front_end.arrange(x)

    def encode(self, x: Array, tables: Tables, /) -> Array:
        return self.inner.encode(self._features(x, tables), self.inner.own_basis(tables))

    def quantized(self, x: Array, tables: Tables, thresholds: Array, /) -> Array:
        features = self._features(x, tables)
        return self.inner.quantized(features, self.inner.own_basis(tables), thresholds)

    def _features(self, x: Array, tables: Tables) -> Array:
        return self.front_end.rescale(self.front_end.measure(x), tables)
