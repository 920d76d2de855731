"""The combinations of basis and front end that are worth trying on samples of some shape."""

from collections.abc import Iterator
from dataclasses import replace

from thermohd.golden.frontends import FRONT_ENDS
from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.golden.train.methods import PaperMethod
from thermohd.golden.train.options import (
    Options,
    default_encoder,
    encoder_classes,
    front_end_options,
)


def structures(options: Options, shape: tuple[int, ...]) -> list[Options]:
    """Return `options` with the basis and the framing settled in each way, the plainest first."""
    if not shape:
        return [options]
    # The papers' trainings keep to the papers' encoders unless they are told otherwise.
    explore = not isinstance(options.method, PaperMethod)
    found = [
        *_without_front_end(options, shape, explore),
        *_with_front_end(options, shape, explore),
    ]
    return list(dict.fromkeys(found))


def with_fewer_blocks(structure: Options) -> list[Options]:
    """Return the front end with half of its blocks, a quarter and so on, each smaller."""
    blocks = structure.blocks or 1
    return [replace(structure, blocks=blocks >> shift) for shift in range(1, blocks.bit_length())]


def _asks_for_front_end(options: Options) -> bool:
    given = any(getattr(options, name) for name in front_end_options())
    return given or options.front_end_class is not None


def _without_front_end(
    options: Options, shape: tuple[int, ...], explore: bool
) -> Iterator[Options]:
    if _asks_for_front_end(options):
        return
    if "framing" in options.encoder_class.own_options:
        options = replace(options, framing="none")
    if options.basis or not options.takes("basis"):
        yield options
        return
    for kind, encoder in encoder_classes(options.encoder or default_encoder(shape)).items():
        if encoder.is_candidate(options, shape, explore):
            yield replace(options, basis=kind)


def _with_front_end(options: Options, shape: tuple[int, ...], explore: bool) -> Iterator[Options]:
    # A front end takes whole bytes, and has a scaling of its own.
    excluded = options.feature_bits not in (None, INPUT_BITS) or options.scaling == "rank"
    if not options.takes("framing") or (excluded and not _asks_for_front_end(options)):
        return
    if options.takes("basis"):
        # Front ends are explored only with the usual basis; another gets one if the user asks.
        usual = Options(encoder=options.encoder).encoder_class.kind
        explore = explore and options.basis in (None, usual)
        options = replace(options, basis=options.basis or usual)
    for front_end in FRONT_ENDS.values():
        for values in front_end.candidates(options, shape, explore):
            yield replace(options, **values)
