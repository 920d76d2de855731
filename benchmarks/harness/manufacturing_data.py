"""The two public data sets that stand in for the manufacturing paper's private ones."""

import pandas as pd

import thermohd

WINDOW = 10
SIDE = 64
FOLDS = 5
#: The program's state and the feed rate setting identify the run, and are not sensor readings.
NOT_SENSORS = ("M1_CURRENT_PROGRAM_NUMBER", "M1_sequence_number", "M1_CURRENT_FEEDRATE")


def read_mill(folder):
    """Return the mill's windows as a `Dataset`, labelled by the wear of the tool."""
    ignored = [*NOT_SENSORS, "Machining_Process"]
    return thermohd.read(folder / "cnc_mill", label="tool_condition", ignore=ignored, window=WINDOW)


def _random_and_by_run(name, x, y, runs):
    """Return two tasks: one with a random split, and one with five splits by run."""
    by_run = thermohd.Dataset(thermohd.Samples(x, y, runs))
    return {
        f"{name}-random": [thermohd.Dataset(thermohd.Samples(x, y)).split()],
        # A fold has only three or four runs, so the score is taken over all the folds.
        f"{name}-by-run": [by_run.split(fold) for fold in range(FOLDS)],
    }


def tasks(folder):
    """Return the tool wear and powder bed tasks, each as a list of (training, test) samples."""
    mill = read_mill(folder).samples
    lpbf = thermohd.read(folder / "lpbf_powder_bed", size=(SIDE, SIDE))
    return _random_and_by_run("cnc", mill.x, mill.y, mill.runs) | {"lpbf": [lpbf.split()]}


def outcomes(folder):
    """Return tasks that classify the mill's parts as passed, failed or aborted.

    These are closer to the paper's task than tool wear is.
    """
    mill = read_mill(folder).samples
    runs = pd.read_csv(folder / "cnc_mill/train.csv").sort_values("No")
    outcome = runs.passed_visual_inspection.fillna("aborted").to_numpy(str)
    return _random_and_by_run("outcome", mill.x, outcome[mill.runs], mill.runs)
