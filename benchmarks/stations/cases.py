"""The real station fields that the benchmarks score, each with its split."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from radar_qc_models.spatial import Estimator, Globe, Places, Prediction

STATIONS = Path(os.environ.get("RADAR_QC_TEST_DATA", Path(__file__).parents[3] / "shared")) / "stations"


@dataclass(frozen=True)
class Case:
    name: str
    table: pd.DataFrame  # with `held_out` where the data set has an official split
    value: str
    x: str = "x"
    y: str = "y"
    covariate: str | None = None

    @property
    def values(self) -> np.ndarray:
        return self.table[self.value].to_numpy(float)

    @property
    def geographic(self) -> bool:
        return self.x.startswith("lon")

    def places(self, with_covariate: bool = False) -> Places:
        columns = [self.table[name] for name in [self.x, self.y] + [self.covariate] * with_covariate]
        return Globe(*columns[:2]).places(*columns) if self.geographic else Places.of(*columns)

    def tests(self) -> Iterator[np.ndarray]:
        """The rows held out: the official ones, or 10 folds by row number."""
        if "held_out" in self.table:
            yield self.table.held_out.to_numpy()
        else:
            yield from (np.arange(len(self.table)) % 10 == fold for fold in range(10))

    @property
    def truth(self) -> np.ndarray:
        return np.concatenate([self.values[test] for test in self.tests()])

    def predicted(self, estimator: Estimator, with_covariate: bool = False) -> Prediction:
        places = self.places(with_covariate)
        return Prediction.join([estimator.fit(places[~t], self.values[~t]).predict(places[t]) for t in self.tests()])


def read(name: str) -> pd.DataFrame:
    return pd.read_csv(STATIONS / f"{name}.csv")


def official(name: str) -> pd.DataFrame:
    return pd.concat([read(f"{name}/train").assign(held_out=False), read(f"{name}/test").assign(held_out=True)])


def kanto() -> pd.DataFrame:
    return read("amedas/kanto").query("elev < 3000")  # without the summit of Mt Fuji


def meuse() -> pd.DataFrame:
    return read("meuse/meuse").eval("ln_zinc = log(zinc)\nln_copper = log(copper)\nroot_dist = sqrt(dist)")


def colorado(value: str) -> Case:
    table = read("colorado/stations").dropna(subset=value)
    return Case(f"Colorado {value.removesuffix('_mam')}", table, value, "lon", "lat", "elev")


def main_cases() -> list[Case]:
    america = read("na_rainfall/stations").eval("mm = precip / 10")
    return [
        Case("SIC97", read("sic97/stations").eval("held_out = train == 0"), "rainfall", covariate="dem_elev"),
        Case("SIC2004 dayx", official("sic2004"), "dayx"),
        Case("Jura Ni", official("jura"), "Ni", "Xloc", "Yloc"),
        Case("Meuse ln Zn", meuse(), "ln_zinc", covariate="root_dist"),
        colorado("tmax_mam"),
        Case("Kanto t_ann", kanto(), "t_ann", "lon", "lat", "elev"),
        Case("N. America precip", america, "mm", "longitude", "latitude", "elevation"),
        Case("RADOLAN hour", read("radolan_hour/gauges").dropna(), "gauge_mm", covariate="radar_mm"),
    ]


def further_cases() -> list[Case]:
    """Fields that played no part in the design of `auto`."""
    return [
        Case("SIC2004 joker", official("sic2004"), "joker"),
        Case("Jura Co", official("jura"), "Co", "Xloc", "Yloc"),
        Case("Jura Cd", official("jura"), "Cd", "Xloc", "Yloc"),
        Case("Meuse ln Cu", meuse(), "ln_copper", covariate="root_dist"),
        colorado("tmin_mam"),
        colorado("ppt_mam"),
        Case("Kanto t01", kanto(), "t01", "lon", "lat", "elev"),
    ]
