"""Quality, composites and station series from small to ten times the usual size, by each way in.

OMP_NUM_THREADS=1 python benchmarks/products.py [quality] [composite] [series]

A row has the command's CPU seconds and peak megabytes, and then the CPU seconds in a running Python program.
"""

import shutil
import sys
import tempfile
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from rainfall.common import DATA, command
from timing.measure import RADAR_QC, ours, process, seconds

import radar_qc
from radar_qc.simulate import SimulatedRadar
from radar_qc.volume import Site
from radar_qc_models.spatial import AutoSeries, Places

OMKOI, TERRAIN = Site("Omkoi", 17.798, 98.432, 1163.0), DATA / "terrain/omkoi.tif"
START = datetime(2024, 5, 1)


def timed(*arguments, repeats=3):
    used = min(process(RADAR_QC, *arguments) for _ in range(repeats))
    return f"{used.cpu:.2f} | {used.megabytes:,.0f}"


def quality(folder):
    """Simulated dual-pol volumes of six sweeps at C band, over Omkoi's real terrain."""
    (settings := folder / "band.toml").write_text("wavelength_cm = 5.3")
    for rays, gates in (360, 100), (360, 1000), (720, 5000):
        radar = SimulatedRadar(site=OMKOI, rays=rays, gates=gates, spacing_m=250_000 / gates, dual_pol=True)
        (path := folder / "volume.uf").write_bytes(radar.uf())
        tree = radar_qc.read_datatree(path)
        for name, dem in {"without": None, "with": TERRAIN}.items():
            flags = ["--dem", dem] if dem else []
            whole = timed("clean", path, "--config", settings, *flags, "--out", folder / "out")
            running = ours(partial(radar_qc.clean, tree, config=settings, dem=dem))
            yield f"{6 * rays * gates / 1e6:.1f} million bins, {name} terrain | {whole} | {running:.3f}"


def moved(source, target, latitude, longitude, time=None):
    target.parent.mkdir(exist_ok=True)
    shutil.copyfile(source, target)
    with h5py.File(target, "r+") as file:
        file["where"].attrs.update(lat=latitude, lon=longitude)
        for group, prefix in [("what", ""), ("dataset1/what", "start"), ("dataset1/what", "end")] if time else []:
            file[group].attrs[f"{prefix}date"] = np.bytes_(f"{time:%Y%m%d}")
            file[group].attrs[f"{prefix}time"] = np.bytes_(f"{time:%H%M%S}")


def composite(folder):
    """From cleaned files. Larger networks are copies of Sweden's volumes, or of Feldberg's storms, at other places."""
    command("clean", DATA / "network/sweden", "--out", folder / "sweden", "--jobs", 1)
    command("clean", *(DATA / "network/germany").glob("fbg*"), "--out", folder / "feldberg", "--jobs", 1)
    sweden, feldberg = (sorted((folder / name).iterdir()) for name in ("sweden", "feldberg"))
    for radar in range(50):
        moved(sweden[radar % 5], folder / f"50/{radar}.h5", 45 + 2.0 * (radar // 7), 3.2 * (radar % 7))
    for step, radar in np.ndindex(288, 20):
        time = START + timedelta(minutes=5 * step, seconds=10 * radar)
        target = folder / ("early" if step < 24 else "late") / f"{radar}-{step}.h5"
        moved(feldberg[step % len(feldberg)], target, 47 + 1.5 * (radar // 5), 6 + 2.2 * (radar % 5), time)
    for name, inputs in {
        "1 radar, one volume": sweden[:1],
        "5 radars, one volume each": sweden,
        "the same on ten times the cells": [*sweden, "--cell-km", 0.316],
        "50 radars, one volume each": [folder / "50"],
        "20 radars, two hours": [folder / "early"],
        "20 radars, a day": [folder / "early", folder / "late"],
    }.items():
        arguments = "rainfall", *inputs, "--out", folder / "rain.nc"
        if name.startswith("20"):
            yield f"{name} | {timed(*arguments, repeats=1)} | "
        else:
            yield f"{name} | {timed(*arguments)} | {ours(partial(command, *arguments)):.2f}"


def station_series(count, days):
    """Positions, and a rough random field for each day with 5% of its values missing."""
    random = np.random.default_rng(0)
    points = random.uniform(0, 200, (count, 2)).round(3)
    waves = np.cos(points @ random.standard_cauchy((2, 300)) / 60 + random.uniform(0, 2 * np.pi, 300))
    values = waves @ random.normal(size=(300, days)) / 12 + random.normal(0, 0.17, (count, days))
    return points.T, np.where(random.random(values.shape) < 0.05, np.nan, values.round(2))


def series(folder):
    """The command goes from CSV to NetCDF and checks the stations. Python fits and predicts, a year at a time."""
    for count, days, side in (50, 30, 200), (500, 365, 200), (5000, 365, 200), (500, 3650, 200), (500, 365, 632):
        (x, y), values = station_series(count, days)
        dates = np.tile(pd.date_range(START, periods=days), count)
        table = pd.DataFrame({"x": x.repeat(days), "y": y.repeat(days), "date": dates, "z": values.ravel()})
        table.dropna().to_csv(path := folder / "series.csv", index=False)
        flags = "--value", "z", "--x", "x", "--y", "y", "--bounds", 0, 0, 200, 200, "--cell", 200 / side
        whole = timed("interpolate", path, *flags, "--out", folder / "series.nc", repeats=3 if days < 100 else 1)
        cells = Places.of(*np.meshgrid(*[(np.arange(side) + 0.5) * 200 / side] * 2))
        running = seconds(partial(predict_years, Places.of(x, y), values, cells))
        yield f"{count:,} stations, {days:,} days, {side} x {side} cells | {whole} | {running:.2f}"


def predict_years(places, values, cells):
    for year in np.array_split(values, max(values.shape[1] // 365, 1), axis=1):
        fitted = AutoSeries().fit(places, year)
        for start in range(0, len(cells), 20_000):
            fitted.predict(cells[start : start + 20_000], np.arange(year.shape[1]))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quality, composite, series)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            for row in parts[name](Path(scratch)):
                print(f"| {row} |", flush=True)
