"""Learning on the chip, and bit faults, on ISOLET at D=1024.

    python benchmarks/learning.py DATA_FOLDER OUTPUT_FOLDER [PART ...]

Exits with 1 if a target is missed.
"""

import sys
from functools import cache, partial

import numpy as np

import thermohd
from harness.commands import check, command_line
from harness.tables import show
from thermohd import Dataset, Samples
from thermohd.flow.target import Target
from thermohd.golden.model.online import Learner
from thermohd.sim.compiled import run as compiled

SEEDS = range(5)
SHAPE = {"dim": 1024, "board": "icebreaker", "learn": True}


class Isolet:
    def __init__(self, folder, output):
        self.data, self.output = thermohd.read(folder / "isolet/isolet.npz"), output
        self.trained = cache(lambda seed: thermohd.train(self.data, seed=seed, **SHAPE))

    def empty(self):
        """Seed 0 in the simulated core; all the seeds in the golden model, which equals it."""
        rows = []
        for epochs, target in ((1, 92), (10, 94)):
            course = {"reset": True, "epochs": epochs}
            runs = [
                thermohd.learn(self.trained(n).model, self.data, seed=n, board=board, **course)
                for n, board in zip(SEEDS, ["icebreaker", *[None] * 4], strict=True)
            ]
            scores = [100 * run.accuracy for run in runs]
            rows += [
                (f"{epochs} passes, simulated RTL", scores[0], target, None),
                (f"{epochs} passes, mismatches", runs[0].mismatches, None, 0),
                (f"{epochs} passes, mean of seeds", np.mean(scores), target, None),
                (f"{epochs} passes, worst seed", min(scores), None, None),
            ]
        return rows

    def builds(self):
        """Each sample is taught as a class that it is not, so that every lesson is an update."""
        model, rows = self.trained(0).model, []
        inputs = model.inputs(self.data.samples.x[:200])
        learner, wrong = Learner(model, len(model.labels)), np.zeros(len(inputs), int)
        for n, row in enumerate(inputs[:, None]):
            wrong[n] = (learner.learn(row, np.array([-1]))[0][0] + 1) % len(model.labels)
            learner.learn(row, wrong[n : n + 1])
        for board, target in (("icebreaker", 5000), ("ulx3s-85f", 100_000)):
            built = thermohd.build(model, self.output / board, board=board, learn=True)
            _, image = Target(board=board, learn=True).placed(model)
            *_, image, cycles = compiled.learn(image, inputs, wrong)
            rows += [
                (f"{board}: updates/s", built.clock_mhz * 1e6 / cycles, target, None),
                (f"{board}: wrong counters", (image.state() != learner.state).sum(), None, 0),
                (f"{board}: samples/s", built.samples_per_second, None, None),
                (f"{board}: clock, MHz", built.clock_mhz, None, built.fmax_mhz),
                (f"{board}: LUTs", built.luts, None, None),
            ]
        return [*rows, ("lessons that updated", learner.updates, len(inputs), None)]

    def drift(self):
        """Of `train`'s default model, and of the one that leaves the iCEBreaker room to learn."""
        makers = {"default": lambda n: thermohd.train(self.data, seed=n), "chip": self.trained}
        return [(f"{k}: {what}", *row) for k, v in makers.items() for what, *row in self._drift(v)]

    def _drift(self, train):
        learnt, test, scores = self.data.samples, self.data.test, []
        for seed in SEEDS:
            rng, trained = np.random.default_rng(seed), train(seed)
            gain = rng.uniform(0.5, 1.5, learnt.x.shape[1])
            offset = rng.normal(size=len(gain)) * learnt.x.std(axis=0)
            parts = (learnt[rng.permutation(len(learnt))[:1000]], test)
            drifted = Dataset(*(Samples(part.x * gain + offset, part.y) for part in parts))
            found = thermohd.learn(trained.model, drifted)
            unsure = (self._unsure(trained.model, x) for x in (test.x, drifted.test.x))
            again = thermohd.learn(trained.model, drifted, epochs=3).accuracy
            scores.append([trained.accuracy, found.accuracy_before, found.accuracy, again, *unsure])
        clean, drifted, after, again, usual, unsure = 100 * np.array(scores).T
        back = (after - drifted) / (clean - drifted)
        return [
            ("before the drift, %", clean.mean(), None, None),
            ("drifted, %", drifted.mean(), None, None),
            ("after 1,000 lessons, %", after.mean(), None, None),
            ("share won back", back.mean(), 2 / 3, None),
            ("share won back, worst seed", back.min(), None, None),
            (
                "share, with three passes",
                np.mean((again - drifted) / (clean - drifted)),
                None,
                None,
            ),
            ("unsure before the drift, %", usual.mean(), None, None),
            ("unsure once drifted, %", unsure.mean(), None, None),
        ]

    @staticmethod
    def _unsure(model, x):
        ranked = np.sort(model.distances(model.inputs(x)), axis=1)
        return np.mean(ranked[:, 1] - ranked[:, 0] < model.unsure_below)

    def new_class(self):
        """Each seed withholds another letter. Lessons that are refused are then forced through."""
        learnt, test = self.data.samples, self.data.test
        scores = {others: [] for others in (0, 100, 500, 1500)}
        for seed in SEEDS:
            rng, letter = np.random.default_rng(seed), learnt.classes[5 * seed + 2]
            old, new = np.flatnonzero(learnt.y != letter), np.flatnonzero(learnt.y == letter)
            known, options = test.y != letter, self.trained(seed).options
            before = thermohd.train(Dataset(learnt[old], test[known]), **options)
            for others, found in scores.items():
                rows = np.r_[rng.permutation(new)[:20], rng.permutation(old)[:others]]
                teach, refused = partial(thermohd.learn, before.model, Dataset(learnt[rows])), False
                try:
                    model = teach().model
                except thermohd.ThermoHDError:
                    model, refused = teach(allow_forgetting=True).model, True
                right = model.predict(test.x) == test.y
                found.append([right[~known].mean(), before.accuracy - right[known].mean(), refused])
        names = ("recall, %", "loss", "refused, %")
        rows = [
            (f"with {others} old: {what}", figure, None, None)
            for others, found in scores.items()
            for what, figure in zip(names, 100 * np.mean(found, 0), strict=True)
        ]
        accepted = [loss for found in scores.values() for _, loss, refused in found if not refused]
        return [*rows, ("worst loss that was not refused", 100 * max(accepted), None, 2)]

    def faults(self):
        options = {name: value for name, value in self.trained(0).options.items() if value}
        rates = [0.001, 0.01, 0.03, 0.1, 0.2]
        found = thermohd.sweep(self.data, self.output, seeds=5, fault_rate=rates, **options).faults
        table = 100 * found.pivot_table("accuracy", "memory", "fault_rate", sort=False).astype(
            float
        )
        show("Accuracy by the share of bits flipped", table)
        lost = table[0] - table[0.01]
        return [(f"{name}: lost at 1 %", lost[name], None, 0.5) for name in table.index[:2]]


PARTS = ("empty", "drift", "new_class", "faults", "builds")


def main():
    arguments = command_line(__doc__, PARTS, ("data", "output"))
    isolet = Isolet(arguments.data, arguments.output)
    return int(sum(check(part, getattr(isolet, part)()) for part in arguments.parts) > 0)


if __name__ == "__main__":
    sys.exit(main())
