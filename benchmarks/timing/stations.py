"""Interpolation beside PyKrige and wradlib, whose results it must match. Variograms are fixed."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import wradlib
from pykrige import OrdinaryKriging
from stations.cases import read

from radar_qc_models.spatial import InverseDistance, Kriging, Places, Variogram, cross_validate, k_folds
from timing.inputs import station_field
from timing.measure import RADAR_QC, Job, Rows, floor, ours, process, row, seconds


def stations(folder: Path) -> Rows:
    x, y, values = station_field(2000)
    axis = np.arange(500.0)
    places, cells = Places.of(x, y), Places.of(*np.meshgrid(axis, axis))
    least = floor(None, cells.points.nbytes)

    def krige() -> tuple[np.ndarray, np.ndarray]:
        predicted = Kriging(Variogram("spherical", 1, 100, 0.1), 16).fit(places, values).predict(cells)
        return predicted.estimate, predicted.sd**2

    peer = OrdinaryKriging(x, y, values, "spherical", {"psill": 1, "range": 100, "nugget": 0.1})  # not timed
    yield _race(
        "kriging with variance",
        krige,
        "PyKrige's C",
        lambda: peer.execute("grid", axis, axis, backend="C", n_closest_points=16),
        least,
    )
    yield _race(
        "inverse distance",
        lambda: InverseDistance().fit(places, values).predict(cells).estimate,
        "wradlib",
        lambda: wradlib.ipol.Idw(places.points, cells.points, nnearest=16)(values),
        least,
    )
    yield _leave_one_out()
    yield _year_of_days(folder)


def _year_of_days(folder: Path) -> list[str]:
    """Ours is the whole command, from CSV to NetCDF. PyKrige only fits and kriges, and a sample of the days at that."""
    random, days, sample = np.random.default_rng(0), 365, 8
    x, y = random.uniform(0, 200, (2, 500))
    covariance = np.exp(-np.hypot(x[:, None] - x, y[:, None] - y) / 60) + 0.03 * np.eye(len(x))
    values = np.linalg.cholesky(covariance) @ random.normal(size=(len(x), days))
    dates = pd.date_range("2023-01-01", periods=days)
    table = pd.DataFrame(
        {"x": x.repeat(days), "y": y.repeat(days), "date": np.tile(dates, len(x)), "z": values.ravel()}
    )
    table = table.sample(frac=0.95, random_state=0)
    table.to_csv(folder / "year.csv", index=False, float_format="%.2f")
    flags = ["--value", "z", "--x", "x", "--y", "y", "--bounds", 0, 0, 200, 200, "--cell", 1]
    own = process(RADAR_QC, "interpolate", folder / "year.csv", *flags, "--out", folder / "year.nc").cpu
    axis = np.arange(200) + 0.5

    def peer(backend: str) -> None:
        for _, day in table[table.date.isin(dates[:sample])].groupby("date"):
            OrdinaryKriging(day.x, day.y, day.z, "exponential").execute("grid", axis, axis, backend=backend)

    peers = {f"PyKrige, {name}": seconds(partial(peer, name)) * days / sample for name in ("vectorized", "C")}
    return row("a year of daily fields", own, peers, floor(None, 4 * days * 200 * 200 * 4, folder / "floor"))


def _leave_one_out() -> list[str]:
    x, y, values = read("sic97/stations")[["x", "y", "rainfall"]].to_numpy(float).T
    kriging, folds = Kriging(Variogram("spherical", 15_000, 80_000, 500)), k_folds(len(x), len(x))

    def peer(fold: int) -> np.ndarray:
        rest, settings = folds != fold, {"psill": 15_000, "range": 80_000, "nugget": 500}
        fitted = OrdinaryKriging(x[rest], y[rest], values[rest], "spherical", settings)
        return fitted.execute("points", x[fold], y[fold])[0]

    matrix = np.eye(len(x)) + 1
    return _race(
        f"leave-one-out, {len(x)} stations",
        lambda: cross_validate(kriging, Places.of(x, y), values, folds).estimate,
        "PyKrige",
        lambda: [*map(peer, folds)],
        seconds(lambda: np.linalg.cholesky(matrix)),
    )


def _race(job: str, own: Job, name: str, peer: Job, least: float) -> list[str]:
    results = []
    theirs = seconds(lambda: results.append(peer()))
    np.testing.assert_allclose(np.ravel(own()), np.ravel(results[0]), rtol=0, atol=1e-9)
    return row(job, ours(own), {name: theirs}, least)
