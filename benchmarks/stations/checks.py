"""How well false stations are found. 2% of each real table's stations are corrupted, many times over.

OMP_NUM_THREADS=1 python benchmarks/stations/checks.py [TRIALS]
"""

import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from cases import Case, further_cases, main_cases, read

from radar_qc.stations.checks import check_stations
from radar_qc.stations.coordinates import Coordinates
from radar_qc.stations.covariates import Covariate
from radar_qc.stations.reading import Source, read_observations
from radar_qc.stations.tables import TableOptions
from radar_qc_models.spatial import Auto, Kriging

SHARE = 0.02
GROSS = 10  # times the clean field's leave-one-out RMSE
VALUE_ERRORS = {
    "times 10": lambda value, _: 10 * value,
    "a tenth": lambda value, _: value / 10,
    "sign": lambda value, _: -value,
    "zero": lambda value, _: 0,
    "code": lambda _, random: random.choice([-9999, -999, -99, -9.9, 99.9, 999, 999.9, 9999]),
    "spike": lambda value, random: value * random.uniform(3, 6),
}
PLACE_ERRORS = {"at 0, 0": lambda x, y: (0, 0), "sign of x": lambda x, y: (-x, y), "swapped": lambda x, y: (y, x)}


def corrupted(case, table, random):
    """The table, and the kind of error in each row that has one."""
    table, kinds = table.astype(dict.fromkeys([case.x, case.y, case.value], float)), {}
    usual = [*VALUE_ERRORS, *PLACE_ERRORS] if case.geographic else [*VALUE_ERRORS]  # a local plane has no wrong places
    for row in random.choice(len(table), round(SHARE * len(table)), replace=False):
        kinds[row] = kind = random.choice(usual)
        if kind in VALUE_ERRORS:
            table.loc[row, case.value] = VALUE_ERRORS[kind](table.loc[row, case.value], random)
        else:
            table.loc[row, [case.x, case.y]] = PLACE_ERRORS[kind](*table.loc[row, [case.x, case.y]])
    return table, kinds


def used(case, table, path, check=True):
    """The rows that `interpolate` would use."""
    table.to_csv(path, index=False)
    covariates = [Covariate(case.covariate, case.covariate)] if case.covariate else []
    source = Source(path, case.value, Coordinates.parse(case.x, case.y, None))
    rows = read_observations(source, TableOptions(), covariates)
    return check_stations(rows).sound if check else rows


def squared_error(case, rows, test):
    network = rows.network()
    covariates = test[[case.covariate] if case.covariate else []].to_numpy(float).T
    places = network.places_at(test[case.x], test[case.y], covariates)
    estimate = Auto(rows.quantity.rain).fit(network.places, network.values).predict(places).estimate
    return np.sum((estimate - test[case.value]) ** 2)


def measure(case, trials, path):
    """Each trial holds out a random fifth of the stations, which are never corrupted."""
    places = case.places(bool(case.covariate))
    typical = np.sqrt(np.mean((Kriging().fit(places, case.values).leave_one_out().estimate - case.values) ** 2))
    tally = Counter()
    for trial in range(trials):
        random = np.random.default_rng(2000 + trial)  # the check was designed on lower seeds
        held_out = random.permutation(len(case.table)) % 5 == 0
        clean, test = case.table[~held_out].reset_index(drop=True), case.table[held_out]
        table, kinds = corrupted(case, clean, random)
        rows = used(case, table, path)
        kept = set(rows.lines - 2)
        change = (table[case.value] - clean[case.value]).abs()
        gross = {row for row, kind in kinds.items() if kind in PLACE_ERRORS or change[row] > GROSS * typical}
        sound = set(range(len(table))) - set(kinds)
        tally.update(gross=len(gross), found=len(gross - kept), sound=len(sound), lost=len(sound - kept))
        tally["error"] += squared_error(case, rows, test)
        tally["clean error"] += squared_error(case, used(case, clean, path, check=False), test)
        tally["best error"] += squared_error(case, used(case, clean.drop(list(kinds)), path, check=False), test)
    return tally


def tables():
    for case in main_cases() + further_cases():
        if case.covariate:
            yield replace(case, covariate=None)
        yield case
    yield Case("Japan t01", read("amedas/japan"), "t01", "lon", "lat")
    yield Case("Japan t08", read("amedas/japan"), "t08", "lon", "lat", "elev")


def main(trials=20):
    print(
        "| Field | Gross errors | Found | Sound left out | RMSE over clean | With a perfect check |\n"
        + "|---" * 6
        + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for case in tables():
            tally = measure(case, trials, Path(folder, "stations.csv"))
            name = f"{case.name} with {case.covariate}" if case.covariate else case.name
            shares = f"{tally['found'] / tally['gross']:.0%} | {tally['lost'] / tally['sound']:.2%}"
            ratios = " | ".join(f"{np.sqrt(tally[key] / tally['clean error']):.3f}" for key in ("error", "best error"))
            print(f"| {name} | {tally['gross']} | {shares} | {ratios} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
