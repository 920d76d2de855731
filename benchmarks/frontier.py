"""Plot accuracy against throughput on each board, as the number of dimensions D varies.

    python benchmarks/frontier.py DATA_FOLDER OUTPUT_FOLDER [PART ...]

The rates are the planner's estimates: exact in cycles, at the clock that it would build for.
"""

from dataclasses import replace

import pandas as pd
from matplotlib.figure import Figure

import thermohd
from harness.commands import command_line
from harness.tables import show
from thermohd.constraints import BOARDS

#: For each data set, the values of D.
DIMS = {
    "isolet": (256, 512, 1024, 1440, 2560, 4096),
    "mnist": (512, 1024, 2048, 4096, 8192, 12_288),
}


def frontier(data, dims):
    """Return the rate and accuracy of the fastest model that fits, for each board and D.

    The other training options are chosen once, on validation data.
    """
    chosen = thermohd.Options(**thermohd.train(data, dim=2048).options)
    rows = []
    for dim in dims:
        for points in replace(chosen, points=None).point_choices():
            trained = thermohd.train(data, **vars(replace(chosen, dim=dim, points=points)))
            for board in BOARDS:
                if (planned := thermohd.estimate(trained.model, board=board)).fits:
                    rows.append((board, dim, planned.samples_per_second, 100 * trained.accuracy))
    table = pd.DataFrame(rows, columns=["board", "dim", "rate", "accuracy"])
    return table.sort_values("rate", kind="stable").drop_duplicates(["board", "dim"], keep="last")


def main():
    arguments = command_line(__doc__, DIMS, ("data", "output"))
    figure = Figure((3.2 * len(BOARDS), 3 * len(arguments.parts)), layout="constrained")
    panels = figure.subplots(
        len(arguments.parts), len(BOARDS), sharex="row", sharey="row", squeeze=False
    )
    for row, name in zip(panels, arguments.parts, strict=True):
        table = frontier(thermohd.read(arguments.data / name / f"{name}.npz"), DIMS[name])
        show(f"{name}: samples/s", table.pivot_table("rate", "board", "dim"), "{:,.0f}")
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
