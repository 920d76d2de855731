"""The board's end of the serial protocol."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from thermohd.rtl.core.model_port import ACCESS
from thermohd.rtl.lib.pipeline import counter, register, transfer
from thermohd.rtl.spec.protocol import BLOCK_BITS, COUNT_BITS, REPLY, REQUEST, TURN, Command, Status
from thermohd.rtl.spec.registers import RESULT, WORD_BITS

from .hdlc import Deframer, Framer

#: What the link asks of the data path. A request has it only between `claim` and `granted`.
CLASSIFIER = wiring.Signature(
    {
        "claim": Out(1),
        "granted": In(1),
        "byte": Out(stream.Signature(8, always_ready=True)),
        "storing": Out(1),
        "clear": Out(1),
        "whole": In(1),
        "end": Out(1),
        "teach": Out(1),
        "start": Out(1),
        "number": Out(REQUEST["number"].shape),
        "busy": In(1),
        "running": Out(1),
        "counting": Out(1),
        "decided": In(1),
        "result": In(RESULT.size),
        "model": In(WORD_BITS),
        "loaded": In(1),
        "lessons": In(TURN["turn"].shape),
    }
)


class LinkController(wiring.Component):
    """Serves the requests in the line bytes on `i`, and answers on `o`.

    The next request may arrive while a reply is being sent. One that starts while another is
    being carried out is ignored whole, and a damaged one gets no reply. Only a LOAD takes effect
    before its CRC is known; it needs a WRITE before it, and no model at work.

    classifier.result: follows a cycle after `decided`.
    """

    def __init__(self, *, learn: bool) -> None:
        self._commands = [c for c in Command if learn or c is not Command.LEARN]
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
        m, path, bus = Module(), self.classifier, self.bus
        m.submodules.deframer = deframer = Deframer()
        m.submodules.replier = replier = _Replier()
        wiring.connect(m, wiring.flipped(self.i), deframer.i)
        wiring.connect(m, replier.o, wiring.flipped(self.o))
        frames, request, reply = deframer.o, Signal(REQUEST), replier.i
        m.d.comb += self.damaged.eq(frames.damaged)

        # The header is decoded into registers, long before the next byte.
        inside, opened, good = Signal(), Signal(), Signal()
        named_ = {c: register(m, request.command == c, c.name) for c in self._commands}
        is_ = {command: named_.get(command, Value.cast(0)) for command in Command}
        replayed = register(m, is_[Command.REPLAY] | is_[Command.TIME], "replayed")
        sampled = is_[Command.CLASSIFY] | replayed | is_[Command.LEARN]
        sampled = register(m, sampled, "sampled")
        halves = (request.word ^ path.model).word_select
        alike = register(m, Cat(halves(n, 8) == 0 for n in range(4)), "alike")
        known = register(m, alike.all() & path.loaded, "known")
        in_turn = register(m, TURN(request.number).turn == path.lessons, "in_turn")
        in_table = register(m, request.number[COUNT_BITS:].any(), "in_table")
        allowed = Mux(is_[Command.LOAD], opened & in_table & ~path.loaded, 1)
        allowed = register(m, allowed & (in_turn | ~is_[Command.LEARN]), "allowed")
        feeding = register(m, path.claim & path.granted, "feeding")
        loading = register(m, inside & is_[Command.LOAD] & allowed, "loading")

        take, fill, carried = Signal(), Signal(), Signal()
        _, header_end = counter(m, REQUEST.size // 8, take, clear=path.clear, name="header")
        octet, word_end = counter(m, WORD_BITS // 8, fill, clear=path.clear, name="octet")
        header, place = request.as_value(), request.number[:BLOCK_BITS]
        with m.If(take):
            m.d.sync += header[:-WORD_BITS].eq(header[8:])
        with m.If(take | fill):
            m.d.sync += request.word.eq(Cat(request.word[8:], frames.payload))
        final = register(m, place == request.word[:BLOCK_BITS], "final")
        with m.If(transfer(bus)):
            m.d.sync += [bus.valid.eq(0), place.eq(place + 1)]
        with m.If(transfer(bus) & ~bus.payload.write):
            m.d.sync += reply.payload.last.eq(final)
        with m.If(fill & word_end):
            m.d.sync += bus.valid.eq(1)
        m.d.comb += [
            bus.payload.address.eq(request.number),
            bus.payload.word.eq(request.word),
            bus.payload.write.eq(~is_[Command.READ]),
            path.byte.payload.eq(frames.payload),
            path.storing.eq(replayed & path.granted),
            path.number.eq(request.number),
        ]

        counted = register(m, request.number[:COUNT_BITS].any() & ~in_table, "counted")
        fitting = Mux(
            sampled,
            path.whole & (counted | ~replayed),
            Mux(is_[Command.LOAD], octet == 0, ~carried),
        )
        fitting, verdict = register(m, fitting, "fitting"), Signal(range(len(Status)))
        with m.If(~Cat(named_.values()).any()):
            m.d.sync += verdict.eq(Status.BAD_COMMAND)
        with m.Elif(sampled & ~known):
            m.d.sync += verdict.eq(Mux(path.loaded, Status.OTHER_MODEL, Status.NO_MODEL))
        with m.Elif(~allowed):
            m.d.sync += verdict.eq(Status.OUT_OF_TURN)
        with m.Else():
            m.d.sync += verdict.eq(Mux(fitting, Status.OK, Status.BAD_LENGTH))
        accepted = register(m, good & (verdict == Status.OK), "accepted")

        # A reply's word is a sum: of the results, of the cycles, or of the one word that was read.
        word, afresh = reply.payload.reply.word, Signal()
        read = Mux(transfer(bus) & ~bus.payload.write, self.word, 0)
        summing = register(m, path.decided & path.running & ~is_[Command.TIME], "summing")
        timing = path.running & is_[Command.TIME]
        term = register(m, Mux(summing, path.result, 0) | read | timing, "term")
        m.d.sync += word.eq(Mux(afresh, 0, word + term))
        with m.If(transfer(reply)):
            m.d.sync += reply.valid.eq(0)

        pulses = (take, fill, afresh, path.byte.valid, path.end, path.start)
        m.d.sync += [pulse.eq(0) for pulse in pulses]
        m.d.sync += path.claim.eq(path.running | inside & sampled & known & allowed)
        pause = Signal(3)
        m.d.sync += pause.eq(pause << 1)
        with m.FSM():
            with m.State("clear"):
                m.d.sync += [path.clear.eq(1), inside.eq(0), carried.eq(0), good.eq(0)]
                m.next = "listen"
            with m.State("listen"):
                with m.If(deframer.opened):
                    m.d.sync += [take.eq(1), path.clear.eq(0)]
                    m.next = "header"
            with m.State("header"):
                m.d.sync += take.eq(frames.valid)
                with m.If(frames.valid & header_end):
                    m.next = "payload"
                with m.If(frames.intact | frames.damaged):
                    m.next = "clear"
            with m.State("payload"):
                m.d.sync += [
                    inside.eq(1),
                    carried.eq(carried | frames.valid),
                    path.byte.valid.eq(frames.valid & feeding),
                    fill.eq(frames.valid & loading),
                    good.eq(frames.intact),
                ]
                with m.If(frames.intact | frames.damaged):
                    m.next = "queue"
            with m.State("queue"):
                with m.If(~reply.valid):
                    m.d.sync += afresh.eq(1)
                    m.next = "dispatch"
            with m.State("dispatch"):
                m.d.sync += [
                    reply.payload.reply.status.eq(verdict),
                    reply.payload.reply.tag.eq(request.tag),
                    path.end.eq(feeding),
                    path.running.eq(feeding),
                    path.counting.eq(accepted & ~replayed),
                    path.teach.eq(accepted & is_[Command.LEARN]),
                    path.start.eq(accepted & replayed),
                    bus.valid.eq(accepted & (is_[Command.READ] | is_[Command.WRITE])),
                    pause.eq(1),
                ]
                with m.If(good):
                    m.d.sync += opened.eq(
                        accepted & is_[Command.WRITE] | opened & is_[Command.LOAD]
                    )
                m.next = "work"
            with m.State("work"):
                with m.If(bus.valid | path.running & path.busy):
                    m.d.sync += pause.eq(1)
                with m.Elif(~pause.any()):
                    m.d.sync += [reply.valid.eq(good), path.running.eq(0), path.teach.eq(0)]
                    with m.If(accepted & is_[Command.READ] & ~reply.payload.last):
                        m.next = "read on"
                    with m.Else():
                        m.d.sync += reply.payload.last.eq(1)
                        m.next = "clear"
            with m.State("read on"):
                with m.If(~reply.valid):
                    m.d.sync += [afresh.eq(1), bus.valid.eq(1)]
                    m.next = "work"
        return m


class _Replier(wiring.Component):
    """Frames replies. Only the word is sent of one that follows a reply that is not `last`."""

    def __init__(self) -> None:
        replies = stream.Signature(data.StructLayout({"reply": REPLY, "last": 1}))
        super().__init__({"i": In(replies), "o": Out(stream.Signature(8))})

    def elaborate(self, platform: object) -> Module:
        m, i = Module(), self.i
        m.submodules.framer = framer = Framer()
        wiring.connect(m, framer.o, wiring.flipped(self.o))
        index, sent = Signal(range(REPLY.size // 8)), transfer(framer.i)
        final = index == REPLY.size // 8 - 1
        m.d.sync += [
            i.ready.eq(sent & final),
            framer.i.valid.eq(i.valid & ~i.ready & ~sent),
            framer.i.payload.data.eq(i.payload.reply.as_value().word_select(index, 8)),
            framer.i.payload.last.eq(final & i.payload.last),
        ]
        with m.If(sent):
            again = Mux(i.payload.last, 0, REPLY["word"].offset // 8)
            m.d.sync += index.eq(Mux(final, again, index + 1))
        return m
