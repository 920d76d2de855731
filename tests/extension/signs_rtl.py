"""The toy encoder's circuit."""

from amaranth import Cat

from thermohd.rtl.encoders import prng
from thermohd.rtl.encoders.buffered import BufferedCircuit
from thermohd.rtl.lib.butterfly import flipped


class SignsCircuit(BufferedCircuit):
    """Reads one feature a cycle, and adds it or its negative to each dimension at work."""

    combine_stages = 2

    def logic(self, family):
        return super().logic(family) | {"generator": prng.LUTS * self.design.folding.steps}

    def schedule(self, pipe, ports, read):
        pipe.tags["feature"] = read
        dimensions = self.step_numbers(pipe)
        words = prng.generate(pipe, ports.key, [(d, pipe.tags["feature"]) for d in dimensions])
        return [pipe.tags.pop("feature")], [Cat(word[0] for word in words)]

    def combine(self, pipe, ports, values, coefficients):
        (signs,) = coefficients
        return flipped(pipe, values * len(signs), signs)
