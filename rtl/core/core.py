"""The accelerator: encoder, activation, quantiser, memory and argmin, joined by streams."""

from itertools import pairwise

from amaranth import Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.rtl.encoders import circuit_of
from thermohd.rtl.encoders.base import EncoderBlock
from thermohd.rtl.lib.pipeline import sample_stream, transfer
from thermohd.rtl.spec.design import Design
from thermohd.rtl.spec.encoder_tables import activation_tables
from thermohd.rtl.spec.memory_image import MemoryImage, tables
from thermohd.rtl.spec.registers import WORD_BITS

from .argmin import Argmin, result
from .learner import Learner
from .memory import AssociativeMemory
from .model_port import ACCESS, ModelPort
from .quantizer import ThermometerQuantizer
from .splitter import Splitter

#: A bound on the samples in progress at once. It is more than the deepest pipeline can hold.
IN_FLIGHT = 64


def _beat_cycles(design: Design) -> int:
    """Return the cycles for one encoder beat: to make it or to consume it, whichever is slower."""
    return max(circuit_of(design).reads, design.split * design.row_reads)


def cycles_per_sample(design: Design) -> int:
    """Return the cycles between results when samples arrive back to back.

    The input, the encoding and the read-out of the distances overlap, so the slowest one decides.
    """
    circuit = circuit_of(design)
    last_beat = max(circuit.reads, design.last_split * design.row_reads)
    encoding = (design.encoder_beats - 1) * _beat_cycles(design) + last_beat
    readout = AssociativeMemory.latency(design) + design.geometry.classes
    return max(circuit.intake_cycles, encoding, readout)


def latency_cycles(design: Design) -> int:
    """Return the cycles from a sample's first beat to its result, in an idle core."""
    circuit = circuit_of(design)
    return (
        circuit.latency
        + (design.encoder_beats - 1) * _beat_cycles(design)
        + (Splitter.latency if design.splits else 0)
        + (design.last_split - 1) * design.row_reads
        + circuit.activation_latency
        + ThermometerQuantizer.latency
        + AssociativeMemory.latency(design)
        + (design.geometry.classes - 1)
        + Argmin.latency
    )


class Core(wiring.Component):
    """The classifier: takes samples of features, and gives each one's nearest class.

    An idle core gives a result `latency_cycles(design)` cycles after a sample's first beat. With
    samples back to back, it gives one every `cycles_per_sample(design)` cycles.

    Reset drops the samples in progress, and keeps the model.

    Parameters
    ----------
    image : MemoryImage
        The design, and the model that the core starts with.

    Members
    -------
    samples : In(sample_stream(signed(8), input_lanes))
        The features, as `design.input_beats` beats for each sample, the first feature in lane 0.
        No sample is taken while `loaded` is low.
    results : Out(result(geometry))
        One result for each sample, in order.
    unsure : Out(1)
        High if the result's margin is below the model's threshold. It lags `results` by one cycle.
    teach : In(1)
        Sampled with a sample's last beat. If it is high, the core classifies the sample, and then
        learns it before taking another. A design without a learner ignores it.
    label : In(range(classes))
        The right class of the sample to learn, sampled together with `teach`.
    bus : In(stream.Signature(ACCESS))
        Reads and writes of the model, as `ModelPort` describes. A register is read at once. Any
        other access waits for the samples in progress, and holds back new ones.
    word : Out(32)
        The data of a read, valid in the cycle in which `bus` takes it.
    hold : In(1)
        Closes the input at the next boundary between samples.
    held : Out(1)
        High while the core is idle and its input is closed, so that no sample can start.
    model : Out(32)
        The hash that identifies the loaded model, or 0 if there is none.
    loaded : Out(1)
        High while the core holds a complete model.
    channels : Out(Table.port)
        The model port's access to the table of the sensor's scaling, which is outside the core.
        Only a stand-alone design has it.
    alarms : Out(classes)
        One bit for each class that raises the alarm. Only a stand-alone design has it.
    distances : Out(Signature({"payload": Out(distance_bits), "valid": Out(1)}))
        A monitor of each class's distance, in order. It cannot stall the core.
    idle : Out(1)
        High while no sample and no lesson is in progress.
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
        if (activation := circuit.activation(self.image)) is not None:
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
        for name in activation_tables(design):
            wiring.connect(m, getattr(model, name), getattr(activation, name))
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
        mid_sample = Signal()
        input_closed = Signal()
        teaching = Signal()
        will_teach = Signal()
        will_be_mid_sample = Mux(transfer(self.samples), ~self.samples.payload.last, mid_sample)
        close_requested = model.waiting | ~model.loaded | self.hold
        m.d.sync += [
            mid_sample.eq(will_be_mid_sample),
            input_closed.eq(encoder.pause),
            teaching.eq(will_teach),
        ]
        m.d.comb += [
            encoder.pause.eq(close_requested & ~will_be_mid_sample | will_teach),
            self.held.eq(input_closed & self.idle),
            model.allow.eq(self.held),
            model.idle.eq(self.idle),
        ]
        drained = self._track_samples(m, mid_sample)
        m.d.comb += self.idle.eq(drained & ~teaching)

        if design.extras.learn:
            m.submodules.learner = learner = Learner(self.image)
            wiring.connect(m, learner.memory, memory.learner)
            wiring.connect(m, model.counters, learner.counters)
            with m.If(~teaching):
                m.d.sync += learner.label.eq(self.label)
            # The lesson starts once its own sample's result has been taken.
            lesson_started = Signal()
            m.d.sync += [
                learner.start.eq(teaching & drained & ~lesson_started),
                lesson_started.eq(teaching & (lesson_started | drained)),
            ]
            sample_ends = transfer(self.samples) & self.samples.payload.last
            m.d.comb += [
                will_teach.eq(sample_ends & self.teach | teaching & ~learner.done),
                learner.distance.eq(self.distances.payload),
                learner.distance_valid.eq(self.distances.valid),
                learner.enabled.eq(model.enabled),
                model.taught.eq(learner.taught),
                model.updated.eq(learner.updated),
            ]
        return m

    def _track_samples(self, m: Module, mid_sample: Value) -> Value:
        """Return a value that is high once the result of every sample so far has been taken."""
        in_flight = Signal(range(IN_FLIGHT))
        none_in_flight = Signal(init=1)
        sample_entered = Signal()
        result_left = Signal()
        m.d.sync += [
            sample_entered.eq(transfer(self.samples) & ~mid_sample),
            result_left.eq(transfer(self.results)),
        ]
        with m.If(sample_entered & ~result_left):
            m.d.sync += [in_flight.eq(in_flight + 1), none_in_flight.eq(0)]
        with m.If(result_left & ~sample_entered):
            m.d.sync += [in_flight.eq(in_flight - 1), none_in_flight.eq(in_flight == 1)]
        return none_in_flight & ~sample_entered
