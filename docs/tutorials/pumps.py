"""Write a synthetic log of thirty pumps for the tutorial on tables: python pumps.py FILE"""

import sys

import numpy as np
import pandas as pd

READINGS = ["flow", "pressure", "current", "temperature"]
#: The typical readings in each state, and how far a single reading strays from them.
STATES = {
    "ok": [40, 3.0, 8.0, 55],
    "blocked": [33, 3.6, 7.2, 60],
    "worn": [36, 2.5, 8.8, 62],
}
NOISE = np.array([2, 0.15, 0.3, 2.5])

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    rows = []
    for pump in range(1, 31):
        bias = rng.normal(0, NOISE / 3)
        for state in rng.choice(list(STATES), 40, p=[0.5, 0.25, 0.25]):
            readings = rng.normal(STATES[state] + bias, NOISE)
            rows.append([f"P{pump:02}", *readings.round(2), state])
    pd.DataFrame(rows, columns=["pump", *READINGS, "state"]).to_csv(sys.argv[1], index=False)
