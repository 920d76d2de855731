"""The `convert` command, which quantises a floating-point model that was trained elsewhere."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from thermohd.data.dataset import Data, Samples, format_list
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model import model_file
from thermohd.golden.model.model import Label, Model
from thermohd.golden.train.options import Options
from thermohd.golden.train.quantize import FloatModel
from thermohd.readers import read
from thermohd.readers.data_file import DataFile
from thermohd.readers.formats.containers import open_arrays
from thermohd.readers.request import errors_prefixed
from thermohd.reading_options import ReadingKeywords
from thermohd.scoring.inputs import chip_inputs
from thermohd.scoring.scores import accuracy
from thermohd.signatures import spell_out_options
from thermohd.storage.files import FilePath, check_output

log = logging.getLogger(__name__)

_ARRAYS = ("class_vectors", "projection", "offsets", "labels")


@dataclass(frozen=True)
class Conversion:
    """A quantised model, and how it compares with the original.

    Attributes
    ----------
    model
        The integer model, which is the one that the chip runs.
    accuracy, float_accuracy
        The accuracy of the integer model and of the original, if the data has labels.
    agreement
        The share of the samples to which the two give the same class.
    samples
        The number of samples that were scored.
    """

    model: Model = field(repr=False)
    accuracy: float | None
    float_accuracy: float | None
    agreement: float
    samples: int


@spell_out_options
def convert(
    arrays: FilePath | Mapping[str, Any],
    data: Data,
    output: FilePath | None = None,
    *,
    bits: int = Options.bits,
    poles: int | None = None,
    first_pole: float = Options.first_pole,
    weight_bits: int = 8,
    force: bool = False,
    **reading: Unpack[ReadingKeywords],
) -> Conversion:
    """Quantise a floating-point hyperdimensional model with TQHD's thermometer code.

    Parameters
    ----------
    arrays
        A .npz file or a mapping. It has `class_vectors`, (L, D), and may have `labels`,
        `projection`, (D, J), and `offsets`.
    data
        Typical samples, which set the fixed scales: hypervectors, or raw samples if there is a
        projection. Their labels serve only for the scores.
    output
        The model file to write. By default, nothing is written.
    bits, poles, first_pole
        The quantiser's options, as for `train`.
    weight_bits
        The number of bits in each weight of the projection, from 2 to 8.
    force
        Replace an existing file even if it is an input, read-only or of another kind.

    Returns
    -------
    Conversion
        The integer model, its accuracy, and its agreement with the original.

    Examples
    --------
    >>> import numpy as np, thermohd
    >>> rng = np.random.default_rng(0)
    >>> class_vectors, y = rng.normal(size=(3, 64)), np.arange(30) % 3
    >>> hypervectors = class_vectors[y] + rng.normal(scale=0.5, size=(30, 64))
    >>> thermohd.convert({"class_vectors": class_vectors}, (hypervectors, y)).agreement
    1.0
    """
    quantizer = Options(bits=bits, poles=poles, first_pole=first_pole).quantizer()
    if output is not None:
        check_output(output, arrays, data, force=force)
    if isinstance(arrays, str | os.PathLike):
        with errors_prefixed(arrays), open_arrays(DataFile.from_path(Path(arrays))) as stored:
            arrays = dict(stored)
    if "class_vectors" not in arrays or arrays.keys() - set(_ARRAYS):
        raise ThermoHDError(
            "a model has the array class_vectors, and may have labels, projection and offsets; "
            f"this has {format_list(list(arrays)) or 'none'}"
        )
    original = FloatModel(**{name: value for name, value in arrays.items() if name != "labels"})
    dataset = read(data, labelled=None, **reading)
    examples = dataset.samples
    labels = _class_labels(arrays.get("labels"), original, examples)
    model = dataset.attach_schema(original.quantized(examples.x, labels, quantizer, weight_bits))

    scored = dataset.test or examples
    if dataset.test is None and scored.codes is not None:
        log.warning("The scores are optimistic if the original learnt from these samples")
    found, floating = model.nearest(chip_inputs(model, scored)), original.nearest(scored.x)
    scores = accuracy(model, scored, found), accuracy(model, scored, floating)
    if output is not None:
        model_file.save(model, output)
    return Conversion(model, *scores, float(np.mean(found == floating)), len(scored))


def _class_labels(given: Any, original: FloatModel, examples: Samples) -> tuple[Label, ...]:
    """Return the `given` labels, or else the rows' numbers if the data's labels are those."""
    classes = len(original.class_vectors)
    if given is not None:
        labels = Samples(original.class_vectors, given).y
        assert labels is not None
        return tuple(labels.tolist())
    if examples.classes is not None and not np.isin(examples.classes, np.arange(classes)).all():
        raise ThermoHDError(
            f"the data's labels are not the numbers 0 to {classes - 1}: add an array `labels` "
            "that names each row of class_vectors"
        )
    return tuple(range(classes))
