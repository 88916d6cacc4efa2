"""What the check and the step for wet or dry do to true rain. The gauges are cells of real radar maps, drawn at random.

OMP_NUM_THREADS=1 python benchmarks/stations/showers.py
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import xarray as xr
from cases import STATIONS

from radar_qc_models.spatial import Auto, Places
from radar_qc_models.spatial.outliers import find_suspects

NETWORKS = {"storms, two hours": "germany", "widespread rain with cells": "belgium", "scattered showers": "sweden"}
GAUGES, DRAWS = 300, 20


def rain_map(network):
    with tempfile.TemporaryDirectory() as folder:
        program, out = Path(sys.executable).with_name("radar-qc"), Path(folder, "rain.nc")
        files = STATIONS.parent / "radar/network" / network
        subprocess.run([program, "rainfall", files, "--out", out], check=True, capture_output=True)
        rain = xr.load_dataset(out)
    return rain.get("accumulation", rain.rain_rate[0]).to_numpy()


print("| Rain | Tables that lose a gauge | Rain left out | Total, over that with a floor alone |\n" + "|---" * 4 + "|")
for name, network in NETWORKS.items():
    cells, random = rain_map(network), np.random.default_rng(1)
    rows, columns = np.nonzero(np.isfinite(cells))
    places, rain = Places.of(columns, rows), cells[rows, columns].astype(float).round(1)
    lost, totals = [], np.zeros(3)
    for _ in range(DRAWS):
        gauges, targets = (random.choice(len(rain), count, replace=False) for count in (GAUGES, 3000))
        suspects = find_suspects(places[gauges], rain[gauges, None], rain=True)
        lost.append(sum(rain[gauges[each.station]] for each in suspects if each.gross))
        fits = (Auto(wet).fit(places[gauges], rain[gauges]) for wet in (True, False))
        totals += rain[gauges].sum(), *(fit.predict(places[targets]).at_least(0).estimate.sum() for fit in fits)
    figures = f"{np.count_nonzero(lost)} of {DRAWS} | {sum(lost) / totals[0]:.1%} | {totals[1] / totals[2] - 1:+.1%}"
    print(f"| {name} | {figures} |", flush=True)
