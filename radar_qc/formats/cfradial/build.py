"""A Volume's coordinates and attributes in CfRadial's terms, for a file, a Radar or a DataTree."""

from collections.abc import Container
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radar_qc.formats import metadata
from radar_qc.formats.cfradial.added import added_attributes
from radar_qc.formats.cfradial.layout import SweepGroup, SweepPlace
from radar_qc.formats.cfradial.model import Group, Variable
from radar_qc.formats.cfradial.reader import MALFUNCTIONS, MODES, NOMINAL_TIME, ODIM_SOURCE
from radar_qc.formats.checks import check_shape
from radar_qc.formats.grids import ABSENT, common_gates, native_attribute
from radar_qc.formats.quantities import is_reserved, quantity_of
from radar_qc.geometry import Gates
from radar_qc.volume import Field, Sweep, Volume

MODE_NAMES = {mode: name for name, mode in MODES.items()}
FILL = np.float32(-9999)
FLAG_ATTRIBUTES = {"flag_values": np.array([0, 1], np.int8), "flag_meanings": "scanned not_scanned"}
SWEEP_ATTRIBUTES = ("nyquist", "prt_s", "pulse_width_us")
_TEXT_LENGTH = 32
_INSTRUMENT_PARAMETER = {"meta_group": "instrument_parameters"}
_RAY_PARAMETERS = {  # for each attribute of a sweep: its variable, the factor to that one's unit, and the unit
    "nyquist": ("nyquist_velocity", 1, "meters per second"),
    "prt_s": ("prt", 1, "seconds"),
    "pulse_width_us": ("pulse_width", 1e-6, "seconds"),
}


def timestamp(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


def global_attributes(volume: Volume) -> dict[str, Any]:
    attributes: dict[str, Any] = dict.fromkeys(("title", "institution", "references", "history", "comment"), "")
    attributes |= {NOMINAL_TIME: timestamp(volume.nominal)} if volume.nominal else {}
    attributes |= {metadata.SHIFTED: "true"} if volume.is_shifted else {}
    faulty = [sweep.fixed_angle for sweep in volume.sweeps if sweep.malfunction]
    attributes |= {MALFUNCTIONS: np.array(faulty)} if faulty else {}
    attributes |= {"instrument_name": volume.site.name, "source": volume.format}
    return attributes | identifier_attributes(volume, metadata.NAMES)


def identifier_attributes(volume: Volume, names: Container[str]) -> dict[str, str]:
    identifiers = volume.site.identifiers
    if not identifiers or "identifiers" not in names:
        return {}
    return {ODIM_SOURCE: volume.site.odim_source} | ({"site_name": identifiers["PLC"]} if "PLC" in identifiers else {})


def field_attributes(name: str) -> dict[str, Any]:
    if is_reserved(name):
        return added_attributes(name)
    quantity = quantity_of(name)
    described = (
        {"long_name": quantity.pyart, "standard_name": quantity.standard_name, "units": quantity.units}
        if quantity
        else {}
    )
    return {key: value for key, value in described.items() if value}


def site_variables(volume: Volume, names: Container[str] = metadata.NAMES) -> dict[str, Variable]:
    """The variables for those of the site's coordinates that are named."""
    site = volume.site
    position = {
        "latitude": ("latitude", site.latitude, "degrees_north"),
        "longitude": ("longitude", site.longitude, "degrees_east"),
        "altitude_m": ("altitude", site.altitude_m if site.has_altitude else np.nan, "meters"),
    }
    return {
        key: Variable.of((), float(value), {"standard_name": key, "units": units})
        for name, (key, value, units) in position.items()
        if name in names
    }


def instrument_variables(volume: Volume, names: Container[str] = metadata.NAMES) -> dict[str, Variable]:
    variables, instrument = {}, volume.instrument
    if instrument.wavelength_cm and "wavelength_cm" in names:
        hertz = np.array([100 * metadata.SPEED_OF_LIGHT / instrument.wavelength_cm], np.float32)
        variables["frequency"] = Variable.of(("frequency",), hertz, {"units": "s-1"} | _INSTRUMENT_PARAMETER)
    if instrument.beam_width and "beam_width" in names:
        attributes = {"units": "degrees", "meta_group": "radar_parameters"}
        width = Variable.of((), np.float32(instrument.beam_width), attributes)
        variables |= {"radar_beam_width_h": width, "radar_beam_width_v": width}
    return variables


def ray_parameters(table: SweepGroup, sweeps: list[Sweep], names: Container[str]) -> dict[str, Variable]:
    """The variables, with a value for each ray of the table, for those of the sweeps' attributes that are named."""
    variables, azimuth = {}, table.group.variables["azimuth"]
    for name, (key, factor, units) in _RAY_PARAMETERS.items():
        if name in names and any(getattr(sweep, name) for sweep in sweeps):
            values = np.full(azimuth.shape, FILL)
            for place, sweep in zip(table.places, sweeps, strict=True):
                values[place.rays] = factor * (getattr(sweep, name) or 0) or FILL
            attributes = {"units": units, "_FillValue": FILL} | _INSTRUMENT_PARAMETER
            variables[key] = Variable.of(azimuth.dimensions(), values, attributes)
    return variables


def unscanned_flags(table: SweepGroup, fields: list[Field | None]) -> NDArray[np.int8] | None:
    """1 where a field was not scanned, within its own gates; None if it has no such bin."""
    masks = [(each.unscanned(), each.gates) if each and each.unscanned else None for each in fields]
    return table.gather(masks, 0, np.int8) if any(mask and mask[0].any() for mask in masks) else None


def native_gates(table: SweepGroup, own: list[Gates]) -> dict[str, Any]:
    return {} if own == [place.gates for place in table.places] else native_attribute(own, ABSENT)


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
    variables |= instrument_variables(volume)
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
    places = [SweepPlace(slice(int(end - count), int(end)), gates) for end, count in zip(ends, counts, strict=True)]
    table = SweepGroup("", Group(attributes, variables), (int(ends[-1]), gates.count), places)
    variables |= ray_parameters(table, sweeps, SWEEP_ATTRIBUTES)
    return table


def _ray_variables(volume: Volume) -> dict[str, Variable]:
    origin = volume.start.replace(microsecond=0)
    time = np.concatenate([sweep.time for sweep in volume.sweeps]) - origin.timestamp()
    units = {"standard_name": "time", "units": f"seconds since {timestamp(origin)}", "calendar": "gregorian"}
    variables = {"time": Variable.of(("time",), time, units)}
    for name in ("azimuth", "elevation"):
        angles = np.concatenate([getattr(sweep, name) for sweep in volume.sweeps])
        variables[name] = Variable.of(("time",), angles, angle_attributes(name))
    return variables


def _characters(dimensions: tuple[str, ...], texts: str | list[str]) -> Variable:
    return Variable.of((*dimensions, "string_length"), np.array(texts, f"S{_TEXT_LENGTH}")[..., None].view("S1"))
