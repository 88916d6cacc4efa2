"""CfRadial 1 and 2 as a Volume."""

from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from radar_qc.formats import checks, limits, metadata
from radar_qc.formats.cfradial import values
from radar_qc.formats.cfradial.added import kept_originals
from radar_qc.formats.cfradial.layout import CfRadialFile, SweepGroup
from radar_qc.formats.cfradial.model import Group, Variable, text
from radar_qc.formats.cfradial.tables import find_tables
from radar_qc.formats.cfradial.values import typical
from radar_qc.formats.grids import NATIVE_GATES, narrowed
from radar_qc.formats.quantities import NOT_SCANNED, find_moments
from radar_qc.formats.rays import mode_at
from radar_qc.volume import Field, Instrument, Mask, Mode, Site, Sweep, Volume

# Global attributes of our own.
NOMINAL_TIME = "nominal_time"
ODIM_SOURCE = "odim_source"  # the radar's identifiers
MALFUNCTIONS = "malfunction_angles"  # the fixed angles of the sweeps in which the radar reported a fault
FORMER_NAME = "original_standard_name"  # of a variable whose standard name has gone to a cleaned one
RAY_PARAMETERS = ("nyquist_velocity", "prt", "pulse_width")
MODES = {"azimuth_surveillance": Mode.PPI, "rhi": Mode.RHI, "vertical_pointing": Mode.VERTICAL, "pointing": Mode.OTHER}
_OTHER_SPELLINGS = {"ppi": Mode.PPI, "sec": Mode.PPI, "azimuth_sur": Mode.PPI, "elevation_sur": Mode.RHI}


def read(root: Group) -> Volume:
    tables = find_tables(root)
    checks.check_count(sum(len(table.places) for table in tables), limits.MAX_SWEEPS, "sweeps")
    malfunctions = np.ravel(root.attributes.get(MALFUNCTIONS, []))
    sweeps = [sweep for table in tables for sweep in _sweeps(table, malfunctions)]
    stated = text(root.attributes.get(NOMINAL_TIME))
    nominal = datetime.fromisoformat(stated).astimezone(UTC) if stated.endswith("Z") else None
    site, instrument = _site(root, tables[0].group), _instrument(root, tables[0].group)
    source, is_shifted = CfRadialFile(root, tables), metadata.SHIFTED in root.attributes
    volume = Volume(site, sweeps, "cfradial", source, nominal, instrument=instrument, is_shifted=is_shifted)
    return checks.checked(volume)


def _site(root: Group, first_sweep: Group) -> Site:
    place = text(root.attributes.get("site_name"))
    name = text(root.attributes.get("instrument_name")) or place
    identifiers = metadata.parse_source(text(root.attributes.get(ODIM_SOURCE))) or ({"PLC": place} if place else {})
    variables = first_sweep.variables | root.variables
    north, east, up = (typical(values.numbers(variables[key])) for key in ("latitude", "longitude", "altitude"))
    if np.isnan([north, east]).any():
        north = east = 0.0
    if abs(north) > 90 and text(root.attributes.get("scan_name")).startswith("VCP"):  # xradar leaves a TDWR's unscaled
        north, east = north / 1000, east / 1000
    return Site(name, north, east, up, identifiers=identifiers)


def _instrument(root: Group, first_sweep: Group) -> Instrument:
    variables = root.groups.get("radar_parameters", root).variables | first_sweep.variables | root.variables
    frequency, width = (float(_optional(variables.get(key), 1)[0]) for key in ("frequency", "radar_beam_width_h"))
    return Instrument(metadata.wavelength_cm(frequency), width)


def _sweeps(table: SweepGroup, malfunctions: NDArray) -> Iterator[Sweep]:
    variables, count = table.group.variables, len(table.places)
    azimuth, elevation = (values.numbers(variables[key]) for key in ("azimuth", "elevation"))
    time = values.seconds(variables["time"])
    nyquist, prt, pulse = (_optional(variables.get(key), len(azimuth)) for key in RAY_PARAMETERS)
    angles = _optional(variables.get("fixed_angle") or variables.get("sweep_fixed_angle"), count)
    modes = variables["sweep_mode"].load().reshape(count, -1) if "sweep_mode" in variables else [""] * count
    standard_names = {name: _standard_name(variables[name]) for name in table.fields}
    for index, place in enumerate(table.places):
        rays, mode, angle = place.rays, _mode(text(modes[index])), float(angles[index])
        if np.isnan(angle):
            angle = typical((azimuth if mode is Mode.RHI else elevation)[rays])
        fields = _fields(table, index)
        yield Sweep(
            mode_at(angle) if mode is Mode.PPI else mode,
            angle,
            azimuth[rays],
            _filled(elevation[rays]),
            _filled(time[rays]),
            fields,
            find_moments(fields, standard_names),
            nyquist=typical(nyquist[rays]),
            prt_s=typical(prt[rays]),
            pulse_width_us=1e6 * typical(pulse[rays]),
            malfunction=bool(np.isclose(malfunctions, angle, atol=0.01).any()),
        )


def _standard_name(variable: Variable) -> str:
    return text(variable.attributes().get("standard_name", variable.attributes().get(FORMER_NAME)))


def _optional(variable: Variable | None, count: int) -> NDArray[np.float64]:
    is_given = variable and variable.dtype.kind in "iuf" and 0 not in variable.shape
    return np.resize(values.numbers(variable) if variable and is_given else np.nan, count)


def _filled(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """xradar leaves gaps for the rays that a sweep lacks."""
    return np.where(np.isnan(numbers), typical(numbers), numbers)


def _mode(name: str) -> Mode:
    name = name.lower() or "ppi"
    return next((mode for spelling, mode in (MODES | _OTHER_SPELLINGS).items() if spelling in name), Mode.OTHER)


def _fields(table: SweepGroup, index: int) -> dict[str, Field]:
    """A field that an earlier cleaning replaced is read from the original that it kept."""
    kept = kept_originals(table)
    names = [name for name in table.fields if name not in kept.values() and not name.endswith(NOT_SCANNED)]
    found = {name: _field(table, index, kept.get(name, name), name + NOT_SCANNED) for name in names}
    return {name: field for name, field in found.items() if field}


def _field(table: SweepGroup, index: int, name: str, flags: str) -> Field | None:
    variables, place = table.group.variables, table.places[index]
    variable, guarded = variables[name], checks.refusing(f"damaged variable {name}")

    def unscanned() -> Mask:
        if flags in variables:
            return place.blank(place.take(variables[flags].load()) != 0, True)
        return place.blank(values.packing(variable).find_unscanned(place.take(values.codes(variable))), True)

    def decode() -> NDArray[np.float32]:
        return place.blank(values.packing(variable).unpack(place.take(values.codes(variable))), np.nan)

    native = np.ravel(variable.attributes().get(NATIVE_GATES, []))
    own = native.reshape(-1, 3)[index] if native.size == 3 * len(table.places) else None
    return narrowed(Field(place.gates, guarded(decode), guarded(unscanned)), own)
