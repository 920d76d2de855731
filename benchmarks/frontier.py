"""Accuracy against throughput on each board, as D varies.

    python benchmarks/frontier.py DATA_FOLDER OUTPUT_FOLDER [PART ...]

The rates are the planner's: exact in cycles, at the clock that it would build for.
"""

from dataclasses import replace

import pandas as pd
from commands import command_line
from matplotlib.figure import Figure
from tables import show

import thermohd
from thermohd.constraints import BOARDS

DIMS = (256, 512, 1024, 2048, 4096)


def frontier(data):
    """The options other than the size are settled once, on validation data."""
    settled, rows = thermohd.Options(**thermohd.train(data, dim=1024).options), []
    for dim in DIMS:
        for points in (4, 8, 32) if settled.basis == "hadamard" else (8,):
            trained = thermohd.train(data, **vars(replace(settled, dim=dim, points=points)))
            for board in BOARDS:
                if (planned := thermohd.estimate(trained.model, board=board)).fits:
                    rows.append((board, dim, planned.samples_per_second, 100 * trained.accuracy))
    table = pd.DataFrame(rows, columns=["board", "dim", "rate", "accuracy"])
    return table.sort_values("rate").drop_duplicates(["board", "dim"], keep="last")


def main():
    arguments = command_line(__doc__, ("isolet", "mnist"), ("data", "output"))
    figure = Figure((6 * len(arguments.parts), 4), layout="constrained")
    panels = figure.subplots(1, len(arguments.parts), squeeze=False)[0]
    for axes, name in zip(panels, arguments.parts, strict=True):
        table = frontier(thermohd.read(arguments.data / name / f"{name}.npz"))
        show(f"{name}: samples/s", table.pivot_table("rate", "board", "dim"), "{:,.0f}")
        for board, rows in table.sort_values("dim").groupby("board"):
            axes.semilogx(rows.rate, rows.accuracy, marker="o", label=board)
        axes.set(title=name, xlabel="samples/s, estimated", ylabel="accuracy, %")
        axes.legend()
    figure.savefig(arguments.output / "frontier.png")


if __name__ == "__main__":
    main()
