"""CfRadial 1 and 2 as a Volume."""

from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from radar_qc.formats import checks, limits
from radar_qc.formats.cfradial import values
from radar_qc.formats.cfradial.layout import CfRadialFile, Place, Table
from radar_qc.formats.cfradial.model import Group, text
from radar_qc.formats.checks import require
from radar_qc.formats.grids import NATIVE_GATES, narrowed
from radar_qc.formats.quantities import ORIGINAL, find_moments
from radar_qc.formats.rays import mode_at
from radar_qc.volume import Field, Gates, Mask, Mode, Site, Sweep, Volume

NOT_SCANNED = "_NOT_SCANNED"  # ends the name of a variable that flags a field's unscanned bins
NOMINAL_TIME = "nominal_time"  # a global attribute
MODES = {"azimuth_surveillance": Mode.PPI, "rhi": Mode.RHI, "vertical_pointing": Mode.VERTICAL, "pointing": Mode.OTHER}
_OTHER_SPELLINGS = {"ppi": Mode.PPI, "sec": Mode.PPI, "azimuth_sur": Mode.PPI, "elevation_sur": Mode.RHI}


def read(root: Group) -> Volume:
    tables = find_tables(root)
    checks.check_count(sum(len(table.places) for table in tables), limits.MAX_SWEEPS, "sweeps")
    sweeps = [sweep for table in tables for sweep in _sweeps(table)]
    stated = text(root.attributes.get(NOMINAL_TIME))
    nominal = datetime.fromisoformat(stated).astimezone(UTC) if stated.endswith("Z") else None
    return checks.checked(Volume(_site(root, tables[0].group), sweeps, "cfradial", CfRadialFile(root, tables), nominal))


def find_tables(root: Group) -> list[Table]:
    groups = {
        name: group
        for name, group in ({"": root} | root.groups).items()
        if {"azimuth", "range"} <= set(group.variables)
    }
    require(groups, "neither ODIM_H5 nor CfRadial: it has no sweeps with azimuth and range")
    return [_table(name, groups[name]) for name in sorted(groups, key=lambda name: (len(name), name))]


def _site(root: Group, first_sweep: Group) -> Site:
    name = text(root.attributes.get("instrument_name")) or text(root.attributes.get("site_name"))
    variables = first_sweep.variables | root.variables
    latitude, longitude, altitude = (
        _typical(values.numbers(variables[key])) for key in ("latitude", "longitude", "altitude")
    )
    return Site(name, latitude, longitude, 0.0 if np.isnan(altitude) else altitude)


def _typical(numbers: NDArray[np.float64]) -> float:
    known = numbers[np.isfinite(numbers)]
    return float(np.median(known)) if known.size else np.nan


def _table(name: str, group: Group) -> Table:
    variables = group.variables
    rays, reach = int(np.prod(variables["azimuth"].shape)), variables["range"].shape[-1]
    checks.check_count(rays, limits.MAX_RAYS, "rays")
    checks.check_count(reach, limits.MAX_GATES, "gates")
    spans = _spans(group, rays)
    ranges = np.broadcast_to(values.metres(variables["range"]), (len(spans), reach))
    if "ray_n_gates" not in variables or not any(
        len(each.shape) == 1 and each.shape[0] > max(rays, reach) for each in variables.values()
    ):
        checks.check_shape(rays, reach)
        return Table(
            name, group, (rays, reach), [Place(span, _gates(own)) for span, own in zip(spans, ranges, strict=True)]
        )
    points = max(each.shape[0] for each in variables.values() if len(each.shape) == 1)
    checks.check_count(points, limits.MAX_BINS, "bins")
    starts, counts = (variables[key].load().astype(np.intp) for key in ("ray_start_index", "ray_n_gates"))
    inside = (
        starts.shape == counts.shape == (rays,) and ((starts >= 0) & (counts >= 0) & (starts + counts <= points)).all()
    )
    require(inside and counts.max() <= reach, "ray_start_index and ray_n_gates point outside the fields")
    places = [
        Place(span, _ragged_gates(group, span, own[: counts[span].max()]), (starts[span], counts[span]))
        for span, own in zip(spans, ranges, strict=True)
    ]
    return Table(name, group, (points,), places)


def _spans(group: Group, rays: int) -> list[slice]:
    if "sweep_start_ray_index" not in group.variables:
        return [slice(0, rays)]
    firsts, lasts = (values.numbers(group.variables[f"sweep_{end}_ray_index"]) for end in ("start", "end"))
    checks.check_count(len(firsts), limits.MAX_SWEEPS, "sweeps")
    require(
        ((firsts >= 0) & (firsts <= lasts) & (lasts < rays)).all(), f"a sweep's rays are not among the file's {rays}"
    )
    return [slice(int(first), int(last) + 1) for first, last in zip(firsts, lasts, strict=True)]


