"""A composite by the steps of wradlib's first recipe: clutter, attenuation, Z-R, and weighting by pulse volume.

python benchmarks/rainfall/wradlib_recipe.py OUT.nc FILE...
"""

import sys
import warnings

import numpy as np
import wradlib as wrl
import xarray as xr
from pyproj import CRS

CRS_CODE = "EPSG:3006"


def rain_of(path):
    file = wrl.io.read_opera_hdf5(str(path))
    what, where, site = file["dataset1/data1/what"], file["dataset1/where"], file["where"]
    dbz = what["offset"] + what["gain"] * np.where(
        file["dataset1/data1/data"] == what["nodata"], 0, file["dataset1/data1/data"]
    )
    clutter = wrl.classify.filter_gabella(dbz, tr1=12, n_p=6, tr2=1.1)
    dbz = wrl.ipol.interpolate_polar(dbz, mask=clutter)
    dbz += wrl.atten.correct_attenuation_constrained(
        dbz,
        n_a=100,
        gate_length=where["rscale"] / 1000,
        constraints=[wrl.atten.constraint_dbz, wrl.atten.constraint_pia],
        constraint_args=[[59.0], [20.0]],
    )
    ranges, azimuths = (np.arange(dbz.shape[1]) + 0.5) * where["rscale"], (np.arange(len(dbz)) + 0.5) * 360 / len(dbz)
    place = site["lon"], site["lat"], site["height"]
    bins = wrl.georef.spherical_to_proj(ranges, azimuths, where["elangle"], place, crs=CRS(CRS_CODE))[..., :2]
    volume = np.tile(wrl.qual.pulse_volume(ranges, where["rscale"], 1.0), len(dbz))
    return bins.reshape(-1, 2), ranges[-1], wrl.zr.z_to_r(wrl.trafo.idecibel(dbz)).ravel(), volume


def composite(out, paths):
    radars = [rain_of(path) for path in paths]
    every = np.vstack([bins for bins, *_ in radars])
    x, y = (np.arange(low, high, 1000) for low, high in zip(every.min(axis=0), every.max(axis=0), strict=True))
    cells, rates, weights = wrl.util.gridaspoints(y, x), [], []
    for bins, reach, rate, volume in radars:
        rates.append(wrl.comp.togrid(bins, cells, reach, bins.mean(axis=0), rate, wrl.ipol.Nearest))
        weights.append(1 / (wrl.comp.togrid(bins, cells, reach, bins.mean(axis=0), volume, wrl.ipol.Nearest) + 0.001))
    rate = wrl.comp.compose_weighted(rates, weights).reshape(len(y), len(x))
    xr.DataArray(rate, {"y": y, "x": x}, name="rain_rate").to_netcdf(out)


warnings.simplefilter("ignore")
if __name__ == "__main__":
    composite(sys.argv[1], sys.argv[2:])
