"""The model file: a zip of NumPy arrays and a JSON header. See docs/reference/model-format.md."""

import json
import zipfile
import zlib
from dataclasses import asdict, fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from thermohd.golden.atomic import replacing
from thermohd.golden.encoders import encoder_from
from thermohd.golden.errors import ThermoHDError
from thermohd.golden.inputs.scaling import Scaler
from thermohd.golden.inputs.schema import Schema

from .baseline import Baseline
from .model import Geometry, Model

FORMAT = "thermohd-model"
VERSION = 4
#: More than the largest classes, tables and baseline; a file that unpacks to more is not a model.
MAX_BYTES = 1 << 28
_BASELINE = "baseline_"


def save(model: Model, path: str | PathLike[str]) -> None:
    """Write a model to a file, atomically. The same model always gives the same bytes.

    Parameters
    ----------
    model
        The model to save.
    path
        The file to write. An existing one is replaced, and keeps its permissions.

    Returns
    -------
    None

    Examples
    --------
    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> model = thermohd.train(load_iris(return_X_y=True), dim=128).model
    >>> thermohd.save(model, "iris.thd")
    """
    geometry = model.geometry
    header = {
        "format": FORMAT,
        "version": VERSION,
        "encoder": {"kind": geometry.encoder.kind, **geometry.encoder.settings()},
        "bits": geometry.bits,
        "seed": model.seed,
        "labels": model.labels,
        "shape": model.shape,
        "schema": asdict(model.schema),
        "unsure_below": model.unsure_below,
        "alarms": model.alarms,
        "has_alarm_rule": model.has_alarm_rule,
        "training": model.training,
    }
    members: dict[str, Any] = {
        "header": np.frombuffer(json.dumps(header, sort_keys=True).encode(), np.uint8),
        **{name: a.astype("<f8") for name, a in vars(model.scaler).items() if a is not None},
        "thresholds": model.thresholds.astype("<i4"),
        "class_levels": np.ascontiguousarray(model.class_levels, np.uint8),
    }
    for name in ("counters", "typical"):
        if (state := getattr(model, name)) is not None:
            members[name] = np.ascontiguousarray(state, np.uint8)
    if model.learnt is not None:
        members["learnt"] = model.learnt.astype("<u8")
    for name, spec in geometry.encoder.tables.items():
        members[name] = np.ascontiguousarray(model.tables[name], spec.dtype)
    for name, array in vars(model.baseline).items() if model.baseline else ():
        members[_BASELINE + name] = np.ascontiguousarray(array, "<f8")
    with replacing(Path(path)) as scratch, scratch.open("wb") as file:
        np.savez(file, **members)


def load(path: str | PathLike[str]) -> Model:
    """Read a model from a file of this or any earlier release. Nothing in it is executed.

    Parameters
    ----------
    path
        The file to read.

    Returns
    -------
    Model

    Examples
    --------
    >>> import thermohd
    >>> from sklearn.datasets import load_iris
    >>> _ = thermohd.train(load_iris(return_X_y=True), "iris.thd", dim=128)
    >>> thermohd.load("iris.thd").labels
    (0, 1, 2)
    """
    with Path(path).open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file) as archive:
                return _read(archive)
        except _NewerFormatError as error:
            raise ThermoHDError(f"{path} {error}") from None
        except (
            ValueError, KeyError, TypeError, EOFError, OSError, RuntimeError, MemoryError,
            zipfile.BadZipFile, zlib.error,
        ) as error:  # fmt: skip
            raise ThermoHDError(
                f"{path} is damaged or is not a ThermoHD model ({error}): restore it or train again"
            ) from None


class _NewerFormatError(ValueError):
    """The file is a model, but of a later format version than this release reads."""


def _read(archive: np.lib.npyio.NpzFile) -> Model:
    assert archive.zip is not None
    if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
        raise ValueError("it is too large")
    if (member := archive.zip.testzip()) is not None:
        raise ValueError(f"{member} fails its checksum")
    header = json.loads(bytes(archive["header"]))
    if header["format"] != FORMAT:
        raise ValueError(f"its format is {header['format']!r}")
    if header["version"] > VERSION:
        raise _NewerFormatError(
            f"has format version {header['version']}, and this release reads up to {VERSION}: "
            "upgrade ThermoHD"
        )
    settings = dict(header["encoder"])
    encoder = encoder_from(settings.pop("kind"), settings)
    baseline = {n.removeprefix(_BASELINE): archive[n] for n in archive if n.startswith(_BASELINE)}
    guessed = header["version"] == 2 and header.get("alarms")
    return Model(
        geometry=Geometry(encoder, len(header["labels"]), header["bits"]),
        seed=header["seed"],
        scaler=Scaler(**{f.name: archive[f.name] for f in fields(Scaler) if f.name in archive}),
        thresholds=archive["thresholds"],
        class_levels=archive["class_levels"],
        labels=tuple(header["labels"]),
        tables={name: archive[name] for name in encoder.tables},
        shape=tuple(header["shape"]) if header.get("shape") else None,
        schema=_schema(header),
        unsure_below=header.get("unsure_below", 0),
        alarms=tuple(header.get("alarms", ())),
        has_alarm_rule=header.get("has_alarm_rule", False),
        counters=archive.get("counters"),
        typical=archive.get("typical"),
        learnt=archive.get("learnt"),
        baseline=Baseline(**baseline) if baseline else None,
        # Format 2 does not tell the user's list of alarms from its own default.
        training=dict(header["training"]) | ({"alarms_guessed": True} if guessed else {}),
    )


def _schema(header: dict[str, Any]) -> Schema:
    """Read the schema. Formats 1 and 2 kept a part of it in other keys of the header."""
    if header["version"] > 2:
        return Schema(**header["schema"])
    return Schema(
        columns=header["columns"],
        label_column=header["label_column"],
        left_out=header["training"].get("left_out", {}),
        **header.get("schema", {}),
    )
