"""Attenuation and advection on two hours of storms seen by Feldberg and Tuerkheim, beside wradlib and pysteps.

OMP_NUM_THREADS=1 python benchmarks/rainfall/germany.py
"""

import tempfile
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import xarray as xr
from common import DATA, command, cpu_seconds, rainfall, rms
from scipy.ndimage import map_coordinates

from radar_qc import formats

RADARS = "fbg", "tur"
PLAIN = "--no-attenuation", "--no-advection"


def corrected_by_wradlib(source, target):
    """The constrained correction with the settings that wradlib's manual gives (Jacobi and Heistermann 2016)."""
    from wradlib import atten

    target.mkdir()
    for path in source.iterdir():
        cleaned = formats.read_cleaned(path.read_bytes())
        (sweep,) = cleaned.sweeps
        loss = atten.correct_attenuation_constrained(
            np.nan_to_num(sweep.reflectivity.astype(float), nan=-32.5),
            n_a=100,
            constraints=[atten.constraint_dbz, atten.constraint_pia],
            constraint_args=[[59.0], [20.0]],
        )
        sweep = replace(sweep, reflectivity=(sweep.reflectivity + loss).astype(np.float32), quality=None)
        (target / path.name).write_bytes(formats.write(replace(cleaned, sweeps=[sweep])))


def overlap(folder, source, *flags):
    totals = [
        rainfall(folder, *source.glob(f"{radar}*"), "--crs", "EPSG:25832", *flags).accumulation for radar in RADARS
    ]
    one, other = (total.to_numpy() for total in xr.align(*totals))
    both = np.isfinite(one + other)
    one, other = one[both], other[both]
    wet = (one > 0.5) & (other > 0.5)
    error, decibels = rms(one - other), rms(10 * np.log10(one[wet] / other[wet]))
    return (
        f"{error:9.2f} {error / np.mean((one + other) / 2):10.3f} {decibels:9.2f} {np.mean(np.abs(one - other)):8.2f}"
    )


def advected_by_pysteps(rates, minutes):
    """Lucas-Kanade motion, and interpolation to every minute, as in pysteps' example of advection correction."""
    from pysteps import motion

    place, total = np.indices(rates.shape[1:]), 0
    for one, other in pairwise(np.nan_to_num(rates)):
        with np.errstate(divide="ignore"):
            shift = motion.get_method("LK")(np.log([one, other]), fd_kwargs={"buffer_mask": 10})[::-1]
        for share in (np.arange(minutes) + 0.5) / minutes:
            total += (1 - share) * map_coordinates(one, place - share * shift, order=1) / 60
            total += share * map_coordinates(other, place + (1 - share) * shift, order=1) / 60
    return total


def thinned(folder, files, *flags):
    """The error of totals from every third scan. All are held to the plain sum of all scans, which favours none."""
    truth = rainfall(folder, *files, *flags, "--no-advection").accumulation.to_numpy()
    plain = rainfall(folder, *files[::3], *flags, "--no-advection")
    ours = rainfall(folder, *files[::3], *flags).accumulation.to_numpy()
    peer = advected_by_pysteps(plain.rain_rate.to_numpy(), 15)
    moved_truth = rainfall(folder, *files, *flags).accumulation.to_numpy()
    errors = [total - truth for total in (plain.accumulation.to_numpy(), ours, peer)] + [ours - moved_truth]
    return " ".join(f"{rms(error):9.3f}" for error in errors)


def main(folder):
    cleaned, peer = folder / "cleaned", folder / "wradlib"
    command("clean", DATA / "network/germany", "--out", cleaned, "--jobs", 1)
    corrected_by_wradlib(cleaned, peer)
    print(f"{'Disagreement in the overlap':32} RMSE (mm)  over mean  RMS (dB) MAE (mm)")
    for name, arguments in {
        "no correction": (cleaned, *PLAIN),
        "advection alone": (cleaned, PLAIN[0]),
        "attenuation alone": (cleaned, PLAIN[1]),
        "radar-qc": (cleaned,),
        "wradlib's attenuation": (peer, *PLAIN),
        "the same, with our advection": (peer, PLAIN[0]),
    }.items():
        print(f"{name:32}", overlap(folder, *arguments))

    print(f"\n{'Every third scan, RMSE (mm)':32} not moved  radar-qc   pysteps  radar-qc against its own total")
    for radar in RADARS:
        files = sorted(cleaned.glob(f"{radar}*"))
        print(f"{radar + ', --no-attenuation':32}", thinned(folder, files, PLAIN[0]))
        print(f"{radar:32}", thinned(folder, files))
    rates = rainfall(folder, *files[::3]).rain_rate.to_numpy()
    ours, theirs = (
        cpu_seconds(lambda: rainfall(folder, *files[::3]), 3),
        cpu_seconds(lambda: advected_by_pysteps(rates, 15), 1),
    )
    print(f"CPU: {ours:.2f} s for all of radar-qc rainfall; {theirs:.2f} s for pysteps' advection alone")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
