"""CPU time beside PyKrige and wradlib, agreement with them, and the cost of `auto` through the command.

OMP_NUM_THREADS=1 python benchmarks/stations/speed.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import wradlib
from cases import read
from pykrige import OrdinaryKriging

from radar_qc_models.spatial import InverseDistance, Kriging, Places, Variogram, cross_validate, k_folds


def timed(work, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), np.asarray(result)


def race(name, ours, peer, peer_repeats=3):
    (our_time, our_result), (peer_time, peer_result) = timed(ours), timed(peer, peer_repeats)
    difference = np.abs(our_result.ravel() - peer_result.ravel()).max()
    print(f"| {name} | {our_time:.3f} s | {peer_time:.2f} s | {peer_time / our_time:.1f} | {difference:.0e} |")


def field(count):
    random = np.random.default_rng(count)
    x, y = random.uniform(0, 500, (2, count))
    return x, y, np.sin(x / 40) * np.cos(y / 55) + random.normal(0, 0.1, count)


def onto_a_grid(model):
    x, y, values = field(2000)
    axis = np.arange(500.0)
    places, cells = Places.of(x, y), Places.of(*np.meshgrid(axis, axis))

    def ours():
        predicted = Kriging(Variogram(model, 1, 100, 0.1), 16).fit(places, values).predict(cells)
        return predicted.estimate, predicted.sd**2

    if model == "idw":
        race(
            "IDW onto the grid; wradlib",
            lambda: InverseDistance().fit(places, values).predict(cells).estimate,
            lambda: wradlib.ipol.Idw(places.points, cells.points, nnearest=16)(values),
        )
    else:
        peer = OrdinaryKriging(x, y, values, model, {"psill": 1, "range": 100, "nugget": 0.1})  # not timed
        name = f"Kriging onto the grid, {model}, with variance; PyKrige's C back end"
        race(name, ours, lambda: peer.execute("grid", axis, axis, backend="C", n_closest_points=16))


def leave_one_out():
    x, y, values = read("sic97/stations")[["x", "y", "rainfall"]].to_numpy(float).T
    ours, folds = Kriging(Variogram("spherical", 15_000, 80_000, 500)), k_folds(len(x), len(x))

    def peer(row):
        others = folds != row
        settings = {"psill": 15_000, "range": 80_000, "nugget": 500}
        return OrdinaryKriging(x[others], y[others], values[others], "spherical", settings).execute(
            "points", x[row], y[row]
        )[0]

    name = "Leave-one-out of 467 stations; PyKrige"
    race(name, lambda: cross_validate(ours, Places.of(x, y), values, folds).estimate, lambda: [*map(peer, folds)], 1)


def auto_as_a_command(count):
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "s.csv"), np.transpose(field(count)), "%.5f", ",", header="x,y,z", comments="")
        options = ["--value", "z", "--x", "x", "--y", "y", "--out", "g.nc"]
        command = [Path(sys.executable).with_name("radar-qc"), "interpolate", "s.csv", *options]
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    seconds, gigabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6
    print(f"auto, {count:,} stations to 200 x 200 cells: {seconds:.1f} s, {gigabytes:.2f} GB")


if __name__ == "__main__":
    for count in 500, 500, 50_000:  # first, while this process is small; the first run may compile
        auto_as_a_command(count)
    print("\n| Task; peer | Ours | Peer | Times faster | Largest difference |\n" + "|---" * 5 + "|")
    for model in "spherical", "exponential", "idw":
        onto_a_grid(model)
    leave_one_out()
