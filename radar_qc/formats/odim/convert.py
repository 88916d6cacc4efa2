"""A volume of another format as ODIM_H5 2.3.

Py-ART reads a file only if all its sweeps have one gate spacing and list the same quantities in the same order.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radar_qc.cleaned import Cleaned, CleanedSweep
from radar_qc.formats.grids import ABSENT, common_gates, covering, native_attribute
from radar_qc.formats.hdf5.draft import NodeDraft
from radar_qc.formats.odim import groups
from radar_qc.formats.odim.tree import TASKS
from radar_qc.formats.output import HUNDREDTHS, all_names, compact, converted_fields, unknown_rain
from radar_qc.formats.quantities import ORIGINAL
from radar_qc.geometry import Gates
from radar_qc.volume import Field, Mode, Sweep, Volume

_MOST_RAYS = 8000  # whose angles fit an attribute in HDF5's oldest and most widely read layout


def convert(cleaned: Cleaned, replaced: list[str]) -> bytes:
    volume = cleaned.volume
    file = NodeDraft.new_file(ordered=max(len(sweep.azimuth) for sweep in volume.sweeps) > _MOST_RAYS)
    _describe(file, volume)
    named = [converted_fields(sweep) for sweep in volume.sweeps]
    targets = list(dict.fromkeys(["DBZH", *replaced]))
    axis = common_gates(field.gates for fields in named for field in fields.values())
    reaches = [covering(axis, [field.gates for field in fields.values()] or [axis]) for fields in named]
    sweeps = list(zip(volume.sweeps, reaches, named, cleaned.sweeps, strict=True))
    quantities = all_names(named, sum(len(sweep.azimuth) * gates.count for sweep, gates, _, _ in sweeps))
    for number, (sweep, gates, fields, result) in enumerate(sweeps, 1):
        rays = np.arange(len(sweep.azimuth)) if sweep.mode is Mode.RHI else np.argsort(sweep.azimuth, kind="stable")
        dataset = _Dataset(file.group(f"dataset{number}"), sweep, rays, gates)
        dataset.describe()
        dataset.add_cleaned(targets, result)
        for index, name in enumerate(quantities, len(targets) + 1):
            dataset.add_field(index, name + ORIGINAL * (name in targets), fields.get(name))
    return file.to_bytes()


def _describe(file: NodeDraft, volume: Volume) -> None:
    site = volume.site
    number = re.fullmatch(r"WMO (\d+)", site.name)
    source = f"WMO:{number[1]}" if number else f"PLC:{re.sub('[,;:]', ' ', site.name)}"
    kind = "ELEV" if all(sweep.mode is Mode.RHI for sweep in volume.sweeps) else "PVOL"
    file.set({"Conventions": "ODIM_H5/V2_3"})
    what = {"object": kind, "version": "H5rad 2.3", "source": source}
    file.group("what", what | _instant("", volume.time.timestamp()))
    file.group("where", {"lat": float(site.latitude), "lon": float(site.longitude), "height": float(site.altitude_m)})
    file.group("how", {"software": "radar-qc"})


def _instant(prefix: str, seconds: float) -> dict[str, str]:
    time = datetime.fromtimestamp(seconds, UTC)
    return {f"{prefix}date": f"{time:%Y%m%d}", f"{prefix}time": f"{time:%H%M%S}"}


@dataclass(frozen=True)
class _Dataset:
    group: NodeDraft
    sweep: Sweep
    rays: NDArray[np.intp]  # the order to store them in: clockwise from north
    gates: Gates

    def describe(self) -> None:
        sweep, gates = self.sweep, self.gates
        azimuth, elevation, time = sweep.azimuth[self.rays], sweep.elevation[self.rays], sweep.time[self.rays]
        is_rhi = sweep.mode is Mode.RHI
        period = _instant("start", time.min()) | _instant("end", ceil(time.max()))
        self.group.group("what", {"product": "RHI" if is_rhi else "SCAN"} | period)
        where = {"elangle": float(sweep.fixed_angle), "nrays": len(time), "a1gate": time.argmin(), "nbins": gates.count}
        where |= {"rstart": (gates.first_m - gates.spacing_m / 2) / 1000, "rscale": float(gates.spacing_m)}
        where |= {"az_angle": float(sweep.fixed_angle), "angles": elevation} if is_rhi else {}
        self.group.group("where", where)
        half_turn, half_dwell = (0.0 if is_rhi else _step(azimuth) / 2), _step(np.sort(time)) / 2
        how: dict[str, Any] = {"startazA": (azimuth - half_turn) % 360, "stopazA": (azimuth + half_turn) % 360}
        how |= {"startazT": time - half_dwell, "stopazT": time + half_dwell, "elangles": elevation}
        how |= {"NI": float(sweep.nyquist)} if sweep.nyquist else {}
        self.group.group("how", how | ({"radar_qc_mode": "other"} if sweep.mode is Mode.OTHER else {}))

    def add_field(self, number: int, quantity: str, field: Field | None, how: dict[str, Any] | None = None) -> None:
        if field:
            codes, packing = compact(field.decode())
            if field.unscanned:
                codes[field.unscanned()] = packing.unscanned
        else:
            codes, packing = np.empty((len(self.rays), 0), np.int16), HUNDREDTHS
        gates = field.gates if field else ABSENT
        placed = gates.resample(codes[self.rays], self.gates, packing.unscanned or 0)
        how = native_attribute([gates], self.gates) | (how or {})
        groups.add_group(self.group, f"data{number}", placed, groups.what(quantity, packing), how)

    def add_cleaned(self, quantities: list[str], result: CleanedSweep | None) -> None:
        field = None
        if result:
            values = np.round(result.reflectivity, 2)
            field = Field(result.gates, lambda: values, lambda: unknown_rain(self.sweep, result))
            groups.add_quality(self.group, 1, result, self.gates, self.rays)
        for number, quantity in enumerate(quantities, 1):
            self.add_field(number, quantity, field, {"task": TASKS["ZE"]})


def _step(ascending: NDArray[np.float64]) -> float:
    return min(float(np.median(np.diff(ascending))), 10) if len(ascending) > 1 else 0.0
