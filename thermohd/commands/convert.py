"""The `convert` command: a model trained elsewhere, onto the chip."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from thermohd.data.dataset import Data, Samples, listing
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.model import model_file
from thermohd.golden.model.model import Label, Model
from thermohd.golden.train.options import Options
from thermohd.golden.train.quantize import FloatModel
from thermohd.readers import read
from thermohd.readers.data_file import DataFile
from thermohd.readers.formats.containers import members
from thermohd.readers.request import naming
from thermohd.scoring.inputs import chip_inputs
from thermohd.scoring.scores import accuracy
from thermohd.storage.files import FilePath, check_output

log = logging.getLogger(__name__)

_ARRAYS = ("class_vectors", "projection", "offsets", "labels")


@dataclass(frozen=True)
class Conversion:
    """The integer model's score on `samples`, the original's, and how often the two agree."""

    model: Model = field(repr=False)
    accuracy: float | None
    float_accuracy: float | None
    agreement: float
    samples: int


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
    **reading: Any,
) -> Conversion:
    """Quantise a MAP model by TQHD, and save it to `output`.

    `arrays`, a .npz file or a mapping, has `class_vectors`, (L, D), and may have `labels`,
    `projection`, (D, J), and `offsets`. `data` holds typical samples, which set the fixed scales:
    hypervectors, or with a projection, raw samples. Its labels serve only for the scores.
    `force` lets `output` replace any file.
    """
    quantizer = Options(bits=bits, poles=poles, first_pole=first_pole).quantizer()
    if output is not None:
        check_output(output, arrays, data, force=force)
    if isinstance(arrays, str | os.PathLike):
        with naming(arrays), members(DataFile.at(Path(arrays))) as stored:
            arrays = dict(stored)
    if "class_vectors" not in arrays or arrays.keys() - set(_ARRAYS):
        raise ThermoHDError(
            "a model has the array class_vectors, and may have labels, projection and offsets; "
            f"this has {listing(list(arrays)) or 'none'}"
        )
    original = FloatModel(**{name: value for name, value in arrays.items() if name != "labels"})
    dataset = read(data, labelled=None, **reading)
    examples = dataset.samples
    labels = _labels(arrays.get("labels"), original, examples)
    model = dataset.describe(original.quantized(examples.x, labels, quantizer, weight_bits))

    scored = dataset.test or examples
    if dataset.test is None and scored.codes is not None:
        log.warning("The scores are optimistic if the original learnt from these samples")
    found, floating = model.nearest(chip_inputs(model, scored)), original.nearest(scored.x)
    scores = accuracy(model, scored, found), accuracy(model, scored, floating)
    if output is not None:
        model_file.save(model, output)
    return Conversion(model, *scores, float(np.mean(found == floating)), len(scored))


def _labels(given: Any, original: FloatModel, examples: Samples) -> tuple[Label, ...]:
    """Those given, or the rows' numbers; but never numbers that the data contradicts."""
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
