"""xradar's DataTree to and from a Volume."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from radar_qc.cleaned import Cleaned
from radar_qc.formats.cfradial import build
from radar_qc.formats.cfradial import reader as cfradial
from radar_qc.formats.cfradial.added import ATTRIBUTES, added_values, by_table
from radar_qc.formats.cfradial.model import Group, Variable
from radar_qc.formats.checks import refusing
from radar_qc.formats.grids import common_gates, regrid
from radar_qc.formats.quantities import odim_names
from radar_qc.volume import Gates, Mode, Sweep, Volume


def to_datatree(volume: Volume) -> xr.DataTree:
    """Laid out as xradar's readers do it: a group for each sweep, its rays in order of angle, ODIM's names."""
    sweeps = {f"sweep_{number}": _dataset(sweep, number) for number, sweep in enumerate(volume.sweeps)}
    variables = {
        "volume_number": 0,
        "platform_type": "fixed",
        "instrument_type": "radar",
        "time_coverage_start": build.timestamp(volume.start),
        "time_coverage_end": build.timestamp(volume.end),
        "sweep_group_name": ("sweep", list(sweeps)),
        "sweep_fixed_angle": ("sweep", [sweep.fixed_angle for sweep in volume.sweeps]),
    }
    site = {name: _to_xarray(variable) for name, variable in build.site_variables(volume).items()}
    root = xr.Dataset(variables, site, {"Conventions": "Cf/Radial", "version": "2.0"} | build.global_attributes(volume))
    return xr.DataTree(root, {name: xr.DataTree(dataset) for name, dataset in sweeps.items()})


@refusing("the DataTree cannot be used")
def from_datatree(tree: xr.DataTree) -> Volume:
    return replace(cfradial.read(_group(tree)), format="xradar", source=None)


def with_cleaned(tree: xr.DataTree, cleaned: Cleaned) -> xr.DataTree:
    """A copy of the tree from which the cleaned volume came, with ZE, QP and QR. It shares the other arrays."""
    result = tree.copy()
    for table, sweeps in by_table(cfradial.find_tables(_group(tree)), cleaned):
        if any(sweeps):
            arrays = added_values(table, sweeps)
            node = result.children[table.name] if table.name else result
            node.update(
                {name: xr.Variable(table.dimensions, array, ATTRIBUTES[name]) for name, array in arrays.items()}
            )
    return result


def _dataset(sweep: Sweep, number: int) -> xr.Dataset:
    along = "elevation" if sweep.mode is Mode.RHI else "azimuth"
    order = np.argsort(getattr(sweep, along), kind="stable")
    gates = common_gates([field.gates for field in sweep.fields.values()] or [Gates(0, 1, 2)])
    variables: dict[str, Any] = {}
    for name, new in odim_names(sweep).items():
        field = sweep.fields[name]
        values = regrid(field.decode()[order], field.gates, gates, np.nan)
        variables["DBTH" if new == "TH" else new] = (
            (along, "range"),
            values,
            ATTRIBUTES.get(new) or build.field_attributes(new),
        )
    variables |= {
        "sweep_mode": build.MODE_NAMES[sweep.mode],
        "sweep_number": number,
        "sweep_fixed_angle": sweep.fixed_angle,
    }
    variables |= {"prt_mode": "not_set", "follow_mode": "not_set"}
    variables |= {"nyquist_velocity": sweep.nyquist} if sweep.nyquist else {}
    coordinates = {
        name: (along, getattr(sweep, name)[order], build.angle_attributes(name)) for name in ("azimuth", "elevation")
    }
    time = np.rint(sweep.time[order] * 1e6).astype("datetime64[us]").astype("datetime64[ns]")
    return xr.Dataset(
        variables, coordinates | {"time": (along, time), "range": _to_xarray(build.range_variable(gates))}
    )


def _to_xarray(variable: Variable) -> xr.Variable:
    return xr.Variable(variable.dimensions(), variable.load(), variable.attributes())


def _group(node: xr.DataTree) -> Group:
    variables = {str(name): _variable(each) for name, each in node.to_dataset().variables.items()}
    attributes = {name: value for name, value in node.attrs.items() if not (isinstance(value, str) and value == "None")}
    return Group(attributes, variables, {name: _group(child) for name, child in node.children.items()})


def _variable(variable: xr.Variable) -> Variable:
    dimensions = tuple(map(str, variable.dims))
    if variable.dtype.kind == "M":
        seconds = (variable.values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        return Variable.of(dimensions, seconds, {"units": "seconds since 1970-01-01"})
    if variable.ndim != 2 or variable.dtype.kind != "f" or "scale_factor" in variable.attrs:
        return Variable(
            variable.shape, variable.dtype, lambda: dimensions, lambda: variable.attrs, lambda: variable.values
        )
    if dimensions[0] == "range":
        return _variable(variable.T)
    attributes = dict(variable.attrs)
    if "_Undetect" in attributes:
        attributes |= {"_Undetect": -np.inf, "_FillValue": np.nan}
    return Variable(
        variable.shape, variable.dtype, lambda: dimensions, lambda: attributes, cache(lambda: _echo(variable))
    )


def _echo(variable: xr.Variable) -> NDArray:
    """xradar unpacks the code for no echo as if it were a value. Make it -inf, which reads as none."""
    values, encoding = variable.values, variable.encoding
    gain, offset = encoding.get("scale_factor", 1.0), encoding.get("add_offset", 0.0)
    is_packed = np.dtype(encoding.get("dtype", float)).kind == "u" and "scale_factor" in encoding
    if "_Undetect" in variable.attrs:
        codes = [variable.attrs["_Undetect"]]
    else:
        codes = [0] if is_packed and encoding.get("_FillValue") is None else []
    for code in codes:
        values = np.where(np.abs(values - (code * gain + offset)) <= abs(gain) / 100, -np.inf, values)
    return values
