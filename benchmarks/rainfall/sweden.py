"""CPU time of a composite of five Swedish radars, from their raw files to NetCDF, beside wradlib's recipe.

OMP_NUM_THREADS=1 python benchmarks/rainfall/sweden.py
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import wradlib_recipe
import xarray as xr
from common import DATA, command, cpu_seconds

FILES = sorted((DATA / "network/sweden").iterdir())


def process(*arguments):
    subprocess.run(arguments, check=True, capture_output=True)


with tempfile.TemporaryDirectory() as name:
    out, peer_out = Path(name, "rain.nc"), Path(name, "wradlib.nc")
    arguments = "rainfall", *FILES, "--crs", wradlib_recipe.CRS_CODE, "--out", out
    command("clean", *FILES, "--out", cleaned := Path(name, "cleaned"), "--jobs", 1)
    for how, (ours, theirs) in {
        "in a running program": (lambda: command(*arguments), lambda: wradlib_recipe.composite(peer_out, FILES)),
        "the same, from cleaned files": (
            lambda: command("rainfall", cleaned, *arguments[-4:]),
            lambda: wradlib_recipe.composite(peer_out, FILES),
        ),
        "as a process": (
            lambda: process(Path(sys.executable).with_name("radar-qc"), *arguments),
            lambda: process(sys.executable, wradlib_recipe.__file__, peer_out, *FILES),
        ),
    }.items():
        own, peer = cpu_seconds(ours, 3), cpu_seconds(theirs, 3)
        print(f"{how}: {own:.2f} s, wradlib {peer:.2f} s: {peer / own:.1f} times")
    rate = xr.load_dataset(out).rain_rate[0]
    peer_rate = xr.load_dataset(peer_out).rain_rate.interp_like(rate, "nearest")
    print(f"Correlation of the two maps: {float(xr.corr(np.sqrt(rate), np.sqrt(peer_rate))):.2f}")
