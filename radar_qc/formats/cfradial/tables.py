"""Finding the sweeps in a CfRadial file's groups."""

import math

import numpy as np
from numpy.typing import NDArray

from radar_qc.formats import limits
from radar_qc.formats.cfradial import values
from radar_qc.formats.cfradial.layout import SweepGroup, SweepPlace
from radar_qc.formats.cfradial.model import Group
from radar_qc.formats.checks import check_count, check_shape, require
from radar_qc.geometry import Gates


def find_tables(root: Group) -> list[SweepGroup]:
    groups = {"": root} | root.groups
    names = [name for name, group in groups.items() if {"azimuth", "range"} <= set(group.variables)]
    require(names, "neither ODIM_H5 nor CfRadial: it has no sweeps with azimuth and range")
    return [_table(name, groups[name]) for name in sorted(names, key=lambda name: (len(name), name))]


def _table(name: str, group: Group) -> SweepGroup:
    variables = group.variables
    rays, reach = math.prod(variables["azimuth"].shape), variables["range"].shape[-1]
    check_count(rays, limits.MAX_RAYS, "rays")
    check_count(reach, limits.MAX_GATES, "gates")
    spans = _spans(group, rays)
    ranges = np.broadcast_to(values.metres(variables["range"]), (len(spans), reach))
    points = max(each.shape[0] for each in variables.values() if len(each.shape) == 1)
    if "ray_n_gates" in variables and points > max(rays, reach):
        check_count(points, limits.MAX_BINS, "bins")
        return SweepGroup(name, group, (points,), _ragged_places(group, spans, ranges, points))
    check_shape(rays, reach)
    places = [SweepPlace(span, _gates(own)) for span, own in zip(spans, ranges, strict=True)]
    return SweepGroup(name, group, (rays, reach), places)


def _spans(group: Group, rays: int) -> list[slice]:
    if "sweep_start_ray_index" not in group.variables:
        return [slice(0, rays)]
    firsts, lasts = (values.numbers(group.variables[f"sweep_{end}_ray_index"]) for end in ("start", "end"))
    check_count(len(firsts), limits.MAX_SWEEPS, "sweeps")
    lasts[-1] = np.minimum(lasts[-1], rays - 1)  # files that were cut down to fewer rays often keep the old end
    inside = (firsts >= 0) & (firsts <= lasts) & (lasts < rays)
    require(inside.all(), f"a sweep's rays are not among the file's {rays}")
    return [slice(int(first), int(last) + 1) for first, last in zip(firsts, lasts, strict=True)]


def _gates(ranges: NDArray[np.float64]) -> Gates:
    count = int(np.isfinite(ranges).sum())  # a sweep's own row of ranges ends in missing values
    require(count > 1, "a sweep needs at least two gates")
    gates = Gates(float(ranges[0]), float(ranges[count - 1] - ranges[0]) / (count - 1), count)
    misfit = np.abs(gates.range_km * 1000 - ranges[:count]).max()
    require(misfit <= abs(gates.spacing_m) / 4, "the gates are not evenly spaced")
    return gates


def _ragged_places(group: Group, spans: list[slice], ranges: NDArray[np.float64], points: int) -> list[SweepPlace]:
    starts, counts = (group.variables[key].load().astype(np.intp) for key in ("ray_start_index", "ray_n_gates"))
    require(starts.shape == counts.shape == group.variables["azimuth"].shape, "ray_n_gates is not one for each ray")
    inside = (starts >= 0) & (counts >= 0) & (starts + counts <= points) & (counts <= ranges.shape[1])
    require(inside.all(), "ray_start_index and ray_n_gates point outside the fields")
    return [
        SweepPlace(span, _ragged_gates(group, span, own[: counts[span].max()]), (starts[span], counts[span]))
        for span, own in zip(spans, ranges, strict=True)
    ]


def _ragged_gates(group: Group, span: slice, ranges: NDArray[np.float64]) -> Gates:
    """Rays may state a geometry of their own, which holds where it differs between them."""
    if {"ray_start_range", "ray_gate_spacing"} <= set(group.variables):
        first, spacing = (values.metres(group.variables[key]) for key in ("ray_start_range", "ray_gate_spacing"))
        if np.ptp(first) > 0 or np.ptp(spacing) > 0:
            return Gates(values.typical(first[span]), values.typical(spacing[span]), len(ranges))
    return _gates(ranges)
