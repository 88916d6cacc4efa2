"""Cleaning with Py-ART and wradlib. As a script, one file: python peers.py SOURCE TARGET"""

import sys

import numpy as np
import pyart
from wradlib.classify import filter_gabella


def clutter(sweep: np.ndarray) -> np.ndarray:
    """Gabella's filter, with NaN for no echo."""
    return filter_gabella(np.nan_to_num(sweep, nan=-32), wsize=5, n_p=8, tr1=6, tr2=1.3)


def filter_radar(radar: pyart.core.Radar) -> None:
    name = next(name for name in ("total_power", "reflectivity") if name in radar.fields)
    cleaned = radar.fields[name]["data"].copy()
    for rays in radar.iter_slice():
        cleaned[rays][clutter(cleaned[rays].filled(np.nan))] = np.ma.masked
    radar.add_field_like(name, "corrected_reflectivity", cleaned, replace_existing=True)


def clean_file(source: object, target: object) -> None:
    radar = pyart.io.read_uf(str(source))
    filter_radar(radar)
    pyart.io.write_uf(str(target), radar)


if __name__ == "__main__":
    clean_file(*sys.argv[1:])
