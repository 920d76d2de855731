"""Measure on-chip learning and the tolerance of bit faults, on ISOLET at D=1024.

    python benchmarks/learning.py DATA_FOLDER OUTPUT_FOLDER [PART ...]

Exits with 1 if a target is missed.
"""

import sys
from functools import cache, partial

import numpy as np

import thermohd
from harness.commands import Metric, check, command_line
from harness.tables import show
from thermohd import Dataset, Samples
from thermohd.flow.target import Target
from thermohd.golden.model.online import Learner
from thermohd.sim.compiled import run as compiled

SEEDS = range(5)
MODEL_OPTIONS = {"dim": 1024, "board": "icebreaker", "learn": True}


class Isolet:
    """The parts of this benchmark. Each public method is one, and returns its metrics."""

    def __init__(self, folder, output):
        self.data = thermohd.read(folder / "isolet/isolet.npz")
        self.output = output
        self.trained = cache(lambda seed: thermohd.train(self.data, seed=seed, **MODEL_OPTIONS))

    def empty(self):
        """Learn from an empty memory: seed 0 in the simulated core, the others in software."""
        rows = []
        for epochs, target in ((1, 92), (10, 94)):
            options = {"reset": True, "epochs": epochs}
            runs = [
                thermohd.learn(self.trained(n).model, self.data, seed=n, board=board, **options)
                for n, board in zip(SEEDS, ["icebreaker", *[None] * 4], strict=True)
            ]
            scores = [100 * run.accuracy for run in runs]
            rows += [
                Metric(f"{epochs} passes, simulated RTL", scores[0], at_least=target),
                Metric(f"{epochs} passes, mismatches", runs[0].mismatches, at_most=0),
                Metric(f"{epochs} passes, mean of seeds", np.mean(scores), at_least=target),
                Metric(f"{epochs} passes, worst seed", min(scores)),
            ]
        return rows

    def builds(self):
        """Measure the update rate. Each sample gets a wrong label, so that it causes an update."""
        model = self.trained(0).model
        rows = []
        inputs = model.inputs(self.data.samples.x[:200])
        learner, wrong = Learner(model, len(model.labels)), np.zeros(len(inputs), int)
        for n, row in enumerate(inputs[:, None]):
            wrong[n] = (learner.learn(row, np.array([-1]))[0][0] + 1) % len(model.labels)
            learner.learn(row, wrong[n : n + 1])
        for board, target in (("icebreaker", 5000), ("ulx3s-85f", 100_000)):
            built = thermohd.build(model, self.output / board, board=board, learn=True)
            _, image = Target(board=board, learn=True).plan_and_image(model)
            *_, image, cycles = compiled.learn(image, inputs, wrong)
            rows += [
                Metric(f"{board}: updates/s", built.clock_mhz * 1e6 / cycles, at_least=target),
                Metric(
                    f"{board}: wrong counters", (image.state() != learner.state).sum(), at_most=0
                ),
                Metric(f"{board}: samples/s", built.samples_per_second),
                Metric(f"{board}: clock, MHz", built.clock_mhz, at_most=built.fmax_mhz),
                Metric(f"{board}: LUTs", built.luts),
            ]
        return [*rows, Metric("lessons that updated", learner.updates, at_least=len(inputs))]

    def drift(self):
        """Relearn after gains and offsets drift, with the default model and the on-chip one."""
        trainers = {"default": lambda n: thermohd.train(self.data, seed=n), "chip": self.trained}
        return [
            metric._replace(name=f"{name}: {metric.name}")
            for name, train in trainers.items()
            for metric in self._drift(train)
        ]

    def _drift(self, train):
        """Return the drift metrics of the models that `train` makes from each seed."""
        training, test = self.data.samples, self.data.test
        scores = []
        for seed in SEEDS:
            rng, trained = np.random.default_rng(seed), train(seed)
            gain = rng.uniform(0.5, 1.5, training.x.shape[1])
            offset = rng.normal(size=len(gain)) * training.x.std(axis=0)
            parts = (training[rng.permutation(len(training))[:1000]], test)
            drifted = Dataset(*(Samples(part.x * gain + offset, part.y) for part in parts))
            relearnt = thermohd.learn(trained.model, drifted)
            unsure = (self._unsure(trained.model, x) for x in (test.x, drifted.test.x))
            three_passes = thermohd.learn(trained.model, drifted, epochs=3).accuracy
            scores.append(
                [
                    trained.accuracy,
                    relearnt.accuracy_before,
                    relearnt.accuracy,
                    three_passes,
                    *unsure,
                ]
            )
        clean, drifted, after, three_passes, unsure_before, unsure = 100 * np.array(scores).T
        recovered = (after - drifted) / (clean - drifted)
        return [
            Metric("before the drift, %", clean.mean()),
            Metric("drifted, %", drifted.mean()),
            Metric("after 1,000 lessons, %", after.mean()),
            Metric("share won back", recovered.mean(), at_least=2 / 3),
            Metric("share won back, worst seed", recovered.min()),
            Metric(
                "share, with three passes", np.mean((three_passes - drifted) / (clean - drifted))
            ),
            Metric("unsure before the drift, %", unsure_before.mean()),
            Metric("unsure once drifted, %", unsure.mean()),
        ]

    @staticmethod
    def _unsure(model, x):
        """Return the share of the samples `x` that the model marks as unsure."""
        ranked = np.sort(model.distances(model.inputs(x)), axis=1)
        return np.mean(ranked[:, 1] - ranked[:, 0] < model.unsure_below)

    def new_class(self):
        """Teach a letter that training lacked, from 20 samples of it and some of the old letters.

        Each seed withholds another letter. If `learn` refuses because the model would forget too
        much, it is repeated with `allow_forgetting`.
        """
        training, test = self.data.samples, self.data.test
        scores = {old_samples: [] for old_samples in (0, 100, 500, 1500)}
        for seed in SEEDS:
            rng, letter = np.random.default_rng(seed), training.classes[5 * seed + 2]
            old, new = np.flatnonzero(training.y != letter), np.flatnonzero(training.y == letter)
            known, options = test.y != letter, self.trained(seed).options
            before = thermohd.train(Dataset(training[old], test[known]), **options)
            for old_samples, results in scores.items():
                rows = np.r_[rng.permutation(new)[:20], rng.permutation(old)[:old_samples]]
                teach = partial(thermohd.learn, before.model, Dataset(training[rows]))
                refused = False
                try:
                    model = teach().model
                except thermohd.ThermoHDError:
                    model, refused = teach(allow_forgetting=True).model, True
                correct = model.predict(test.x) == test.y
                results.append(
                    [correct[~known].mean(), before.accuracy - correct[known].mean(), refused]
                )
        names = ("recall, %", "loss", "refused, %")
        rows = [
            Metric(f"with {old_samples} old: {what}", figure)
            for old_samples, results in scores.items()
            for what, figure in zip(names, 100 * np.mean(results, 0), strict=True)
        ]
        accepted = [
            loss for results in scores.values() for _, loss, refused in results if not refused
        ]
        return [*rows, Metric("worst loss that was not refused", 100 * max(accepted), at_most=2)]

    def faults(self):
        """Flip stored bits at several rates, and measure the accuracy that is lost."""
        options = {name: value for name, value in self.trained(0).options.items() if value}
        rates = [0.001, 0.01, 0.03, 0.1, 0.2]
        results = thermohd.sweep(
            self.data, self.output, seeds=5, fault_rate=rates, **options
        ).faults
        by_rate = results.pivot_table("accuracy", "memory", "fault_rate", sort=False)
        table = 100 * by_rate.astype(float)
        show("Accuracy by the share of bits flipped", table)
        lost = table[0] - table[0.01]
        return [Metric(f"{name}: lost at 1 %", lost[name], at_most=0.5) for name in table.index[:2]]


PARTS = ("empty", "drift", "new_class", "faults", "builds")


def main():
    arguments = command_line(__doc__, PARTS, ("data", "output"))
    isolet = Isolet(arguments.data, arguments.output)
    return int(sum(check(part, getattr(isolet, part)()) for part in arguments.parts) > 0)


if __name__ == "__main__":
    sys.exit(main())
