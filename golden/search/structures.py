"""The kinds of projection that are worth trying on samples of some shape."""

import math
from collections.abc import Iterator
from dataclasses import replace

from thermohd.golden.encoders.framed import MAX_BLOCKS
from thermohd.golden.inputs.shapes import image_shape, signal_shape
from thermohd.golden.train.options import Options

#: With this few features, the Hadamard basis has few directions and the dense one is cheap.
_FEW_FEATURES = 16
#: Fewer frames than these sizes give would say too little of a texture.
_LEAST_PATCHED_SIDE = 32
_LEAST_INSTANTS = 64
_MOST_CHANNELS = 64


def structures(options: Options, shape: tuple[int, ...]) -> list[Options]:
    """`options` with the basis and the framing settled in each way, the plainest first."""
    if not options.projects or not shape:
        return [options]
    return list(dict.fromkeys(_candidates(options, shape)))


def with_fewer_blocks(structure: Options) -> list[Options]:
    """A front end with half of its blocks, a quarter, and so on: each is smaller and faster."""
    blocks = structure.blocks or 1
    return [replace(structure, blocks=blocks >> shift) for shift in range(1, blocks.bit_length())]


def _candidates(options: Options, shape: tuple[int, ...]) -> Iterator[Options]:
    image, (signal, transposed) = image_shape(shape, options.width), signal_shape(shape)
    channels, instants = signal if transposed else signal[::-1]
    # The papers' trainings keep to the papers' encoders unless they are told otherwise.
    searching = options.training == "aware"
    sized = bool(options.frame or options.blocks)
    if options.framing == "none" or not (options.framing or sized):
        flat = replace(options, framing="none")
        yield replace(flat, basis=options.basis or "hadamard")
        if not (options.basis or options.points) and math.prod(shape) <= _FEW_FEATURES:
            yield replace(flat, basis="gaussian")
        if searching and image and not options.basis and options.points != 2:
            yield replace(flat, basis="local")
    if options.basis not in (None, "hadamard"):
        return

    def framed(framing: str, *sizes: tuple[int, int]) -> Iterator[Options]:
        for frame, blocks in sizes:
            frame, blocks = options.frame or frame, options.blocks or blocks
            yield replace(options, basis="hadamard", framing=framing, frame=frame, blocks=blocks)

    free = options.framing is None and (searching or sized)
    patches = free and bool(image and min(image[:2]) >= _LEAST_PATCHED_SIDE)
    patches &= options.scaling != "sensor"
    if options.framing == "patches" or patches:
        yield from framed("patches", (64, 1), (64, 4))
    # An array that is plainly an image is not tried as a signal, but a flat row may be either.
    signal_like = instants >= _LEAST_INSTANTS and channels <= min(_MOST_CHANNELS, instants // 2)
    if options.framing == "frames" or (free and (signal_like or (sized and not patches))):
        yield from framed("frames", (32, max(1, MAX_BLOCKS // channels)), (64, 1))
