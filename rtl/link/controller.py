"""The board's end of the link protocol: it decodes requests, carries them out and replies."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.core.model_port import ACCESS
from thermohd.rtl.core.readout import words_differ
from thermohd.rtl.lib.pipeline import register, transfer, wire
from thermohd.rtl.spec.protocol import BLOCK_BITS, LEARN_NUMBER, Status
from thermohd.rtl.spec.registers import RESULT, WORD_BITS

from .decoder import RequestDecoder
from .hdlc import PacketReceiver
from .replier import Replier

#: A request is done once it has been idle for this many cycles. That bridges the cycles that the
#: data path's `busy` takes to rise.
_IDLE_CYCLES = 3

#: The controller's port to the data path, which is the packer, the replay buffer and the core.
CLASSIFIER = wiring.Signature(
    {
        # A request asks for the data path with `claim`, and may use it while `granted` is high.
        "claim": Out(1),
        "granted": In(1),
        # The bytes of the request's payload.
        "byte": Out(stream.Signature(8, always_ready=True)),
        # The payload goes into the replay buffer, not to the core. It is low between requests.
        "storing": Out(1),
        # The payload so far has a valid length, and none of it was dropped.
        "length_valid": In(1),
        # Pulses after the packet has ended, to release the sample's last beat.
        "end": Out(1),
        # The core is to learn this sample, as the class `label`.
        "teach": Out(1),
        "label": Out(LEARN_NUMBER["label"].shape),
        # Pulses to start a replay.
        "start": Out(1),
        # Pulses one cycle after each sample that has been played.
        "sample_played": In(1),
        # The sample that is being played is the replay's last.
        "last_sample": Out(1),
        # A sample is still in the replay buffer or the core.
        "busy": In(1),
        # A result is the request's, and counts in the status registers. Those of a replay do not.
        "counting": Out(1),
        # Pulses for each result, one cycle before `result` is read.
        "result_valid": In(1),
        "result": In(RESULT.size),
        # The hash of the core's model, and whether that model is completely loaded.
        "model": In(WORD_BITS),
        "loaded": In(1),
        # How many samples the core has learnt. A LEARN request must carry the same count.
        "lesson_count": In(LEARN_NUMBER["sequence"].shape),
    }
)


class LinkController(wiring.Component):
    """Carries out the requests that arrive on `i`, and sends a reply to each on `o`.

    The next request may arrive while a reply is being sent. A request that starts while another is
    being carried out is ignored completely, and a damaged one gets no reply. Only a LOAD takes
    effect before its CRC has been checked, so it is allowed only after an accepted WRITE, and only
    while no model is in service.

    A request is dispatched a few cycles after its closing flag, or once the previous reply has been
    taken. Its reply starts when the bus and the data path have been idle for three cycles. Reset
    abandons the request and the reply in progress.

    Parameters
    ----------
    learn : bool
        Whether the core can learn. If it cannot, LEARN is answered with `Status.BAD_COMMAND`.

    Members
    -------
    i : In(stream.Signature(8, always_ready=True))
        HDLC-framed bytes from the host, at least 16 cycles apart.
    o : Out(stream.Signature(8))
        HDLC-framed bytes for the host.
    damaged : Out(1)
        Pulses for each packet that fails its CRC.
    classifier : Out(CLASSIFIER)
        The port to the data path.
    bus : Out(stream.Signature(ACCESS))
        Reads and writes of the registers and the model's tables.
    core_word : In(WORD_BITS)
    board_word : In(WORD_BITS)
        The word that was read is on `core_word` in the cycle in which the read transfers on `bus`,
        or on `board_word` in one of the two cycles after. Both must be 0 at all other times. The
        address holds for one cycle after a transfer.
    """

    def __init__(self, *, learn: bool) -> None:
        self._learn = learn
        super().__init__(
            {
                "i": In(stream.Signature(8, always_ready=True)),
                "o": Out(stream.Signature(8)),
                "damaged": Out(1),
                "classifier": Out(CLASSIFIER),
                "bus": Out(stream.Signature(ACCESS)),
                "core_word": In(WORD_BITS),
                "board_word": In(WORD_BITS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.receiver = receiver = PacketReceiver()
        m.submodules.decoder = request = RequestDecoder(learn=self._learn)
        m.submodules.replier = replier = Replier()
        wiring.connect(m, wiring.flipped(self.i), receiver.i)
        wiring.connect(m, receiver.o, request.packet)
        wiring.connect(m, replier.o, wiring.flipped(self.o))
        path, bus, packet, reply = self.classifier, self.bus, receiver.o, replier.i
        command = request.command

        # A request is `pending` until the previous reply has been taken. It is then judged, and is
        # dispatched in the next cycle. A READ goes round again for each of its words.
        pending = Signal()
        dispatch = Signal()
        running = Signal()
        more_words = Signal()
        intact = Signal(reset_less=True)
        arrived = wire(m, packet.ended & request.has_header, "arrived")
        judge = wire(m, pending & ~reply.valid, "judge")
        accepted = wire(m, intact & (reply.payload.status == Status.OK), "accepted")
        # A single bit moves up this register while the request is idle.
        idle_for = Signal(_IDLE_CYCLES + 1)
        done = idle_for[-1]
        working = dispatch | request.busy & bus.valid | running & path.busy
        m.d.sync += [
            request.busy.eq(arrived | request.busy & (~done | more_words)),
            pending.eq(arrived | done & more_words | pending & reply.valid),
            dispatch.eq(judge),
            idle_for.eq(Cat(working, idle_for & ~working.replicate(len(idle_for)))),
            reply.valid.eq(done & intact | reply.valid & ~reply.ready),
        ]
        with m.If(~request.busy):
            m.d.sync += intact.eq(packet.crc_ok)

        # An accepted WRITE came before this request, with nothing but LOADs in between.
        load_unlocked = Signal()
        with m.If(dispatch & intact):
            m.d.sync += load_unlocked.eq(accepted & command.writes | load_unlocked & command.loads)
        may_load = register(m, load_unlocked & request.in_table & ~path.loaded, "may_load")
        sequence = LEARN_NUMBER(request.number).sequence
        out_of_turn = command.learns & register(m, sequence != path.lesson_count, "wrong_count")
        right_model = request.quotes_model & path.loaded
        wants_path = command.has_samples & right_model & ~out_of_turn
        m.d.sync += path.claim.eq(running | (request.has_header | request.busy) & wants_path)
        feeding = register(m, path.claim & path.granted, "feeding")
        samples_fit = feeding & path.length_valid & (request.count_valid | ~command.replays)
        length_ok = Mux(command.has_samples, samples_fit, request.length_fits)
        length_ok = register(m, length_ok, "length_ok")
        with m.If(judge):
            self._judge(
                m,
                reply.payload.status,
                known=Cat(command.reads, command.writes, command.loads, command.has_samples).any(),
                wrong_model=command.has_samples & ~right_model,
                out_of_turn=out_of_turn | command.loads & ~may_load,
                length_ok=length_ok,
            )

        # A READ's `word` is its last address.
        word_read = transfer(bus) & command.reads
        before_last = words_differ(
            m, request.number[:BLOCK_BITS], request.word[:BLOCK_BITS], "before_last_address"
        )
        with m.If(word_read):
            m.d.sync += more_words.eq(before_last)
        accesses = dispatch & accepted & (command.reads | command.writes)
        loads_word = request.word_complete & command.loads & may_load
        in_service = running & accepted
        add_result = Signal()
        m.d.sync += [
            bus.valid.eq(accesses | loads_word | bus.valid & ~bus.ready),
            running.eq(dispatch & feeding | running & ~done),
            request.next_address.eq(transfer(bus)),
            path.storing.eq(command.replays & path.claim & path.granted),
            path.end.eq(dispatch & feeding),
            path.start.eq(dispatch & accepted & command.replays),
            path.teach.eq((dispatch | running) & accepted & command.learns),
            add_result.eq(in_service & path.result_valid & ~command.times),
            replier.add_one.eq(in_service & command.times),
        ]
        m.d.comb += [
            self.damaged.eq(receiver.damaged),
            request.model.eq(path.model),
            request.passes_payload.eq(feeding),
            request.sample_played.eq(path.sample_played),
            bus.payload.address.eq(request.number),
            bus.payload.word.eq(request.word),
            bus.payload.write.eq(~command.reads),
            path.byte.payload.eq(request.byte.payload),
            path.byte.valid.eq(request.byte.valid),
            path.label.eq(LEARN_NUMBER(request.number).label),
            path.last_sample.eq(request.last_sample),
            path.counting.eq(in_service & ~command.replays),
            reply.payload.last.eq(~more_words),
            replier.tag.eq(request.tag),
            replier.take_tag.eq(judge & ~more_words),
            replier.clear.eq(judge),
            replier.addend.eq(Mux(add_result, path.result, 0) | self.board_word),
            replier.bits.eq(self.core_word),
        ]
        return m

    def _judge(
        self,
        m: Module,
        status: Signal,
        *,
        known: Value,
        wrong_model: Value,
        out_of_turn: Value,
        length_ok: Value,
    ) -> None:
        """Set `status` to the first thing that is wrong with the request."""
        with m.If(~known):
            m.d.sync += status.eq(Status.BAD_COMMAND)
        with m.Elif(wrong_model):
            m.d.sync += status.eq(Mux(self.classifier.loaded, Status.OTHER_MODEL, Status.NO_MODEL))
        with m.Elif(out_of_turn):
            m.d.sync += status.eq(Status.SEQUENCE_ERROR)
        with m.Else():
            m.d.sync += status.eq(Mux(length_ok, Status.OK, Status.BAD_LENGTH))
