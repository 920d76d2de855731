"""The spatiotemporal encoder: a record at each instant, then a chain of small multipliers."""

from amaranth import Cat, Mux, Shape, Signal, Value, signed, unsigned

from thermohd.constraints.families import Family
from thermohd.golden.encoders.spatiotemporal import Spatiotemporal
from thermohd.rtl.lib import multiplier
from thermohd.rtl.lib.pipeline import Pipeline, counter

from .base import EncoderBlock
from .buffered import accumulate
from .record import BindingCircuit


class SpatiotemporalCircuit(BindingCircuit):
    """`Spatiotemporal` in hardware.

    Link k of the chain multiplies an instant's record by the permuted (k - 1)-gram of the instant
    before. With an even number of channels every record is even, so the chain works on halves.
    """

    encoder: Spatiotemporal

    @property
    def _halved(self) -> int:
        """1 if the chain works on halved records, and otherwise 0."""
        return 1 - self.encoder.channels % 2

    @property
    def _instant_reads(self) -> int:
        """The number of reads that one instant takes."""
        return self.encoder.channels // self.banks

    def _gram_shape(self, n: int, terms: int = 1) -> Shape:
        """Return the shape of a sum of so many `terms`, each a product of `n` records."""
        return signed((terms * (self.encoder.channels >> self._halved) ** n).bit_length() + 1)

    @property
    def sum_shape(self) -> Shape:
        return self._gram_shape(self.encoder.ngram, self.encoder.grams)

    def finish(self, total: Value) -> Value:
        return total.shift_left(self._halved * self.encoder.ngram)

    @property
    def _link_stages(self) -> int:
        """The number of stages in one multiplier of the chain."""
        return multiplier.stages(self._gram_shape(1).width)

    @property
    def combine_stages(self) -> int:
        chain = (self.encoder.ngram - 1) * self._link_stages
        return self.binding_stages + (self._instant_reads > 1) + 2 + chain

    def logic(self, family: Family) -> dict[str, float]:
        lanes, factor = self.design.encoder_lanes, self._gram_shape(1).width
        links = sum(
            (1 + 1.5 * factor) * self._gram_shape(k).width + self._link_stages * factor
            for k in range(1, self.encoder.ngram)
        )
        # Each pair of partial products past the first takes an adder as wide as the product.
        widths = (self._gram_shape(k).width for k in range(2, self.encoder.ngram + 1))
        return super().logic(family) | {
            "product_sums": lanes * ((factor - 1) // 2) * sum(widths),
            "counting": lanes * (self.banks + 2 * self.sum_shape.width),
            "products": lanes * (links + 2 * factor + self.sum_shape.width),
        }

    def schedule(
        self, pipe: Pipeline, ports: EncoderBlock, read: Value
    ) -> tuple[list[Value], list[Value]]:
        channel, instant = counter(pipe.m, self._instant_reads, pipe.advance, name="channel")
        # The first n - 1 instants end no n-gram.
        late = read >= (self.encoder.ngram - 1) * self._instant_reads
        pipe.tags |= {"instant": instant, "ends_ngram": instant & late}
        return self.schedule_ids(pipe, ports.key, read, channel)

    def combine(
        self, pipe: Pipeline, ports: EncoderBlock, values: list[Value], coefficients: list[Value]
    ) -> list[Value]:
        channels, points = self.encoder.channels, self.encoder.points
        ones = self.agreements(pipe, ports, values, coefficients)
        if self._instant_reads > 1:
            ones = accumulate(pipe, ones, unsigned(channels.bit_length()), pipe.tags["instant"])
        width = self._gram_shape(1).width
        sums = (n - channels // 2 if self._halved else Cat(0, n) - channels for n in ones)
        grams = records = pipe.stage((total[:width].as_signed() for total in sums), "record")

        for k in range(2, self.encoder.ngram + 1):
            earlier = [Signal.like(gram, name=f"earlier{k}", reset_less=True) for gram in grams]
            with pipe.m.If(pipe.advance & pipe.tags["instant"]):
                for lane, gram in enumerate(grams):
                    rotated = lane - lane % points + (lane + 1) % points
                    pipe.m.d.sync += earlier[rotated].eq(gram)
            pipe.tags["records"] = Cat(records)
            grams = multiplier.multiply(pipe, earlier, records, self._gram_shape(k).width)
            later = pipe.tags.pop("records")
            records = [later.word_select(n, width).as_signed() for n in range(len(records))]
        return pipe.stage((Mux(pipe.tags["ends_ngram"], gram, 0) for gram in grams), "term")
