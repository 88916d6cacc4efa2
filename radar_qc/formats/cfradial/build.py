"""A Volume's coordinates and attributes in CfRadial's terms, for a file, a Radar or a DataTree."""

from datetime import datetime
from typing import Any

import numpy as np

from radar_qc.formats.cfradial.layout import Place, SweepGroup
from radar_qc.formats.cfradial.model import Group, Variable
from radar_qc.formats.cfradial.reader import MODES, NOMINAL_TIME
from radar_qc.formats.checks import check_shape
from radar_qc.formats.grids import common_gates
from radar_qc.formats.quantities import quantity_of
from radar_qc.geometry import Gates
from radar_qc.volume import Sweep, Volume

MODE_NAMES = {mode: name for name, mode in MODES.items()}
FILL = np.float32(-9999)
_TEXT_LENGTH = 32


def timestamp(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


def global_attributes(volume: Volume) -> dict[str, Any]:
    blank = dict.fromkeys(("title", "institution", "references", "history", "comment"), "")
    stated = {NOMINAL_TIME: timestamp(volume.nominal)} if volume.nominal else {}
    return blank | stated | {"instrument_name": volume.site.name, "source": volume.format}


def field_attributes(name: str) -> dict[str, Any]:
    quantity = quantity_of(name)
    described = (
        {"long_name": quantity.pyart, "standard_name": quantity.standard_name, "units": quantity.units}
        if quantity
        else {}
    )
    return {key: value for key, value in described.items() if value}


def site_variables(volume: Volume) -> dict[str, Variable]:
    site = volume.site
    position = {"latitude": (site.latitude, "degrees_north"), "longitude": (site.longitude, "degrees_east")}
    position["altitude"] = (site.altitude_m, "meters")
    return {
        name: Variable.of((), float(value), {"standard_name": name, "units": units})
        for name, (value, units) in position.items()
    }


def range_variable(gates: Gates) -> Variable:
    attributes = {
        "standard_name": "projection_range_coordinate",
        "long_name": "range_to_center_of_measurement_volume",
        "units": "meters",
        "axis": "radial_range_coordinate",
        "spacing_is_constant": "true",
        "meters_to_center_of_first_gate": float(gates.first_m),
        "meters_between_gates": float(gates.spacing_m),
    }
    return Variable.of(("range",), (gates.range_km * 1000).astype(np.float32), attributes)


def angle_attributes(name: str) -> dict[str, Any]:
    return {"standard_name": f"ray_{name}_angle", "units": "degrees", "axis": f"radial_{name}_coordinate"}


def single_table(volume: Volume) -> SweepGroup:
    """CfRadial 1's root with no fields yet: every ray in one table, on one range axis."""
    sweeps = volume.sweeps
    gates = common_gates(field.gates for sweep in sweeps for field in sweep.fields.values())
    counts = np.array([len(sweep.azimuth) for sweep in sweeps], np.int32)
    ends = np.cumsum(counts, dtype=np.int32)
    check_shape(int(ends[-1]), gates.count)
    variables = _ray_variables(volume) | {"range": range_variable(gates)} | site_variables(volume)
    variables |= {
        "volume_number": Variable.of((), np.int32(0)),
        "time_coverage_start": _characters((), timestamp(volume.start)),
        "time_coverage_end": _characters((), timestamp(volume.end)),
        "sweep_number": Variable.of(("sweep",), np.arange(len(sweeps), dtype=np.int32)),
        "sweep_mode": _characters(("sweep",), [MODE_NAMES[sweep.mode] for sweep in sweeps]),
        "fixed_angle": Variable.of(
            ("sweep",), np.array([sweep.fixed_angle for sweep in sweeps], np.float32), {"units": "degrees"}
        ),
        "sweep_start_ray_index": Variable.of(("sweep",), ends - counts),
        "sweep_end_ray_index": Variable.of(("sweep",), ends - 1),
    }
    attributes = {"Conventions": "CF/Radial instrument_parameters", "version": "1.4"} | global_attributes(volume)
    places = [Place(slice(int(end - count), int(end)), gates) for end, count in zip(ends, counts, strict=True)]
    return SweepGroup("", Group(attributes, variables), (int(ends[-1]), gates.count), places)


def _ray_variables(volume: Volume) -> dict[str, Variable]:
    origin = volume.start.replace(microsecond=0)
    time = np.concatenate([sweep.time for sweep in volume.sweeps]) - origin.timestamp()
    units = {"standard_name": "time", "units": f"seconds since {timestamp(origin)}", "calendar": "gregorian"}
    variables = {"time": Variable.of(("time",), time, units)}
    for name in ("azimuth", "elevation"):
        angles = np.concatenate([getattr(sweep, name) for sweep in volume.sweeps])
        variables[name] = Variable.of(("time",), angles, angle_attributes(name))
    if any(sweep.nyquist for sweep in volume.sweeps):
        attributes = {"units": "meters per second", "meta_group": "instrument_parameters", "_FillValue": FILL}
        variables["nyquist_velocity"] = Variable.of(
            ("time",), np.concatenate([*map(_nyquist, volume.sweeps)]), attributes
        )
    return variables


def _nyquist(sweep: Sweep) -> np.ndarray:
    return np.full(len(sweep.azimuth), sweep.nyquist or FILL, np.float32)


def _characters(dimensions: tuple[str, ...], texts: str | list[str]) -> Variable:
    return Variable.of((*dimensions, "string_length"), np.array(texts, f"S{_TEXT_LENGTH}")[..., None].view("S1"))
