"""Write synthetic surface textures for the tutorial on images: python surfaces.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

#: For each class, the vertical and horizontal blur of its grain, in pixels.
GRAINS = {"blasted": (0.7, 0.7), "brushed": (0.5, 2.5), "pitted": (1.8, 1.8)}

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for name, grain in GRAINS.items():
        folder = Path(sys.argv[1], name)
        folder.mkdir(parents=True, exist_ok=True)
        for number in range(60):
            texture = gaussian_filter(rng.normal(size=(96, 96)), grain)
            pixels = rng.uniform(90, 160) + rng.uniform(15, 25) * texture / texture.std()
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / f"{number}.png")
