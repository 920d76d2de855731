"""The n-gram encoder: regenerated symbol vectors, rotations and counters."""

import math
from functools import reduce
from operator import xor
from typing import Any

from amaranth import Cat, Mux, Signal, Value

from thermohd.constraints.families import Family
from thermohd.golden.encoders.ngram import Ngram
from thermohd.rtl.lib.pipeline import Pipeline, numbered

from . import bipolar, prng
from .base import EncoderBlock


class NgramCircuit(bipolar.CountingCircuit):
    """`Ngram` in hardware. A read is an input beat's symbols, each with its own generator."""

    encoder: Ngram

    @classmethod
    def input_widths(cls, encoder: Any, most: int) -> list[int]:
        return [n for n in (1, 2, 4, 8) if n <= most and encoder.features % n == 0]

    @property
    def banks(self) -> int:
        return self.design.folding.input_lanes

    @property
    def combine_stages(self) -> int:
        waiting = self.design.folding.ram_registers
        return waiting + prng.STAGES + 1 + bipolar.count_stages(self.banks)

    def logic(self, family: Family) -> dict[str, float]:
        lanes, n = self.design.encoder_lanes, self.encoder.ngram
        return super().logic(family) | {
            "generator": prng.LUTS * self.design.folding.steps * self.banks,
            "grams": lanes * (n - 1 + self.banks * math.ceil(n / 3)),
            "counting": lanes * (self.banks + 2 * self.shape.width),
        }

    def schedule(self, pipe: Pipeline, key: Value, read: Value) -> tuple[list[Value], list[Value]]:
        # The first n - 1 symbols end no n-gram.
        firsts = (math.ceil((self.encoder.ngram - 1 - k) / self.banks) for k in range(self.banks))
        pipe.tags |= {"read": read, "ends_ngram": Cat(read >= max(first, 0) for first in firsts)}
        numbers = self.step_numbers(pipe)
        return [pipe.tags.pop("read")] * self.banks, numbers

    def combine(
        self, pipe: Pipeline, ports: EncoderBlock, values: list[Value], coefficients: list[Value]
    ) -> list[Value]:
        n, banks = self.encoder.ngram, self.banks
        # A slow RAM leaves no time for the generator's first rounds in the same cycle.
        waiting = numbered("symbol", values) | numbered("step", coefficients)
        delayed = pipe.delay(waiting, "waiting", stages=self.design.folding.ram_registers)
        values, coefficients = delayed[:banks], delayed[banks:]
        counters = [(step, symbol.as_unsigned()) for step in coefficients for symbol in values]
        words, ends_ngram = prng.generate(pipe, ports.key, counters), pipe.tags.pop("ends_ngram")
        grams = []
        for step in range(len(coefficients)):
            past = [Signal(32, name=f"past{step}_{k}", reset_less=True) for k in range(n - 1)]
            recent = [*past, *words[step * banks : (step + 1) * banks]]
            with pipe.m.If(pipe.advance):
                pipe.m.d.sync += [
                    old.eq(new) for old, new in zip(past, recent[banks:], strict=True)
                ]
            for k in range(banks):
                negative = reduce(xor, (recent[k + i].rotate_left(n - 1 - i) for i in range(n)))
                grams.append(Mux(ends_ngram[k], ~negative, 0))
        grams = pipe.stage(grams, "gram")
        by_step = (grams[at : at + banks] for at in range(0, len(grams), banks))
        return bipolar.count(pipe, [Cat(g[p] for g in step) for step in by_step for p in range(32)])
