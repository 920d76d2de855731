"""The accelerator: encoder, activation, quantiser, memory and argmin, joined by streams."""

import math
from itertools import pairwise

from amaranth import Const, Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.golden.inputs.scaling import INPUT_BITS
from thermohd.rtl.encoders import circuit_of
from thermohd.rtl.encoders.base import EncoderBlock
from thermohd.rtl.lib.pipeline import sample_stream, transfer
from thermohd.rtl.lib.queue import BypassQueue, occupancy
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
#: The cycles from the transfer of a result until a sample that waited for its room can start.
_REOPENING_CYCLES = 2


def _beat_cycles(design: Design) -> int:
    """Return the cycles for one encoder beat: to make it or to consume it, whichever is slower."""
    return max(circuit_of(design).reads, design.split * design.row_reads)


def encoding_cycles(design: Design) -> int:
    """Return the cycles that a sample takes to pass from the encoder into the memory."""
    last_beat = max(circuit_of(design).reads, design.last_split * design.row_reads)
    return (design.encoder_beats - 1) * _beat_cycles(design) + last_beat


def _splitter_keeps_up(design: Design) -> bool:
    """Return whether the pieces of one encoder beat have always left before the next beat comes."""
    return circuit_of(design).reads >= design.split * design.row_reads


def memory_stalls(design: Design) -> bool:
    """Return whether two queries can end closer together than the memory allows.

    The input's pace is no guarantee, since a sample may be too short.
    """
    if _splitter_keeps_up(design):
        closest = design.encoder_beats * circuit_of(design).reads
    else:
        closest = design.rows * design.row_reads
    return closest < AssociativeMemory.interval(design)


def encoder_stalls(design: Design) -> bool:
    """Return whether the encoder's output can be stalled. If not, it needs no stall logic."""
    return not _splitter_keeps_up(design) or memory_stalls(design)


def cycles_per_sample(design: Design) -> int:
    """Return the cycles between results when samples arrive back to back.

    The input, the encoding and the memory's work overlap, so the slowest one decides.
    """
    intake = circuit_of(design).intake_cycles
    return max(intake, encoding_cycles(design), AssociativeMemory.interval(design))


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
        + Argmin.latency(design)
    )


def queue_depth(design: Design) -> int:
    """Return how many samples may have to be in progress at once for the core's full throughput.

    A pipeline that stalls holds more samples than its latency suggests, since it moves only in
    the cycles in which it is at work.
    """
    circuit = circuit_of(design)
    samples = (latency_cycles(design) + _REOPENING_CYCLES) / cycles_per_sample(design)
    if encoder_stalls(design):
        stages = max(0, circuit.latency - circuit.intake_cycles) + 1
        samples += stages / (design.encoder_beats * circuit.reads)
    if memory_stalls(design):
        stages = Splitter.latency + circuit.activation_latency + ThermometerQuantizer.latency
        samples += stages / design.rows
    return math.ceil(samples) + 1


