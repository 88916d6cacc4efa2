"""Cleaning with Py-ART and wradlib. As a script, one file: python peers.py SOURCE TARGET"""

import sys

import numpy as np
import pyart
from wradlib.classify import filter_gabella

_REFLECTIVITIES = ("total_power", "reflectivity", "total_power_horizontal", "reflectivity_horizontal", "REF")


def clutter(sweep: np.ndarray) -> np.ndarray:
    """Gabella's filter, with NaN for no echo."""
    return filter_gabella(np.nan_to_num(sweep, nan=-32), wsize=5, n_p=8, tr1=6, tr2=1.3)


def filter_radar(radar: pyart.core.Radar) -> None:
    name = next(name for name in _REFLECTIVITIES if name in radar.fields)
    cleaned = radar.fields[name]["data"].copy()
    for rays in radar.iter_slice():
        cleaned[rays][clutter(cleaned[rays].filled(np.nan))] = np.ma.masked
    radar.add_field_like(name, "corrected_reflectivity", cleaned, replace_existing=True)


def clean_file(source: object, target: object) -> None:
    radar = pyart.io.read_uf(str(source))
    filter_radar(radar)
    pyart.io.write_uf(str(target), radar)


def clean_by_pyart(source: object, target: object, engine: str | None) -> None:
    """Any format to CfRadial, which is all that Py-ART writes besides UF."""
    radar = (pyart.aux_io.read_odim_h5 if engine == "odim" else pyart.io.read)(str(source))
    filter_radar(radar)
    pyart.io.write_cfradial(str(target), radar)


def clean_by_xradar(source: object, target: object, engine: str) -> None:
    """ODIM to ODIM, and the others to CfRadial 2."""
    import xradar

    tree = getattr(xradar.io, f"open_{engine}_datatree")(str(source)).load()
    for sweep in tree.match("sweep_*").children:
        dbz = next(tree[sweep][name] for name in ("TH", "DBZH", "reflectivity", "REF") if name in tree[sweep])
        tree[sweep]["DBZHC"] = dbz.where(~clutter(dbz.values)).drop_encoding()
    if engine == "odim":
        xradar.io.to_odim(tree, target, source="NOD:bench")
    else:
        xradar.io.to_cfradial2(tree, target)


if __name__ == "__main__":
    clean_file(*sys.argv[1:])
