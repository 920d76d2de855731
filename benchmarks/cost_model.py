"""Compare the planner's estimates with the FPGA tools' results, on random designs.

    python benchmarks/cost_model.py icebreaker tangnano9k             # build and simulate each
    python benchmarks/cost_model.py icebreaker --designs 30 --fit     # pack only, and refit

With --fit, it prints new `lut_weights` for the family in constraints/families/. If terms are
named, only those are refitted. Check new weights with another --seed.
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
from harness.commands import Metric, check
from thermohd.constraints import BOARDS
from thermohd.constraints.families import FAMILIES
from thermohd.flow.place_route import Flow
from thermohd.flow.target import Target
from thermohd.flow.toolchain import toolchain_of
from thermohd.rtl.encoders import CIRCUITS
from thermohd.rtl.frontends import FRONT_END_CIRCUITS
from thermohd.rtl.planner import cost
from thermohd.sim.compiled import run

#: How strongly the fit is pulled towards the current weights.
PRIOR = 0.1
KINDS = [*CIRCUITS, *FRONT_END_CIRCUITS]


def random_model(kind, rng, sensor):
    """Return a model of random size with an encoder of this `kind`, barely trained on noise."""
    features, dim, classes = (
        round(np.exp(rng.uniform(np.log(low), np.log(high))))
        for low, high in ((4, 3000), (128, 8192), (2, 130))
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
    elif kind == "learnt":
        options |= {"encoder": "rff", "basis": kind, "sigma": pick(0.7, 0.7, 2.0), "width": 1}
        options |= {"feature_bits": pick(2, 4, 4, 8), "fan_in": pick(8, 16, 32, 32, 64)}
        options |= {"weight_bits": pick(2, 2, 3), "points": pick(4, 6, 8, 12, 16), "noise": 0.0}
        options |= {"margin": 1.0, "epochs": 1, "training": "aware"}
        dim //= 3
    elif kind == "local":
        x = rng.normal(size=(len(y), *[pick(8, 16, 28, 40)] * 2))
        options |= {"encoder": "rff", "basis": kind, "sigma": 1.0}
    elif kind == "framed":
        x = rng.normal(size=(len(y), *pick((512, 1), (2048, 3), (48, 48), (128, 128, 3))))
        options |= {"encoder": "rff", "sigma": 1.0, "frame": pick(32, 64), "blocks": pick(1, 4, 8)}
        options["framing"] = "frames" if x.shape[2] < 8 else "patches"
    elif kind == "ngram":
        x = ["text"] * len(y)
        options = {"ngram": pick(2, 3, 4, 5), "length": pick(33, 64, 128, 500)}
    elif kind == "record":
        options |= {"levels": pick(4, 10, 16, 100), "points": pick(4, 8, 16, 32)}
    else:
        x = rng.normal(size=(len(y), 10, pick(1, 3, 4, 8, 30)))
        options |= {"levels": pick(8, 21), "ngram": pick(2, 3, 4)}
    if sensor:
        x, options = np.rint(100 * x), options | {"scaling": "sensor"}
    return thermohd.train((x, y), bits=bits, dim=dim, **{"training": "centroid"} | options).model


def designs(boards, kinds, rng):
    """Yield random models that fit, each with its target, cycling through `boards` and `kinds`."""
    for board, kind in zip(itertools.cycle(boards), itertools.cycle(kinds)):
        planned = None
        while not (planned and planned.fits):
            sensor = rng.random() < 0.2 and kind not in ("ngram", "stored", "hypervectors")
            model = random_model(kind, rng, sensor)
            bus = str(rng.choice(["uart", "spi"])) if sensor else None
            target = Target(board=board, learn=rng.random() < 0.2, standalone=bus)
            with suppress(thermohd.ThermoHDError):
                planned = target.plan_for(model)
        yield model, target


def describe_plan(plan):
    """Describe a planned design in one line."""
    design, folding = plan.design, plan.design.folding
    encoder, sensor = design.geometry.encoder, design.extras.sensor
    extras = ["learn"] if design.extras.learn else []
    if sensor:
        extras.append(sensor.bus)
    if design.boots:
        extras.append("SPRAM")
    return (
        f"{plan.board.name} {encoder.kind} J={encoder.features} D={encoder.dim} "
        f"L={design.geometry.classes} B={design.geometry.bits} steps={folding.steps} "
        f"lanes={folding.lanes} {' '.join(extras)}"
    )


def compare(model, target):
    """Build and simulate the model, and return whether any estimate was too far off."""
    plan, image = target.plan_and_image(model)
    with tempfile.TemporaryDirectory() as folder:
        try:
            built = thermohd.build(model, folder, alarm=model.labels[:1], **vars(target))
        except thermohd.ThermoHDError as error:
            print(f"\n{describe_plan(plan)}\n  FAILED: {error}", flush=True)
            return True
    inputs = np.zeros((4, plan.design.geometry.encoder.features), np.int8)
    simulated, estimated = run.simulate(image, model, inputs), plan.resources
    cycles, latency = plan.cycles_per_sample, plan.latency_cycles
    return check(
        describe_plan(plan),
        [
            Metric(
                "LUTs, estimate / routed", estimated.luts / built.luts, at_least=0.85, at_most=1.15
            ),
            Metric("block RAMs", built.block_rams, at_most=estimated.block_rams),
            Metric("DSPs", built.dsps, at_most=estimated.dsps),
            Metric("cycles a sample", simulated.cycles_per_sample, at_least=cycles, at_most=cycles),
            Metric("latency", simulated.latency_cycles, at_least=latency, at_most=latency),
            Metric("post-route limit, MHz", built.fmax_mhz, at_least=plan.clock_mhz),
        ],
    )


def packed_luts(model, target):
    """Synthesise and pack the model. Return the cost model's terms, and the LUTs really used."""
    plan, image = target.plan_and_image(model)
    flow = Flow(plan, toolchain_of(plan.board))
    with tempfile.TemporaryDirectory() as folder:
        flow.synthesize(flow.sources(image), Path(folder))
        options = [] if FAMILIES[plan.board.family].routing_adds_luts else ["--pack-only"]
        used = flow.route(Path(folder), *options).resources
    print(describe_plan(plan), plan.resources, used, flush=True)
    return cost.logic_terms(plan.design, plan.board), used.luts


