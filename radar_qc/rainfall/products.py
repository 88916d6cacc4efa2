"""Rain rates and totals as files: one CF NetCDF file, or a folder of ODIM images."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from radar_qc._util.files import write_atomically
from radar_qc.geography.grids import LONLAT, MapGrid, transform
from radar_qc.rainfall.scans import ZR, SurfaceScan
from radar_qc.settings import site_key
from radar_qc.stations.grid_files import GridVariable, add_layer, add_variable, netcdf
from radar_qc.volume import Site
from radar_qc_models.spatial.base import Array

_NO_DATA, _UNDETECTED = -9999000.0, -8888000.0
_DEPTH = {"units": "mm", "standard_name": "lwe_thickness_of_precipitation_amount"}


@dataclass(frozen=True, eq=False)
class Total:
    start: float
    end: float
    radar: Array  # mm
    coverage: Array
    merged: dict[str, Array] | None = None  # the estimate and its uncertainty, with the gauges

    @property
    def best(self) -> Array:
        return self.merged["estimate"] if self.merged else self.radar

    def layers(self) -> list[GridVariable]:
        coverage = {"long_name": "share of the period that the radar covered", "units": "1"}
        layers = [
            GridVariable("accumulation", self.radar, {"long_name": "rainfall by radar", **_DEPTH}),
            GridVariable("coverage", self.coverage, coverage),
        ]
        if self.merged:
            spread = {"long_name": "standard deviation of the merged rainfall", "units": "mm"}
            layers.append(GridVariable("merged", self.best, {"long_name": "rainfall by radar and gauges", **_DEPTH}))
            layers.append(GridVariable("merged_sd", self.merged["estimate_sd"], spread))
        return layers


def clock(seconds: float, style: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime(style)


class NetcdfProducts:
    def __init__(self, file: Any, relation: ZR) -> None:
        self._file = file
        file.comment = f"Z = {relation.a:g} R^{relation.b:g}, capped at {relation.most_dbz:g} dBZ"
        file.createDimension("time")
        time = file.createVariable("time", "f8", ("time",))
        time.setncatts({"standard_name": "time", "units": "seconds since 1970-01-01 00:00:00", "calendar": "standard"})
        add_variable(file, "rain_rate", {"standard_name": "rainfall_rate", "units": "mm h-1"}, "time")
        add_variable(
            file, "quality", {"long_name": "share of the cell's bins that could be used", "units": "1"}, "time"
        )

    def add_scan(self, scan: SurfaceScan) -> None:
        step = len(self._file["time"])
        self._file["time"][step] = scan.start
        self._file["rain_rate"][step] = scan.rate
        self._file["quality"][step] = np.nan_to_num(scan.quality)

    def add_total(self, total: Total) -> None:
        self._file.setncatts({"time_coverage_start": clock(total.start), "time_coverage_end": clock(total.end)})
        for layer in total.layers():
            add_layer(self._file, layer)


@dataclass(frozen=True)
class OdimProducts:
    folder: Path
    grid: MapGrid
    relation: ZR
    site: Site

    def add_scan(self, scan: SurfaceScan) -> None:
        self._write(f"RATE_{clock(scan.start, '%Y%m%d%H%M%S')}", scan.start, scan.end, scan.rate, scan.quality)

    def add_total(self, total: Total) -> None:
        name = "_".join(["ACRR", *(clock(time, "%Y%m%d%H%M%S") for time in (total.start, total.end))])
        self._write(name, total.start, total.end, total.best, total.coverage)

    def _write(self, name: str, start: float, end: float, values: Array, quality: Array) -> None:
        import h5py

        quantity = name[:4]
        product = {"product": "RR"} if quantity == "ACRR" else {"product": "SURF"}
        groups: dict[str, dict[str, Any]] = {
            "/": {"Conventions": "ODIM_H5/V2_3"},
            "what": {"object": "IMAGE", "version": "H5rad 2.3", "source": f"CMT:{site_key(self.site)}"}
            | _stamp("", end if quantity == "ACRR" else start),
            "where": self._where(),
            "how": {"software": "radar-qc", "zr_a": self.relation.a, "zr_b": self.relation.b},
            "dataset1/what": product | _stamp("start", start) | _stamp("end", end),
        }
        image = io.BytesIO()
        with h5py.File(image, "w") as file:
            layers = {quantity: np.where(values == 0, _UNDETECTED, values), "QIND": np.nan_to_num(quality)}
            for number, (held, cells) in enumerate(layers.items(), 1):
                data = np.nan_to_num(cells, nan=_NO_DATA).astype(np.float32)
                file.create_dataset(f"dataset1/data{number}/data", data=data, compression=1)
                packing = {"gain": 1.0, "offset": 0.0, "nodata": _NO_DATA, "undetect": _UNDETECTED}
                groups[f"dataset1/data{number}/what"] = {"quantity": held, **packing}
            for group, attributes in groups.items():
                for key, value in attributes.items():
                    file.require_group(group).attrs[key] = np.bytes_(value) if isinstance(value, str) else value
        write_atomically(self.folder / f"{name}.h5", image.getbuffer())

    def _where(self) -> dict[str, Any]:
        west, south, east, north = self.grid.bounds
        x, y = np.array([west, west, east, east]), np.array([south, north, north, south])
        where = {
            "projdef": f"+proj=aeqd +lat_0={self.site.latitude} +lon_0={self.site.longitude} +datum=WGS84 +units=m",
            "xsize": self.grid.shape[1],
            "ysize": self.grid.shape[0],
            "xscale": self.grid.cell_x,
            "yscale": self.grid.cell_y,
        }
        for corner, lon, lat in zip(("LL", "UL", "UR", "LR"), *transform(x, y, self.grid.crs, LONLAT), strict=True):
            where |= {f"{corner}_lon": lon, f"{corner}_lat": lat}
        return where


def _stamp(prefix: str, seconds: float) -> dict[str, str]:
    return {f"{prefix}date": clock(seconds, "%Y%m%d"), f"{prefix}time": clock(seconds, "%H%M%S")}


@contextmanager
def open_products(
    out: Path, odim: bool, grid: MapGrid, relation: ZR, site: Site
) -> Iterator[NetcdfProducts | OdimProducts]:
    if odim:
        yield OdimProducts(out, grid, relation, site)
    else:
        with netcdf(out, grid) as file:
            yield NetcdfProducts(file, relation)