def _gates(ranges: NDArray[np.float64]) -> Gates:
    count = int(np.isfinite(ranges).sum())  # a sweep's own row of ranges ends in missing values
    require(count > 1, "a sweep needs at least two gates")
    gates = Gates(float(ranges[0]), float(ranges[count - 1] - ranges[0]) / (count - 1), count)
    require(
        np.abs(gates.range_km * 1000 - ranges[:count]).max() <= abs(gates.spacing_m) / 4,
        "the gates are not evenly spaced",
    )
    return gates


def _ragged_gates(group: Group, span: slice, ranges: NDArray[np.float64]) -> Gates:
    """Rays may state a geometry of their own, which holds where it differs between them."""
    if {"ray_start_range", "ray_gate_spacing"} <= set(group.variables):
        first, spacing = (values.metres(group.variables[key]) for key in ("ray_start_range", "ray_gate_spacing"))
        if np.ptp(first) > 0 or np.ptp(spacing) > 0:
            return Gates(_typical(first[span]), _typical(spacing[span]), len(ranges))
    return _gates(ranges)


def _sweeps(table: Table) -> list[Sweep]:
    variables, count = table.group.variables, len(table.places)
    azimuth, elevation = (values.numbers(variables[key]) for key in ("azimuth", "elevation"))
    time = values.seconds(variables["time"])
    stated = variables.get("fixed_angle") or variables.get("sweep_fixed_angle")
    angles = values.numbers(stated) if stated else np.full(count, np.nan)
    modes = variables["sweep_mode"].load().reshape(count, -1) if "sweep_mode" in variables else [""] * count
    nyquist = variables.get("nyquist_velocity")
    speeds = (
        np.resize(values.numbers(nyquist), len(azimuth))
        if nyquist and nyquist.dtype.kind in "iuf"
        else azimuth * np.nan
    )
    standard_names = {name: text(variables[name].attributes().get("standard_name")) for name in table.fields}
    sweeps = []
    for index, place in enumerate(table.places):
        rays, mode = place.rays, _mode(text(modes[index]))
        angle = (
            _typical((azimuth if mode is Mode.RHI else elevation)[rays])
            if np.isnan(angles[index])
            else float(angles[index])
        )
        fields = _fields(table, index)
        sweeps.append(
            Sweep(
                mode_at(angle) if mode is Mode.PPI else mode,
                angle,
                azimuth[rays],
                _filled(elevation[rays]),
                _filled(time[rays]),
                fields,
                find_moments(fields, standard_names),
                _typical(speeds[rays]),
            )
        )
    return sweeps


def _filled(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """xradar leaves gaps for the rays that a sweep lacks."""
    return np.where(np.isnan(numbers), _typical(numbers), numbers)


def _mode(name: str) -> Mode:
    name = name.lower() or "ppi"
    return next((mode for spelling, mode in (MODES | _OTHER_SPELLINGS).items() if spelling in name), Mode.OTHER)


def _fields(table: Table, index: int) -> dict[str, Field]:
    """A field that an earlier cleaning replaced is read from the original that it kept."""
    names = table.fields
    stored = {name: name + ORIGINAL if name + ORIGINAL in names else name for name in names}
    found = {
        name: _field(table, index, stored[name], name + NOT_SCANNED)
        for name in names
        if not name.endswith((ORIGINAL, NOT_SCANNED))
    }
    return {name: field for name, field in found.items() if field}


def _field(table: Table, index: int, name: str, flags: str) -> Field | None:
    variables, place = table.group.variables, table.places[index]
    variable, guarded = variables[name], checks.refusing(f"damaged variable {name}")

    def unscanned() -> Mask:
        if flags in variables:
            return place.blank(place.take(variables[flags].load()) != 0, True)
        return place.blank(values.packing(variable).find_unscanned(place.take(values.codes(variable))), True)

    def decode() -> NDArray[np.float32]:
        return place.blank(values.packing(variable).unpack(place.take(values.codes(variable))), np.nan)

    native = variable.attributes().get(NATIVE_GATES)
    own = (
        native.reshape(-1, 3)[index]
        if isinstance(native, np.ndarray) and native.size == 3 * len(table.places)
        else None
    )
    return narrowed(Field(place.gates, guarded(decode), guarded(unscanned)), own)
