"""How soon a blocked sector of the simulated radar is found with no terrain, and whether a clear one ever is.

OMP_NUM_THREADS=1 python benchmarks/rainfall/sectors.py
"""

import sys
from pathlib import Path

import numpy as np

from radar_qc.quality.sectors import LearnedBlockage
from radar_qc.simulate import SimulatedRadar

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from support.shadows import all_rain, shadowed

SEEDS, VOLUMES = range(20, 30), 576
SHADOWS = {
    "none": (0, 0, 0),
    "30 degrees, wholly": (100, 130, 60),
    "5 degrees, 6 dB": (200, 205, 6),
    "30 degrees, 3 dB": (350, 20, 3),
}

hours, false_degrees = {name: [] for name in SHADOWS}, dict.fromkeys(SHADOWS, 0)
for seed in SEEDS:
    radar = SimulatedRadar(
        seed=seed, elevations=(0.5,), gates=150, spacing_m=1000, clutter=False, bloom=False, spoke=False
    )
    volumes = list(radar.series(VOLUMES))
    for name, (first, last, loss) in SHADOWS.items():
        inside = (np.arange(360) + 0.5 - first) % 360 < (last - first) % 360
        learned, found = LearnedBlockage(), np.inf
        for number, volume in enumerate(volumes, 1):
            learned = learned.after(all_rain(shadowed(volume, first, last, loss)))
            blocked = learned.layers[0].blocked[-1] > 0
            false_degrees[name] = max(false_degrees[name], blocked[~inside].sum())
            if loss and blocked[inside].mean() >= 0.9:
                found = min(found, number / 12)
        hours[name].append(found)
for name in SHADOWS:
    print(f"{name:20} hours until found: {np.sort(hours[name]).round()}; false degrees, at most: {false_degrees[name]}")