class Core(wiring.Component):
    """The classifier: takes samples of features, and gives each one's nearest class.

    An idle core gives a result `latency_cycles(design)` cycles after a sample's first beat. With
    samples back to back, it gives one every `cycles_per_sample(design)` cycles.

    A result that is not taken does not stall the data path. It waits in a queue, and no sample
    starts while `queue_depth(design)` results are owed.

    Reset drops the samples in progress, and keeps the model.

    Parameters
    ----------
    image : MemoryImage
        The design, and the model that the core starts with.
    back_pressure : bool
        Whether `results.ready` may be low. If not, it is ignored and the queue is left out. The
        results then come in the same cycles, and each payload stays until the next.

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
    distances : Out(Signature({"payload": Out(readout * distance_bits), "valid": Out(1)}))
        A monitor of each class's distance, in order from the low bits, as `design.readout_beats`
        beats for each sample. Lanes past the last class are unspecified. It cannot stall the core.
    idle : Out(1)
        High while no sample and no lesson is in progress.
    """

    def __init__(self, image: MemoryImage, *, back_pressure: bool = True) -> None:
        self.image = image
        self._back_pressure = back_pressure
        design, geometry = image.design, image.design.geometry
        monitor_bits = design.folding.readout * geometry.distance_bits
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
                "distances": Out(wiring.Signature({"payload": Out(monitor_bits), "valid": Out(1)})),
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
            blocks["splitter"] = Splitter(design, circuit.shape, stalls=encoder_stalls(design))
        if (activation := circuit.activation(self.image)) is not None:
            blocks["activation"] = activation
        blocks["quantizer"] = quantizer = ThermometerQuantizer(
            value_bits=geometry.encoder.value_bits, bits=geometry.bits, lanes=lanes
        )
        blocks["memory"] = memory = AssociativeMemory(self.image, stalls=memory_stalls(design))
        blocks["argmin"] = argmin = Argmin(design)
        for name, block in blocks.items():
            m.submodules[name] = block
        for source, sink in pairwise(blocks.values()):
            wiring.connect(m, source.o, sink.i)
        wiring.connect(m, wiring.flipped(self.samples), encoder.i)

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
        m.d.sync += self.unsure.eq(self.results.payload.margin < model.unsure_below)
        m.d.comb += [
            encoder.key.eq(model.key),
            encoder.restart.eq(model.rekeyed),
            self.word.eq(model.word),
            self.model.eq(model.model),
            self.loaded.eq(model.loaded),
            quantizer.thresholds.eq(model.thresholds),
            argmin.enabled.eq(model.enabled),
            self.distances.valid.eq(memory.o.valid),
            self.distances.payload.eq(memory.o.payload.data),
        ]

        # The input closes only at a boundary between samples.
        mid_sample = Signal()
        input_closed = Signal()
        teaching = Signal()
        will_teach = Signal()
        will_be_mid_sample = Mux(transfer(self.samples), ~self.samples.payload.last, mid_sample)
        sample_starts = transfer(self.samples) & ~mid_sample
        result_leaves, no_room = self._deliver_results(m, argmin.o, sample_starts)
        close_requested = model.waiting | ~model.loaded | self.hold | no_room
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
        drained = self._track_samples(m, sample_starts, result_leaves)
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

    def _deliver_results(
        self, m: Module, found: stream.Interface, sample_starts: Value
    ) -> tuple[Value, Value]:
        """Drive `results` from the argmin's output, `found`.

        Returns a value that is high when a result leaves, and one that is high when the queue may
        have no room for the result of a sample that starts in the next cycle.
        """
        results = self.results
        if not self._back_pressure:
            m.d.comb += [results.valid.eq(found.valid), results.payload.eq(found.payload)]
            return results.valid, Const(0)
        depth = queue_depth(self.image.design)
        m.submodules.queue = queue = BypassQueue(found.payload.shape(), depth)
        wiring.connect(m, found, queue.i)
        wiring.connect(m, queue.o, wiring.flipped(results))
        owed = occupancy(m, depth, sample_starts, transfer(results), name="owed")
        return transfer(results), owed[-1] | owed[-2] & sample_starts

    @staticmethod
    def _track_samples(m: Module, sample_starts: Value, result_leaves: Value) -> Value:
        """Return a value that is high once the result of every sample so far has been taken."""
        in_flight = Signal(range(IN_FLIGHT))
        none_in_flight = Signal(init=1)
        sample_entered = Signal()
        result_left = Signal()
        m.d.sync += [sample_entered.eq(sample_starts), result_left.eq(result_leaves)]
        with m.If(sample_entered & ~result_left):
            m.d.sync += [in_flight.eq(in_flight + 1), none_in_flight.eq(0)]
        with m.If(result_left & ~sample_entered):
            m.d.sync += [in_flight.eq(in_flight - 1), none_in_flight.eq(in_flight == 1)]
        return none_in_flight & ~sample_entered
