"""The two public data sets that stand in for the manufacturing paper's private ones."""

import pandas as pd

import thermohd

WINDOW = 10
SIDE = 64
FOLDS = 5
#: Program state and the feed rate setting name the run, and are no sensor's.
NOT_SENSORS = ("M1_CURRENT_PROGRAM_NUMBER", "M1_sequence_number", "M1_CURRENT_FEEDRATE")


def _mill(folder):
    ignored = [*NOT_SENSORS, "Machining_Process"]
    return thermohd.read(
        folder / "cnc_mill", label="tool_condition", ignore=ignored, window=WINDOW
    ).samples


def _both_ways(name, x, y, runs):
    by_run = thermohd.Dataset(thermohd.Samples(x, y, runs))
    return {
        f"{name}-random": [thermohd.Dataset(thermohd.Samples(x, y)).split()],
        # A fold is only three or four runs, so it takes all of them to say anything.
        f"{name}-by-run": [by_run.split(fold) for fold in range(FOLDS)],
    }


def tasks(folder):
    """For tool wear and for the powder bed, each task's splits as (training, test) samples."""
    mill, lpbf = _mill(folder), thermohd.read(folder / "lpbf_powder_bed", size=(SIDE, SIDE))
    return _both_ways("cnc", mill.x, mill.y, mill.runs) | {"lpbf": [lpbf.split()]}


def outcomes(folder):
    """The mill's parts as passed, failed or aborted: nearer to the paper's task than tool wear."""
    mill, runs = _mill(folder), pd.read_csv(folder / "cnc_mill/train.csv").sort_values("No")
    outcome = runs.passed_visual_inspection.fillna("aborted").to_numpy(str)
    return _both_ways("outcome", mill.x, outcome[mill.runs], mill.runs)
