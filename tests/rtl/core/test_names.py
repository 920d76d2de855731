"""The names that signals have in a waveform and in the emitted Verilog."""

import re

from amaranth import Fragment, Module, Signal
from amaranth.back import rtlil

from tests.cases import geometry, random_model, with_extras
from tests.rtl.core.refolding import refolded
from thermohd.rtl.core.argmin import Argmin
from thermohd.rtl.core.core import Core
from thermohd.rtl.core.learner import Learner
from thermohd.rtl.core.memory import AssociativeMemory
from thermohd.rtl.core.quantizer import ThermometerQuantizer
from thermohd.rtl.core.query_buffer import QueryBuffer
from thermohd.rtl.core.splitter import Splitter
from thermohd.rtl.lib import uart
from thermohd.rtl.lib.pipeline import Pipeline, sample_stream
from thermohd.rtl.lib.queue import BypassQueue
from thermohd.rtl.lib.skid import SkidBuffer
from thermohd.rtl.spec.design import Design, Folding
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.vendor.reset import PowerOnReset


def test_a_stage_names_its_registers_by_key_or_by_lane():
    pipe = Pipeline(Module(), Signal(), Signal(), last=Signal())
    row, word = pipe.stage({"row": Signal(3), "word": Signal(8)}, "read")
    assert [(s.name, len(s)) for s in (row, word)] == [("read_row", 3), ("read_word", 8)]
    assert (pipe.valid.name, pipe.tags["last"].name) == ("read_valid", "read_last")
    assert [s.name for s in pipe.stage([row, word], "sum")] == ["sum0", "sum1"]
    Fragment.get(pipe.m, None)  # Amaranth warns about a module that is never elaborated.


def test_every_signal_has_a_name_and_no_two_registers_share_one(rng):
    folding = Folding(input_lanes=1, steps=1, lanes=2, ram_registers=1)
    design = Design(geometry(dim=9, classes=18), folding)
    model = random_model(rng, design.geometry)
    learning = MemoryImage.of(model, with_extras(design, learn=True))
    paced = MemoryImage.of(model, with_extras(design, "classes"))
    grouped = MemoryImage.of(model, refolded(design, learn=True, groups=6))
    blocks = [
        Argmin(refolded(design, readout=4)),
        AssociativeMemory(grouped),
        BypassQueue(8, 3),
        Learner(grouped),
        QueryBuffer(refolded(design, groups=9, gather=2)),
        AssociativeMemory(learning),
        AssociativeMemory(paced),
        Core(learning),
        Learner(learning),
        PowerOnReset("ice40", 48),
        SkidBuffer(sample_stream(8, 1)),
        Splitter(paced.design, 8),
        ThermometerQuantizer(value_bits=6, bits=3, lanes=2),
        uart.Receiver(8),
        uart.Transmitter(8),
    ]
    for block in blocks:
        text = rtlil.convert(block, ports=[], emit_src=False)
        own_module = text.partition("\nend\n")[0]
        # Amaranth makes up these two names for signals that have none.
        assert not re.search(r"\$signal|\$like", own_module), type(block)
        # It adds $N to a name that is already taken. Only a submodule's port may repeat a name.
        outputs = re.findall(r"connect \\Q \\(\S+)", own_module)
        ports = re.findall(r"(?m)^  wire .*(?:input|output) \d+ +\\([^$\s]+)", text)
        registers = [name for name in outputs if name.partition("$")[0] not in ports]
        assert len(registers) >= 2
        assert [name for name in registers if "$" in name or name == "_"] == [], type(block)
