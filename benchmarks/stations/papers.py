"""Each source paper's comparison, on the nearest real data. No method sees the stations that score it.

OMP_NUM_THREADS=1 python benchmarks/stations/papers.py
"""

import numpy as np
from cases import STATIONS, kanto, main_cases

from radar_qc.geography.grids import LONLAT
from radar_qc.geography.rasters import read_raster
from radar_qc.stations.methods import comparison, score_line
from radar_qc.stations.tables import TableOptions
from radar_qc.stations.terrain import terrain_factors
from radar_qc.stations.wet_delay import FORMULAS, learned_models, read_examples
from radar_qc_models import spatial


def amedas():
    table = kanto()
    lon, lat = table.lon.to_numpy(), table.lat.to_numpy()
    factors = terrain_factors(read_raster(STATIONS / "amedas/kanto_dem.asc", LONLAT))
    columns = [raster.at(lon, lat, LONLAT) for name, raster in factors.items() if name != "elevation"]
    places = spatial.Globe(lon, lat).places(lon, lat, table.elev, *columns)
    methods = {"regression": spatial.Regression(), "bpn": spatial.BackPropagation(), "auto": spatial.Auto()}
    print("AMeDAS Kanto: annual mean temperature from position and terrain, leave-one-out")
    print(*comparison(methods, places, table.t_ann.to_numpy(), np.arange(len(table))), sep="\n")


def networks_and_kriging():
    methods = {
        "IDW": spatial.InverseDistance(),
        "Kriging": spatial.Kriging("spherical"),
        "BPN": spatial.BackPropagation(),
        "AASN": spatial.AASN(),
        "SARNN": spatial.SARNN(),
    }
    print("\nRMSE from position alone\n| Field |", " | ".join(methods), "|\n" + "|---" * 6 + "|")
    for case in main_cases()[:6]:
        errors = [spatial.score(case.truth, case.predicted(method)).rmse for method in methods.values()]
        print(f"| {case.name} |", " | ".join(f"{error:.4g}" for error in errors), "|", flush=True)


def wet_delay():
    air, delays, folds = read_examples(STATIONS / "soundings/zwd_derived.csv", TableOptions())
    print(f"\nWet delay of {len(delays)} soundings, mm, ten folds by station")
    print(*comparison(learned_models(), air.places, delays, folds), sep="\n")
    for name, formula in FORMULAS.items():
        print(score_line(name, delays, spatial.Prediction.of(formula(air))))


if __name__ == "__main__":
    amedas()
    networks_and_kriging()
    wet_delay()
