"""The accelerator: encoder, activation, quantiser, memory and argmin, joined by streams."""

from itertools import pairwise

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.rtl.encoders import circuit_of
from thermohd.rtl.encoders.base import EncoderBlock
from thermohd.rtl.lib.pipeline import sample_stream, transfer
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.memory_image import MemoryImage, tables
from thermohd.rtl.spec.registers import WORD_BITS

from .argmin import Argmin, result
from .learner import Learner
from .memory import AssociativeMemory
from .model_port import ACCESS, ModelPort
from .quantizer import ThermometerQuantizer
from .splitter import Splitter

#: More samples than the deepest pipeline can hold.
IN_FLIGHT = 64


def _beat_cycles(design: Design) -> int:
    return max(circuit_of(design).reads, design.split * design.row_reads)


def cycles_per_sample(design: Design) -> int:
    """Cycles between results in a steady stream: the slowest of input, encoding and read-out."""
    circuit = circuit_of(design)
    last = max(circuit.reads, design.last_split * design.row_reads)
    encoder = (design.encoder_beats - 1) * _beat_cycles(design) + last
    readout = AssociativeMemory.latency(design) + design.geometry.classes
    return max(circuit.intake_cycles, encoder, readout)


def latency_cycles(design: Design) -> int:
    """Cycles from a sample's first beat to its result, in an idle core."""
    circuit = circuit_of(design)
    return (
        circuit.latency
        + (design.encoder_beats - 1) * _beat_cycles(design)
        + design.splits * Splitter.latency
        + (design.last_split - 1) * design.row_reads
        + circuit.activation_latency
        + ThermometerQuantizer.latency
        + AssociativeMemory.latency(design)
        + (design.geometry.classes - 1)
        + Argmin.latency
    )


class Core(wiring.Component):
    """A classifier that starts with the model in `image`.

    samples: int8 features, `design.input_beats` beats a sample, the first feature in lane 0.
        None is taken while no model is `loaded`, or after the end of a sample with `hold` high.
    teach, label: with a learner, taken with a sample's last beat. If `teach` is high, the core
        classifies the sample and learns its label before it takes another.
    results: one for each sample, in order. `unsure` goes with it, a cycle later.
    bus, word: reads and writes of the model, as for `ModelPort`. All but reads of registers wait
        for the samples under way, and hold back new ones.
    distances: a monitor of each class's distance; it cannot stall the core.
    idle: no sample or lesson is under way. `held` adds that none can start.

    Reset drops the samples under way and keeps the model.
    """

    def __init__(self, image: MemoryImage) -> None:
        self.image = image
        design, geometry = image.design, image.design.geometry
        super().__init__(
            {
                "samples": In(sample_stream(signed(INPUT_BITS), design.folding.input_lanes)),
                "results": Out(result(geometry)),
                "unsure": Out(1),
                "teach": In(1),
                "label": In(range(geometry.classes)),
                "bus": In(stream.Signature(ACCESS)),
                "word": Out(WORD_BITS),
                "hold": In(1),
                "held": Out(1),
                "model": Out(WORD_BITS),
                "loaded": Out(1),
                **(
                    {
                        "channels": Out(tables(design)["channels"].port),
                        "alarms": Out(geometry.classes),
                    }
                    if design.extras.sensor
                    else {}
                ),
                "distances": Out(
                    wiring.Signature({"payload": Out(geometry.distance_bits), "valid": Out(1)})
                ),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, geometry = self.image.design, self.image.design.geometry
        circuit, lanes = circuit_of(design), design.folding.lanes

        encoder = EncoderBlock(circuit, self.image)
        blocks: dict[str, wiring.Component] = {"encoder": encoder}
        if design.splits:
            blocks["splitter"] = Splitter(design, circuit.shape)
        if (activation := circuit.activation()) is not None:
            blocks["activation"] = activation
        blocks["quantizer"] = quantizer = ThermometerQuantizer(
            value_bits=geometry.encoder.value_bits, bits=geometry.bits, lanes=lanes
        )
        blocks["memory"] = memory = AssociativeMemory(self.image)
        blocks["argmin"] = argmin = Argmin(geometry)
        for name, block in blocks.items():
            m.submodules[name] = block
        for source, sink in pairwise(blocks.values()):
            wiring.connect(m, source.o, sink.i)
        wiring.connect(m, wiring.flipped(self.samples), encoder.i)
        wiring.connect(m, argmin.o, wiring.flipped(self.results))

        m.submodules.model = model = ModelPort(self.image)
        wiring.connect(m, wiring.flipped(self.bus), model.i)
        for name in encoder.tables:
            wiring.connect(m, getattr(model, name), getattr(encoder, name))
        wiring.connect(m, model.classes, memory.classes)
        if design.extras.sensor:
            wiring.connect(m, model.channels, wiring.flipped(self.channels))
            m.d.comb += self.alarms.eq(model.alarms)
        m.d.sync += self.unsure.eq(argmin.o.payload.margin < model.unsure_below)
        m.d.comb += [
            encoder.key.eq(model.key),
            encoder.restart.eq(model.rekeyed),
            self.word.eq(model.word),
            self.model.eq(model.model),
            self.loaded.eq(model.loaded),
            quantizer.thresholds.eq(model.thresholds),
            argmin.enabled.eq(model.enabled),
            self.distances.valid.eq(transfer(memory.o)),
            self.distances.payload.eq(memory.o.payload.data),
        ]

        # The input closes only at a boundary between samples.
        midway, closed = Signal(), Signal()
        stays_midway = Mux(transfer(self.samples), ~self.samples.payload.last, midway)
        teaching, will_teach = Signal(), Signal()
        closing = model.waiting | ~model.loaded | self.hold
        m.d.sync += [midway.eq(stays_midway), closed.eq(encoder.pause), teaching.eq(will_teach)]
        m.d.comb += [
            encoder.pause.eq(closing & ~stays_midway | will_teach),
            self.held.eq(closed & self.idle),
            model.allow.eq(self.held),
            model.idle.eq(self.idle),
        ]

        under_way, empty = Signal(range(IN_FLIGHT)), Signal(init=1)
        begun, ended = Signal(), Signal()
        m.d.sync += [begun.eq(transfer(self.samples) & ~midway), ended.eq(transfer(self.results))]
        m.d.comb += self.idle.eq(empty & ~begun & ~teaching)
        with m.If(begun & ~ended):
            m.d.sync += [under_way.eq(under_way + 1), empty.eq(0)]
        with m.If(ended & ~begun):
            m.d.sync += [under_way.eq(under_way - 1), empty.eq(under_way == 1)]

        if design.extras.learn:
            m.submodules.learner = learner = Learner(self.image)
            wiring.connect(m, learner.memory, memory.learner)
            wiring.connect(m, model.counters, learner.counters)
            ending, started = transfer(self.samples) & self.samples.payload.last, Signal()
            with m.If(~teaching):
                m.d.sync += learner.label.eq(self.label)
            m.d.sync += [
                learner.start.eq(teaching & empty & ~begun & ~started),
                started.eq(teaching & (started | empty & ~begun)),
            ]
            m.d.comb += [
                will_teach.eq(ending & self.teach | teaching & ~learner.done),
                learner.distance.eq(self.distances.payload),
                learner.measured.eq(self.distances.valid),
                learner.enabled.eq(model.enabled),
                model.taught.eq(learner.taught),
                model.updated.eq(learner.updated),
            ]
        return m
