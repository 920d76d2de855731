"""The cost model against the tools, on random designs.

    python benchmarks/cost_model.py icebreaker --designs 10           # place and route each
    python benchmarks/cost_model.py icebreaker --designs 30 --fit     # pack only, and refit

With --fit, it prints new `lut_weights` for rtl/families.py. Check them with another --seed.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

import thermohd
from thermohd import flow
from thermohd.constraints import BOARDS
from thermohd.rtl import cost
from thermohd.rtl.image import Image
from thermohd.rtl.plan import plan

#: How strongly a fit is drawn towards the terms' own rough counts.
PRIOR = 0.03


def designs(board, rng):
    """Models of random geometry, barely trained on noise, that fit the board."""
    while True:
        features, dim, classes = (
            round(np.exp(rng.uniform(np.log(low), np.log(high))))
            for low, high in ((4, 3000), (128, 8192), (2, 60))
        )
        hadamard = rng.random() < 0.7
        model = thermohd.train(
            (rng.normal(size=(4 * classes, features)), np.arange(4 * classes) % classes),
            basis="hadamard" if hadamard else "gaussian",
            points=int(rng.choice([4, 8, 8, 16, 32])) if hadamard else None,
            encoder=str(rng.choice(["rff", "rff", "rp"])),
            bits=int(rng.choice([1, 2, 3, 3, 3, 3, 4, 7])),
            dim=dim, sigma=1.0, scaling="feature", training="centroid",
        ).model  # fmt: skip
        if (planned := plan(model.geometry, board)).fits:
            yield planned, Image.of(model, planned.design)


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("board", choices=BOARDS)
    parser.add_argument("--designs", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    board, terms, actual = BOARDS[arguments.board], [], []

    print("| design | LUTs, estimate / tools | block RAMs | DSPs | MHz, planned / first seed |")
    source = designs(board, np.random.default_rng(arguments.seed))
    for _ in range(arguments.designs):
        planned, image = next(source)
        with tempfile.TemporaryDirectory() as folder:
            flow.synthesize(planned, image, Path(folder))
            routed = flow.route(
                planned, Path(folder), "--pack-only" if arguments.fit else "--seed=1"
            )
        geometry, folding = planned.design.geometry, planned.design.folding
        encoder = geometry.encoder
        pairs = zip(vars(planned.resources).values(), vars(routed.resources).values(), strict=True)
        print(
            f"| {encoder.basis} {encoder.activation} J={encoder.features} D={encoder.dim} "
            f"L={geometry.classes} B={geometry.bits} P={encoder.points} steps={folding.steps} "
            f"lanes={folding.lanes} {folding.bank_style} |",
            *(f"{estimated} / {used} |" for estimated, used in pairs),
            f"{planned.clock_mhz} / {routed.fmax_mhz:.1f} |",
            flush=True,
        )
        terms.append(cost.logic_terms(planned.design, board))
        actual.append(routed.resources.luts)

    if arguments.fit:
        relative = np.array([list(row.values()) for row in terms]) / np.array(actual)[:, None]
        prior = PRIOR * np.eye(relative.shape[1])
        weights, _ = nnls(np.vstack([relative, prior]), np.r_[np.ones(len(actual)), prior.sum(1)])
        print({name: round(float(w), 2) for name, w in zip(terms[0], weights, strict=True)})
        print(f"worst error of the fit: {np.abs(relative @ weights - 1).max():.1%}")


if __name__ == "__main__":
    main()
