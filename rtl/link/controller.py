"""The board's end of the link protocol: it decodes requests, carries them out and replies."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.core.model_port import ACCESS
from thermohd.rtl.lib.pipeline import counter, register, transfer
from thermohd.rtl.spec.protocol import (
    BLOCK_BITS,
    COUNT_BITS,
    LEARN_NUMBER,
    REPLY,
    REQUEST,
    Command,
    Status,
)
from thermohd.rtl.spec.registers import RESULT, WORD_BITS

from .hdlc import Deframer, Framer

#: The controller's port to the data path, which is the packer, the replay buffer and the core.
CLASSIFIER = wiring.Signature(
    {
        # A request asks for the data path with `claim`, and may use it while `granted` is high.
        "claim": Out(1),
        "granted": In(1),
        # The bytes of the request's payload.
        "byte": Out(stream.Signature(8, always_ready=True)),
        # The payload goes into the replay buffer, not straight to the core.
        "storing": Out(1),
        # High between requests. It empties the replay buffer.
        "clear": Out(1),
        # The payload so far has a valid length, and none of it was dropped.
        "length_valid": In(1),
        # Pulses after the packet has ended, to release the sample's last beat.
        "end": Out(1),
        # The core is to learn this sample.
        "teach": Out(1),
        # Pulses to start a replay.
        "start": Out(1),
        # The request's `number` field: the count of a replay, or the label of a sample to learn.
        "number": Out(REQUEST["number"].shape),
        # A sample is still in the replay buffer or the core.
        "busy": In(1),
        # High from `end` until the request is done. Results in that time belong to the request.
        "running": Out(1),
        # The request's result counts in the status registers. Those of a replay do not.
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
    word : In(WORD_BITS)
        The word that was read, in the cycle in which a read transfers on `bus`.
    """

    def __init__(self, *, learn: bool) -> None:
        self._commands = [command for command in Command if learn or command is not Command.LEARN]
        super().__init__(
            {
                "i": In(stream.Signature(8, always_ready=True)),
                "o": Out(stream.Signature(8)),
                "damaged": Out(1),
                "classifier": Out(CLASSIFIER),
                "bus": Out(stream.Signature(ACCESS)),
                "word": In(WORD_BITS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.deframer = deframer = Deframer()
        m.submodules.replier = replier = _Replier()
        wiring.connect(m, wiring.flipped(self.i), deframer.i)
        wiring.connect(m, replier.o, wiring.flipped(self.o))
        path, bus, packet, reply = self.classifier, self.bus, deframer.o, replier.i
        m.d.comb += self.damaged.eq(packet.damaged)

        request = Signal(REQUEST)
        in_payload = Signal()
        has_payload = Signal()
        intact = Signal()
        # An accepted WRITE came before this request, with nothing but LOADs in between.
        load_unlocked = Signal()

        # Decoding the header takes several register stages, but is done long before the next byte.
        decoded = {
            command: register(m, request.command == command, f"is_{command.name.lower()}")
            for command in self._commands
        }
        is_ = {command: decoded.get(command, Value.cast(0)) for command in Command}
        replays = register(m, is_[Command.REPLAY] | is_[Command.TIME], "replays")
        has_samples = is_[Command.CLASSIFY] | replays | is_[Command.LEARN]
        has_samples = register(m, has_samples, "has_samples")
        hash_difference = request.word ^ path.model
        equal_bytes = Cat(hash_difference.word_select(n, 8) == 0 for n in range(WORD_BITS // 8))
        equal_bytes = register(m, equal_bytes, "equal_hash_bytes")
        model_matches = register(m, equal_bytes.all() & path.loaded, "model_matches")
        in_sequence = register(
            m, LEARN_NUMBER(request.number).sequence == path.lesson_count, "in_sequence"
        )
        # A table's address has a bit set above those of a count.
        in_table = register(m, request.number[COUNT_BITS:].any(), "in_table")
        allowed = Mux(is_[Command.LOAD], load_unlocked & in_table & ~path.loaded, 1)
        allowed = register(m, allowed & (in_sequence | ~is_[Command.LEARN]), "allowed")
        feeding = register(m, path.claim & path.granted, "feeding")
        loading = register(m, in_payload & is_[Command.LOAD] & allowed, "loading")

        # The header is shifted into `request`. The words of a LOAD pass through its `word` field.
        shift_header = Signal()
        shift_word = Signal()
        _, header_ends = counter(
            m, REQUEST.size // 8, shift_header, clear=path.clear, name="header_byte"
        )
        word_byte, word_ends = counter(
            m, WORD_BITS // 8, shift_word, clear=path.clear, name="word_byte"
        )
        header = request.as_value()
        with m.If(shift_header):
            m.d.sync += header[:-WORD_BITS].eq(header[8:])
        with m.If(shift_header | shift_word):
            m.d.sync += request.word.eq(Cat(request.word[8:], packet.payload))

        # Each bus access steps the address within its block. A READ's `word` is its last address.
        offset = request.number[:BLOCK_BITS]
        at_last_address = register(m, offset == request.word[:BLOCK_BITS], "at_last_address")
        with m.If(transfer(bus)):
            m.d.sync += [bus.valid.eq(0), offset.eq(offset + 1)]
        with m.If(transfer(bus) & ~bus.payload.write):
            m.d.sync += reply.payload.last.eq(at_last_address)
        with m.If(shift_word & word_ends):
            m.d.sync += bus.valid.eq(1)
        m.d.comb += [
            bus.payload.address.eq(request.number),
            bus.payload.word.eq(request.word),
            bus.payload.write.eq(~is_[Command.READ]),
            path.byte.payload.eq(packet.payload),
            path.storing.eq(replays & path.granted),
            path.number.eq(request.number),
        ]

        count_ok = register(m, request.number[:COUNT_BITS].any() & ~in_table, "count_ok")
        length_ok = Mux(
            has_samples,
            path.length_valid & (count_ok | ~replays),
            Mux(is_[Command.LOAD], word_byte == 0, ~has_payload),
        )
        length_ok = register(m, length_ok, "length_ok")
        status = Signal(range(len(Status)))
        with m.If(~Cat(decoded.values()).any()):
            m.d.sync += status.eq(Status.BAD_COMMAND)
        with m.Elif(has_samples & ~model_matches):
            m.d.sync += status.eq(Mux(path.loaded, Status.OTHER_MODEL, Status.NO_MODEL))
        with m.Elif(~allowed):
            m.d.sync += status.eq(Status.SEQUENCE_ERROR)
        with m.Else():
            m.d.sync += status.eq(Mux(length_ok, Status.OK, Status.BAD_LENGTH))
        accepted = register(m, intact & (status == Status.OK), "accepted")

        # A reply's word is a sum: of the results, of the cycles, or of the one word that was read.
        total = reply.payload.reply.word
        clear_total = Signal()
        read_word = Mux(transfer(bus) & ~bus.payload.write, self.word, 0)
        add_result = register(
            m, path.result_valid & path.running & ~is_[Command.TIME], "add_result"
        )
        add_cycle = path.running & is_[Command.TIME]
        addend = register(m, Mux(add_result, path.result, 0) | read_word | add_cycle, "addend")
        m.d.sync += total.eq(Mux(clear_total, 0, total + addend))
        with m.If(transfer(reply)):
            m.d.sync += reply.valid.eq(0)

        pulses = (shift_header, shift_word, clear_total, path.byte.valid, path.end, path.start)
        m.d.sync += [pulse.eq(0) for pulse in pulses]
        m.d.sync += path.claim.eq(path.running | in_payload & has_samples & model_matches & allowed)
        # This bridges the cycles that `path.busy` takes to rise, and the sum to take its last term.
        recently_busy = Signal(3)
        m.d.sync += recently_busy.eq(recently_busy << 1)
        with m.FSM():
            with m.State("clear"):
                m.d.sync += [path.clear.eq(1), in_payload.eq(0), has_payload.eq(0), intact.eq(0)]
                m.next = "listen"
            with m.State("listen"):
                with m.If(deframer.first):
                    m.d.sync += [shift_header.eq(1), path.clear.eq(0)]
                    m.next = "header"
            with m.State("header"):
                m.d.sync += shift_header.eq(packet.valid)
                with m.If(packet.valid & header_ends):
                    m.next = "payload"
                with m.If(packet.intact | packet.damaged):
                    m.next = "clear"
            with m.State("payload"):
                m.d.sync += [
                    in_payload.eq(1),
                    has_payload.eq(has_payload | packet.valid),
                    path.byte.valid.eq(packet.valid & feeding),
                    shift_word.eq(packet.valid & loading),
                    intact.eq(packet.intact),
                ]
                with m.If(packet.intact | packet.damaged):
                    m.next = "await previous reply"
            with m.State("await previous reply"):
                with m.If(~reply.valid):
                    m.d.sync += clear_total.eq(1)
                    m.next = "dispatch"
            with m.State("dispatch"):
                m.d.sync += [
                    reply.payload.reply.status.eq(status),
                    reply.payload.reply.tag.eq(request.tag),
                    path.end.eq(feeding),
                    path.running.eq(feeding),
                    path.counting.eq(accepted & ~replays),
                    path.teach.eq(accepted & is_[Command.LEARN]),
                    path.start.eq(accepted & replays),
                    bus.valid.eq(accepted & (is_[Command.READ] | is_[Command.WRITE])),
                    recently_busy.eq(1),
                ]
                with m.If(intact):
                    m.d.sync += load_unlocked.eq(
                        accepted & is_[Command.WRITE] | load_unlocked & is_[Command.LOAD]
                    )
                m.next = "execute"
            with m.State("execute"):
                with m.If(bus.valid | path.running & path.busy):
                    m.d.sync += recently_busy.eq(1)
                with m.Elif(~recently_busy.any()):
                    m.d.sync += [reply.valid.eq(intact), path.running.eq(0), path.teach.eq(0)]
                    with m.If(accepted & is_[Command.READ] & ~reply.payload.last):
                        m.next = "read next word"
                    with m.Else():
                        m.d.sync += reply.payload.last.eq(1)
                        m.next = "clear"
            with m.State("read next word"):
                with m.If(~reply.valid):
                    m.d.sync += [clear_total.eq(1), bus.valid.eq(1)]
                    m.next = "execute"
        return m


class _Replier(wiring.Component):
    """Sends each reply as an HDLC-framed packet.

    A reply of several words takes one transfer on `i` for each word. The status and the tag are
    sent only with the first, and `last` closes the packet. `i.ready` pulses one cycle after the
    framer has taken the word's last byte. Reset abandons the packet.

    Members
    -------
    i : In(stream.Signature(data.StructLayout({"reply": REPLY, "last": 1})))
        The replies, a word at a time.
    o : Out(stream.Signature(8))
        The framed bytes.
    """

    def __init__(self) -> None:
        replies = stream.Signature(data.StructLayout({"reply": REPLY, "last": 1}))
        super().__init__({"i": In(replies), "o": Out(stream.Signature(8))})

    def elaborate(self, platform: object) -> Module:
        m, i = Module(), self.i
        m.submodules.framer = framer = Framer()
        wiring.connect(m, framer.o, wiring.flipped(self.o))
        byte_index = Signal(range(REPLY.size // 8))
        sent = transfer(framer.i)
        at_last_byte = byte_index == REPLY.size // 8 - 1
        m.d.sync += [
            i.ready.eq(sent & at_last_byte),
            framer.i.valid.eq(i.valid & ~i.ready & ~sent),
            framer.i.payload.data.eq(i.payload.reply.as_value().word_select(byte_index, 8)),
            framer.i.payload.last.eq(at_last_byte & i.payload.last),
        ]
        with m.If(sent):
            restart_index = Mux(i.payload.last, 0, REPLY["word"].offset // 8)
            m.d.sync += byte_index.eq(Mux(at_last_byte, restart_index, byte_index + 1))
        return m
