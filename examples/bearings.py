"""Write synthetic bearing vibration for the tutorial on signals: python bearings.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
import soundfile

FAULTS = ("ball", "inner race", "outer race")


def vibration(rng, fault, load, length):
    """Return `length` readings from a bearing with the fault `FAULTS[fault]`.

    The signal is the shaft's hum, noise, and regular impacts that ring. The fault sets the rate and
    the pitch of the impacts. A higher `load` slows the shaft and makes everything louder.
    """
    t = np.arange(length)
    speed = 1 - 0.015 * load
    impacts = np.diff(np.floor(t * speed / (80 + 30 * fault)), prepend=0)
    impacts *= rng.normal(1, 0.3, length)
    ringing = np.exp(-t[:60] / 12) * np.sin(t[:60] * (0.9 + 0.5 * fault))
    hum = 0.3 * np.sin(0.016 * speed * t + rng.uniform(0, 7))
    noise = rng.normal(0, 0.2, length)
    return (1 + 0.1 * load) * (np.convolve(impacts, ringing)[:length] + hum + noise)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for fault, load in np.ndindex(len(FAULTS), 4):
        folder = Path(sys.argv[1], FAULTS[fault])
        folder.mkdir(parents=True, exist_ok=True)
        signal = vibration(rng, fault, load, 36_000) / 8
        soundfile.write(folder / f"load {load}.wav", signal, samplerate=12_000)
