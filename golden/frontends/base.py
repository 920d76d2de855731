"""What every front end provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from thermohd.golden.arrays import Array
from thermohd.golden.inputs.scaling import Scaler
from thermohd.golden.options import OptionValues
from thermohd.golden.tables import ChipTable, Tables, TableSpec

#: The most values in a sample. A front end never holds a whole one, so it takes more than an
#: encoder does.
MAX_STREAMED = 1 << 20


@dataclass(frozen=True, kw_only=True)
class FrontEnd(ABC):
    """A map from `features` int8 values to `outputs` int8 features for an encoder.

    It works in two steps. `measure` depends only on the fields, which shape the circuit. `rescale`
    then standardises those measurements, with tables that are fitted to the training data.

    Attributes
    ----------
    kind
        The name by which model files and boards know this class. It must never change.
    names
        The values of `--framing` that select it.
    own_options
        The training options that only it uses.
    features
        The number of values that the chip receives for one sample.
    shape
        The shape of a raw sample.
    """

    kind: ClassVar[str]
    names: ClassVar[tuple[str, ...]]
    own_options: ClassVar[tuple[str, ...]] = ()

    features: int
    shape: tuple[int, ...]

    @classmethod
    @abstractmethod
    def candidates(
        cls, options: OptionValues, shape: tuple[int, ...], explore: bool
    ) -> Iterator[dict[str, Any]]:
        """Yield the values of `framing` and `own_options` that the search should try.

        Without `explore`, yield only those that the user's `options` ask for.
        """

    @classmethod
    @abstractmethod
    def configured(cls, options: OptionValues, shape: tuple[int, ...]) -> Self:
        """Make the front end that `options` describe, or refuse raw samples of this `shape`."""

    @abstractmethod
    def fit_scaler(self, features: Array) -> Scaler:
        """Fit the host's scaling to the training samples, as `arrange` returns them."""

    @abstractmethod
    def fit_tables(self, measurements: Array, scaling: str, gain: float) -> dict[str, Array]:
        """Fit the `tables` so that one standard deviation of an output is `gain` steps."""

    @property
    @abstractmethod
    def outputs(self) -> int:
        """The number of features that it gives to the encoder."""

    @property
    @abstractmethod
    def tables(self) -> dict[str, TableSpec]:
        """The arrays that the model file stores for it."""

    @property
    @abstractmethod
    def chip_tables(self) -> dict[str, ChipTable]:
        """The memories that its circuit reads."""

    @abstractmethod
    def chip_contents(self, tables: Tables) -> dict[str, Array]:
        """Return the values to load into each of the `chip_tables`."""

    @abstractmethod
    def sensor_run(self, window: int, channels: int) -> int | None:
        """Return how many readings of one channel it takes in a row, as `Encoder.sensor_run`."""

    @abstractmethod
    def arrange(self, x: Array) -> Array:
        """Put the values of raw samples in the order that the chip takes, (n, `features`)."""

    @abstractmethod
    def measure(self, x: Array) -> Array:
        """Return the measurements, (n, `outputs`), of int8 samples."""

    @abstractmethod
    def rescale(self, measurements: Array, tables: Tables) -> Array:
        """Return the encoder's int8 features, (n, `outputs`), for those measurements."""
