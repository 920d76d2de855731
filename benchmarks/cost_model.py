"""The cost model against the tools, on random designs.

    python benchmarks/cost_model.py icebreaker tangnano9k             # build and simulate each
    python benchmarks/cost_model.py icebreaker --designs 30 --fit     # pack only, and refit

With --fit, it prints new `lut_weights` for rtl/families.py, or refits only the terms named. Check
them with another --seed.
"""

import argparse
import itertools
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import nnls

import thermohd
from harness.commands import check
from thermohd.constraints import BOARDS
from thermohd.constraints.families import FAMILIES
from thermohd.flow.place_route import Flow
from thermohd.flow.target import Target
from thermohd.flow.toolchain import toolchain_of
from thermohd.rtl.encoders import CIRCUITS
from thermohd.rtl.planner import cost
from thermohd.sim.compiled import run

#: How strongly a fit is drawn towards the weights that it starts from.
PRIOR = 0.03


def draw(kind, rng, sensor):
    """A model of random geometry, barely trained on noise."""
    features, dim, classes = (
        round(np.exp(rng.uniform(np.log(low), np.log(high))))
        for low, high in ((4, 3000), (128, 8192), (2, 60))
    )

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    x, y = rng.normal(size=(4 * classes, features)), np.arange(4 * classes) % classes
    bits = pick(1, 2, 3, 3, 3, 3, 4, 7)
    if kind in ("stored", "hypervectors"):
        arrays = {"class_vectors": rng.normal(size=(classes, dim))}
        if kind == "hypervectors":
            return thermohd.convert(arrays, arrays["class_vectors"], bits=bits).model
        arrays |= {"projection": rng.normal(0, features**-0.5, (dim, features))}
        arrays |= pick({}, {"offsets": rng.normal(size=dim)})
        return thermohd.convert(arrays, x, bits=bits, weight_bits=pick(2, 4, 8)).model
    options = {"encoder": kind, "scaling": "feature"}
    if kind in ("hadamard", "gaussian"):
        options |= {"encoder": pick("rff", "rff", "rp"), "basis": kind, "sigma": 1.0}
        options |= {"points": pick(4, 8, 8, 16, 32)} if kind == "hadamard" else {}
    elif kind == "local":
        x = rng.normal(size=(len(y), *[pick(8, 16, 28, 40)] * 2))
        options |= {"encoder": "rff", "basis": kind, "sigma": 1.0}
    elif kind == "framed":
        x = rng.normal(size=(len(y), *pick((512, 1), (2048, 3), (48, 48), (128, 128, 3))))
        options |= {"encoder": "rff", "sigma": 1.0, "frame": pick(32, 64), "blocks": pick(1, 4, 8)}
        options["framing"] = "frames" if x.shape[2] < 8 else "patches"
    elif kind == "ngram":
        x, options = (
            ["text"] * len(y),
            {"ngram": pick(2, 3, 4, 5), "length": pick(33, 64, 128, 500)},
        )
    elif kind == "record":
        options |= {"levels": pick(4, 10, 16, 100), "points": pick(4, 8, 16, 32)}
    else:
        x = rng.normal(size=(len(y), 10, pick(1, 3, 4, 8, 30)))
        options |= {"levels": pick(8, 21), "ngram": pick(2, 3, 4)}
    if sensor:
        x, options = np.rint(100 * x), options | {"scaling": "sensor"}
    return thermohd.train((x, y), bits=bits, dim=dim, training="centroid", **options).model


def designs(boards, kinds, rng):
    """For each board and kind in turn, a model and a target that `estimate` accepts."""
    for board, kind in zip(itertools.cycle(boards), itertools.cycle(kinds)):
        planned = None
        while not (planned and planned.fits):
            sensor = rng.random() < 0.2 and kind not in ("ngram", "stored", "hypervectors")
            model = draw(kind, rng, sensor)
            bus = str(rng.choice(["uart", "spi"])) if sensor else None
            target = Target(board=board, learn=rng.random() < 0.2, standalone=bus)
            with suppress(thermohd.ThermoHDError):
                planned = target.planned(model)
        yield model, target


def title(plan):
    design, folding = plan.design, plan.design.folding
    encoder, sensor = design.geometry.encoder, design.extras.sensor
    extras = ["learn"] * design.extras.learn + ([sensor.bus] if sensor else [])
    return (
        f"{plan.board.name} {encoder.kind} J={encoder.features} D={encoder.dim} "
        f"L={design.geometry.classes} B={design.geometry.bits} steps={folding.steps} "
        f"lanes={folding.lanes} {' '.join(extras + ['SPRAM'] * design.boots)}"
    )


def compare(model, target):
    """Build it and simulate it; return whether a target is missed."""
    plan, image = target.placed(model)
    with tempfile.TemporaryDirectory() as folder:
        try:
            built = thermohd.build(model, folder, **vars(target))
        except thermohd.ThermoHDError as error:
            print(f"\n{title(plan)}\n  FAILED: {error}", flush=True)
            return True
    inputs = np.zeros((4, plan.design.geometry.encoder.features), np.int8)
    simulated, estimated = run.simulate(image, model, inputs), plan.resources
    cycles, latency = plan.cycles_per_sample, plan.latency_cycles
    return check(
        title(plan),
        [
            ("LUTs, estimate / routed", estimated.luts / built.luts, 0.85, 1.15),
            ("block RAMs", built.block_rams, None, estimated.block_rams),
            ("DSPs", built.dsps, None, estimated.dsps),
            ("cycles a sample", simulated.cycles_per_sample, cycles, cycles),
            ("latency", simulated.latency_cycles, latency, latency),
            ("post-route limit, MHz", built.fmax_mhz, plan.clock_mhz, None),
        ],
    )


def packed(model, target):
    """The cost model's terms, and the LUTs after packing."""
    plan, image = target.placed(model)
    flow = Flow(plan, toolchain_of(plan.board))
    with tempfile.TemporaryDirectory() as folder:
        flow.synthesize(flow.sources(image), Path(folder))
        # Routing a Gowin design adds LUTs.
        options = ["--pack-only"] * (plan.board.family != "gowin")
        used = flow.route(Path(folder), *options).resources
    print(title(plan), plan.resources, used, flush=True)
    return cost.logic_terms(plan.design, plan.board), used.luts


def fit(family, terms, actual, free):
    weights = pd.Series(FAMILIES[family].lut_weights)
    free = free or list(weights.index)
    relative = pd.DataFrame(terms, columns=weights.index).fillna(0).div(actual, axis=0)
    before, prior = weights[free], PRIOR * np.eye(len(free))
    weights[free] = 0
    left = np.r_[1 - relative @ weights, PRIOR * before]
    weights[free] = nnls(np.vstack([relative[free], prior]), left)[0]
    print(weights.round(2).to_dict())
    print(f"errors of the fit: {(relative @ weights - 1).round(3).tolist()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("boards", nargs="+", choices=BOARDS)
    parser.add_argument("--designs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--kinds", nargs="+", choices=CIRCUITS, default=list(CIRCUITS))
    parser.add_argument("--fit", nargs="*", metavar="TERM", help="default: every term")
    arguments = parser.parse_args()
    source = designs(arguments.boards, arguments.kinds, np.random.default_rng(arguments.seed))
    chosen = itertools.islice(source, arguments.designs)
    if arguments.fit is None:
        return int(sum(itertools.starmap(compare, chosen)) > 0)
    terms, actual = zip(*itertools.starmap(packed, chosen), strict=True)
    return fit(BOARDS[arguments.boards[0]].family, terms, actual, arguments.fit)


if __name__ == "__main__":
    sys.exit(main())
