"""The `export` command: an IP core, with all that it takes to use it without Python."""

import re
import string
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from .boards import BoardOrName
from .files import FilePath, ModelOrPath, as_model, check_output
from .golden.arrays import Array
from .golden.atomic import replacing
from .golden.errors import ThermoHDError, require_choice
from .golden.model import Model
from .results import Results
from .rtl import description, emit, ipcore
from .rtl.buses import BUSES
from .rtl.core import cycles_per_sample, latency_cycles
from .rtl.folding import Design
from .rtl.image import Image, register_widths, tables
from .rtl.learner import lesson_cycles
from .rtl.registers import Register
from .sim import corners
from .targets import Target, usual_board

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*")
#: Each template, and the end of its file's name.
_FILES = {
    "core.v": "_core.v",
    "testbench.v": "_tb.v",
    "driver.h": ".h",
    "model.h": "_model.h",
    "fusesoc.core": ".core",
    "datasheet.md": ".md",
}
_BENCH_CYCLES = 8192


@dataclass(frozen=True)
class Export:
    files: list[Path]
    cycles_per_sample: int
    latency_cycles: int


def export(
    model: ModelOrPath,
    output: FilePath,
    *,
    board: BoardOrName | None = None,
    name: str = "thermohd",
    bus: str = "axi",
    learn: bool = False,
    spare: int = 0,
) -> Export:
    """Write the core to the folder `output`, folded as for `board`. `name` starts every name."""
    if not _NAME.fullmatch(name) or len(name) > 64:
        raise ThermoHDError(
            f"the name starts Verilog and C names, so it takes up to 64 ASCII letters, digits and "
            f"single underscores, a letter first; not {name!r}"
        )
    require_choice("the bus", bus, BUSES)
    source, model = model, as_model(model)
    board = board or usual_board(model, learn=learn, spare=spare)
    design = Target(board=board, learn=learn, spare=spare).planned(model).require_fit().design
    design = replace(design, folding=replace(design.folding, spram=None))
    image, figures = Image.of(model, design), (cycles_per_sample(design), latency_cycles(design))
    core = ipcore.IpCore(image, BUSES[bus])
    inputs = _vectors(model, figures[0])
    values = {
        "name": name,
        "NAME": name.upper(),
        "model": model,
        "design": design,
        "image": image,
        "bus": bus,
        "bus_title": BUSES[bus].title,
        "ports": dict(core.signature.members),
        "verilog": emit.verilog(core, f"{name}_core"),
        "design_hash": ipcore.design_hash(design),
        "cycles": figures[0],
        "latency": figures[1] + ipcore.LATENCY,
        "lesson_cycles": lesson_cycles(design),
        "Register": Register,
        "tables": tables(design),
        "registers": register_widths(design),
        "state": state_words(image).tolist(),
        "preamble": description.WORDS,
        "vectors": len(inputs),
        "features": _feature_names(model),
        **_scaling(model),
    }
    templates = _templates()
    texts = {name + end: templates.get_template(key).render(values) for key, end in _FILES.items()}
    texts |= {f"{name}_{key}.hex": text for key, text in _hex_files(model, image, inputs).items()}
    folder = Path(output).resolve()
    for file in texts:
        check_output(folder / file, source)
    for file, text in texts.items():
        with replacing(folder / file) as scratch:
            scratch.write_text(text, encoding="utf-8")
    return Export([folder / file for file in texts], figures[0], figures[1] + ipcore.LATENCY)


def state_words(image: Image) -> Array:
    """A model as the C driver loads and saves it: its design's description, then its words."""
    text = description.describe(image.design, 0).encode().ljust(4 * description.WORDS, b"\0")
    return np.concatenate([np.frombuffer(text, "<u4"), image.writes()[:, 1]])


def image_of_state(path: FilePath) -> Image:
    """The reverse of `state_words`, from a file of little-endian words."""
    contents, start = Path(path).read_bytes(), 4 * description.WORDS
    try:
        design: Design = description.described(contents[:start].partition(b"\0")[0])[0]
    except ThermoHDError:
        raise ThermoHDError(f"{path} is no state that an exported core's driver saved") from None
    shell = replace(Image.blank(design), registers=dict.fromkeys(register_widths(design), 0))
    if len(contents) != (size := 4 * len(state_words(shell))):
        raise ThermoHDError(f"{path} has {len(contents):,} bytes, and its core's state {size:,}")
    return shell.holding(np.frombuffer(contents[start:], "<u4"))


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("thermohd"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"c_string": _c_string, "markdown": _markdown, "c_double": float.hex}
    templates.filters["hex"] = lambda number, digits=8: f"{number:0{digits}X}"
    return templates


def _c_string(text: object) -> str:
    """UTF-8, with three octal digits for each byte that is not plainly harmless."""
    plain = (string.ascii_letters + string.digits + " _-.,:+").encode()
    octets = str(text).encode(errors="backslashreplace")
    return '"' + "".join(chr(b) if b in plain else f"\\{b:03o}" for b in octets) + '"'


def _markdown(text: object) -> str:
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))
    return "".join(f"\\{c}" if c in string.punctuation else c for c in shown)


def _feature_names(model: Model) -> list[str]:
    categories = model.schema.categories
    return [
        f"{column} = {value}" if column in categories else column
        for column in model.columns or ()
        for value in categories.get(column, [""])
    ]


def _scaling(model: Model) -> dict[str, Any]:
    """The distinct scales; and for each feature, its scale and its place in a raw sample."""
    scaler, encoder = model.scaler, model.geometry.encoder
    if encoder.kind == "ngram":
        return {"raw": 0}
    tails = [0 * scaler.gain] * 2 if scaler.knee is None else [scaler.centre, scaler.knee]
    rows = np.stack([scaler.offset, scaler.gain, *tails], axis=1)
    scales, which = np.unique(rows.astype(float), axis=0, return_inverse=True)
    raw = int(np.prod(model.shape or getattr(encoder, "shape", None) or encoder.features))
    places = encoder.arrange(np.arange(raw)[None])[0]
    return {
        "raw": raw,
        "scales": scales.tolist(),
        "which": which.tolist(),
        "places": places.tolist(),
    }


def _vectors(model: Model, cycles: int) -> Array:
    """Random samples of typical size, and those at full scale."""
    encoder, count = model.geometry.encoder, min(max(2, _BENCH_CYCLES // cycles), 28)
    low, high = encoder.input_range
    typical = np.random.default_rng(0).binomial(4, 0.5, (count, encoder.features))
    noise = np.random.default_rng(1).random(typical.shape)
    samples = np.floor(low + (typical + noise) / 5 * (high - low + 1)).astype(np.int8)
    return np.concatenate([samples, corners.full_scale(model)])


def _hex_files(model: Model, image: Image, inputs: Array) -> dict[str, str]:
    lanes = image.design.folding.input_lanes
    beats = np.pad(inputs, ((0, 0), (0, -inputs.shape[1] % lanes))).reshape(-1, lanes)
    return {
        "samples": beats[:, ::-1].tobytes().hex("\n", lanes) + "\n",
        "results": "".join(
            f"{word:08x}\n" for word in Results.golden(model, inputs).words.tolist()
        ),
        "writes": "".join(f"{at:08x}{word:08x}\n" for at, word in image.writes().tolist()),
    }
