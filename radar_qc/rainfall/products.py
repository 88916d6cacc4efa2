"""Rain rates and totals as files: one CF NetCDF file, one GeoTIFF, or a folder of ODIM images."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from radar_qc._util.files import write_atomically
from radar_qc.geography.grids import LONLAT, Array, MapGrid, transform
from radar_qc.rainfall.rates import RainMethod
from radar_qc.rainfall.scans import SurfaceScan
from radar_qc.stations.grid_files import GridVariable, add_layer, add_time_axis, add_variable, netcdf, write_grid
from radar_qc.volume import Site

_RATE = {"long_name": "rain rate", "standard_name": "rainfall_rate", "units": "mm h-1"}
_QUALITY = {"long_name": "quality index", "units": "1"}
_NO_DATA, _UNDETECTED = -9999000.0, -8888000.0
_DEPTH = {"units": "mm", "standard_name": "lwe_thickness_of_precipitation_amount"}


@dataclass(frozen=True, eq=False)
class Total:
    start: float
    end: float
    radar: Array  # mm
    coverage: Array
    quality: Array  # the mean over the period, with 0 for time that was not covered
    merged: dict[str, Array] | None = None  # the estimate and its uncertainty, with the gauges

    @property
    def best(self) -> Array:
        return self.merged["estimate"] if self.merged else self.radar

    def layers(self) -> list[GridVariable]:
        coverage = {"long_name": "share of the period that the radar covered", "units": "1"}
        layers = [
            GridVariable("accumulation", self.radar, {"long_name": "rainfall by radar", **_DEPTH}),
            GridVariable("coverage", self.coverage, coverage),
            GridVariable("mean_quality", self.quality, _QUALITY | {"long_name": "mean quality index"}),
        ]
        if self.merged:
            spread = {"long_name": "standard deviation of the merged rainfall", "units": "mm"}
            layers.append(GridVariable("merged", self.best, {"long_name": "rainfall by radar and gauges", **_DEPTH}))
            layers.append(GridVariable("merged_sd", self.merged["estimate_sd"], spread))
        return layers


def clock(seconds: float, style: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime(style)


def scan_layers(scan: SurfaceScan) -> list[GridVariable]:
    return [
        GridVariable("rain_rate", scan.rate.astype(float), _RATE),
        GridVariable("quality", scan.quality.astype(float), _QUALITY),
    ]


class NetcdfProducts:
    def __init__(self, file: Any, method: RainMethod, sites: Sequence[Site]) -> None:
        self._file = file
        file.setncatts({"comment": method.describe(), "radars": "; ".join(site.odim_source for site in sites)})
        add_time_axis(file, np.empty(0, "datetime64[s]"))
        add_variable(file, "rain_rate", _RATE, "time")
        add_variable(file, "quality", _QUALITY, "time")

    def add_scan(self, scan: SurfaceScan) -> None:
        step = len(self._file["time"])
        self._file["time"][step] = scan.start
        self._file["rain_rate"][step] = scan.rate
        self._file["quality"][step] = scan.quality

    def add_total(self, total: Total) -> None:
        self._file.setncatts({"time_coverage_start": clock(total.start), "time_coverage_end": clock(total.end)})
        for layer in total.layers():
            add_layer(self._file, layer)


@dataclass
class GeotiffProducts:
    """Holds the total's layers or, where there is no total, the last scan's."""

    latest: Total | SurfaceScan | None = None

    def add_scan(self, scan: SurfaceScan) -> None:
        self.latest = scan

    def add_total(self, total: Total) -> None:
        self.latest = total

    def write(self, path: Path, grid: MapGrid, method: RainMethod) -> None:
        if rain := self.latest:
            layers = rain.layers() if isinstance(rain, Total) else scan_layers(rain)
            write_grid(path, grid, layers, f"{clock(rain.start)} to {clock(rain.end)}; {method.describe()}")


@dataclass(frozen=True)
class OdimProducts:
    folder: Path
    grid: MapGrid
    method: RainMethod
    sites: Sequence[Site]

    def add_scan(self, scan: SurfaceScan) -> None:
        self._write(f"RATE_{clock(scan.start, '%Y%m%d%H%M%S')}", scan.start, scan.end, scan.rate, scan.quality)

    def add_total(self, total: Total) -> None:
        name = "_".join(["ACRR", *(clock(time, "%Y%m%d%H%M%S") for time in (total.start, total.end))])
        self._write(name, total.start, total.end, total.best, total.quality)

    def _write(self, name: str, start: float, end: float, values: np.ndarray, quality: np.ndarray) -> None:
        import h5py

        quantity, is_composite, relation = name[:4], len(self.sites) > 1, self.method.relation
        product = {"product": "RR" if quantity == "ACRR" else "COMP" if is_composite else "SURF"}
        source = "CMT:radar-qc composite" if is_composite else self.sites[0].odim_source
        how = {"software": "radar-qc", "zr_a": relation.a, "zr_b": relation.b, "comment": self.method.describe()}
        if is_composite:
            how["nodes"] = ", ".join(f"'{site.identifiers.get('NOD', site.name)}'" for site in self.sites)
        groups: dict[str, dict[str, Any]] = {
            "/": {"Conventions": "ODIM_H5/V2_3"},
            "what": {"object": "COMP" if is_composite else "IMAGE", "version": "H5rad 2.3", "source": source}
            | _stamp("", end if quantity == "ACRR" else start),
            "where": self._where(),
            "how": how,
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
                    file.require_group(group).attrs[key] = (
                        np.bytes_(value.encode()) if isinstance(value, str) else value
                    )
        write_atomically(self.folder / f"{name}.h5", image.getbuffer())

    def _where(self) -> dict[str, Any]:
        west, south, east, north = self.grid.bounds
        x, y = np.array([west, west, east, east]), np.array([south, north, north, south])
        assert self.grid.crs
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # that WKT says more; ODIM asks for this
            projection = self.grid.crs.to_proj4().removesuffix(" +type=crs")
        where = {
            "projdef": projection,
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
    out: Path, odim: bool, grid: MapGrid, method: RainMethod, sites: Sequence[Site]
) -> Iterator[NetcdfProducts | GeotiffProducts | OdimProducts]:
    if odim:
        yield OdimProducts(out, grid, method, sites)
    elif out.suffix.lower() == ".nc":
        with netcdf(out, grid) as file:
            yield NetcdfProducts(file, method, sites)
    else:
        yield (products := GeotiffProducts())
        products.write(out, grid, method)