def refit_weights(family, terms, actual, free):
    """Refit the weights named in `free`, or all, to minimise the relative error; and print them."""
    weights = pd.Series(FAMILIES[family].lut_weights)
    # A kind of logic that has never been fitted counts with a weight of 1.
    weights = weights.reindex(weights.index.union(pd.DataFrame(terms).columns), fill_value=1.0)
    free = free or list(weights.index)
    relative = pd.DataFrame(terms, columns=weights.index).fillna(0).div(actual, axis=0)
    before, prior = weights[free], PRIOR * np.eye(len(free))
    weights[free] = 0
    residual = np.r_[1 - relative @ weights, PRIOR * before]
    weights[free] = nnls(np.vstack([relative[free], prior]), residual)[0]
    print(weights.round(2).to_dict())
    print(f"errors of the fit: {(relative @ weights - 1).round(3).tolist()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("boards", nargs="+", choices=BOARDS)
    parser.add_argument("--designs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--fit", nargs="*", metavar="TERM", help="default: every term")
    arguments = parser.parse_args()
    source = designs(arguments.boards, arguments.kinds, np.random.default_rng(arguments.seed))
    chosen = itertools.islice(source, arguments.designs)
    if arguments.fit is None:
        return int(sum(itertools.starmap(compare, chosen)) > 0)
    terms, actual = zip(*itertools.starmap(packed_luts, chosen), strict=True)
    return refit_weights(BOARDS[arguments.boards[0]].family, terms, actual, arguments.fit)


if __name__ == "__main__":
    sys.exit(main())
