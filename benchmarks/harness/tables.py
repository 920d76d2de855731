"""Printing results as Markdown tables."""

import pandas as pd


def show(title, frame, number_format="{:,.1f}"):
    """Print a data frame as a Markdown table under `title`."""

    def cell(value):
        if isinstance(value, tuple):
            return ", ".join(map(str, value))
        if isinstance(value, str):
            return value
        return "" if pd.isna(value) else number_format.format(value)

    def name(key):
        return cell(key) if isinstance(key, tuple) else str(key)

    rows = [["", *map(name, frame.columns)], ["---"] * (1 + frame.shape[1])]
    rows += [[name(key), *map(cell, row)] for key, row in frame.iterrows()]
    print(f"\n{title}\n", *(f"| {' | '.join(row)} |" for row in rows), sep="\n", flush=True)
