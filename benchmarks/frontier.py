"""Plot accuracy against throughput on each board, as the number of dimensions D varies.

    python benchmarks/frontier.py DATA_FOLDER OUTPUT_FOLDER [PART ...]

The rates are the planner's estimates: exact in cycles, at the clock that it would build for.
"""

import pandas as pd
from matplotlib.figure import Figure

import thermohd
from harness.commands import command_line
from harness.tables import show
from thermohd.constraints import BOARDS

DIMS = (64, 128, 256, 512, 1024, 2048)
#: The options that set a learnt basis's logic for each dimension. The others are chosen once.
CIRCUIT = {"basis": "learnt", "points": 8, "fan_in": 32, "weight_bits": 2}
#: The width of a feature of each data set.
FEATURE_BITS = {"isolet": 4, "mnist": 2}


def frontier(data, feature_bits):
    """Return the rate and accuracy of the model of each D, on each board that it fits."""
    chosen = thermohd.train(data, dim=256, feature_bits=feature_bits, **CIRCUIT).options
    rows = []
    for dim in DIMS:
        trained = thermohd.train(data, **chosen | {"dim": dim})
        for board in BOARDS:
            if (planned := thermohd.estimate(trained.model, board=board)).fits:
                rows.append((board, dim, planned.samples_per_second, 100 * trained.accuracy))
    return pd.DataFrame(rows, columns=["board", "dim", "rate", "accuracy"])


def main():
    arguments = command_line(__doc__, FEATURE_BITS, ("data", "output"))
    figure = Figure((3.2 * len(BOARDS), 3 * len(arguments.parts)), layout="constrained")
    panels = figure.subplots(
        len(arguments.parts), len(BOARDS), sharex="row", sharey="row", squeeze=False
    )
    for row, name in zip(panels, arguments.parts, strict=True):
        table = frontier(thermohd.read(arguments.data / name / f"{name}.npz"), FEATURE_BITS[name])
        show(f"{name}: samples/s", table.pivot_table("rate", "board", "dim"), "{:,.0f}")
        show(f"{name}: accuracy", table.pivot_table("accuracy", "board", "dim"), "{:.2f}")
        for axes, board in zip(row, BOARDS, strict=True):
            points = table[table.board == board].sort_values("dim")
            axes.semilogx(points.rate, points.accuracy, marker="o")
            for point in points.itertuples():
                axes.annotate(f"  {point.dim}", (point.rate, point.accuracy), fontsize=7)
            axes.set(title=f"{name.upper()}, {board}", xlabel="samples/s, estimated")
            axes.grid(alpha=0.3)
            axes.margins(x=0.15)
        row[0].set_ylabel("accuracy, %")
    figure.savefig(arguments.output / "frontier.png")


if __name__ == "__main__":
    main()
