"""Py-ART's Radar to and from a Volume."""

import copy
import math
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from radar_qc.cleaned import Cleaned
from radar_qc.formats import libraries
from radar_qc.formats.cfradial import reader as cfradial
from radar_qc.formats.cfradial.added import ATTRIBUTES, added_values
from radar_qc.formats.cfradial.build import FILL, MODE_NAMES, field_attributes, single_table
from radar_qc.formats.cfradial.layout import SweepGroup
from radar_qc.formats.cfradial.model import Group, Variable
from radar_qc.formats.cfradial.tables import find_tables
from radar_qc.formats.checks import refusing
from radar_qc.formats.output import all_names
from radar_qc.formats.quantities import pyart_names
from radar_qc.volume import Floats, Mask, Mode, Volume

if TYPE_CHECKING:
    from pyart.core import Radar

_COORDINATES = (
    *("time", "range", "azimuth", "elevation", "latitude", "longitude", "altitude"),
    *("sweep_number", "sweep_mode", "fixed_angle", "sweep_start_ray_index", "sweep_end_ray_index"),
)
_PARAMETERS = (*cfradial.RAY_PARAMETERS, "frequency", "radar_beam_width_h", "radar_beam_width_v")
_SCAN_TYPES = {Mode.PPI: "ppi", Mode.RHI: "rhi", Mode.VERTICAL: "vpt", Mode.OTHER: "other"}


def to_radar(volume: Volume) -> "Radar":
    """Fields take Py-ART's names. A Radar has one range axis, so coarser gates are repeated onto the finest."""
    table = single_table(volume)
    parts = {
        name: {**each.attributes(), "data": np.atleast_1d(each.load())} for name, each in table.group.variables.items()
    }
    parts["sweep_mode"]["data"] = np.array([MODE_NAMES[sweep.mode] for sweep in volume.sweeps], "S")
    return libraries.pyart("core").Radar(
        _range=parts["range"],
        fields=_fields(volume, table),
        metadata=dict(table.group.attributes),
        scan_type=_SCAN_TYPES[volume.sweeps[0].mode],
        instrument_parameters={name: parts[name] for name in _PARAMETERS if name in parts},
        **{name: parts[name] for name in _COORDINATES if name != "range"},
    )


@refusing("the Radar cannot be used")
def from_radar(radar: "Radar") -> Volume:
    return replace(cfradial.read(_group(radar)), format="pyart", source=None)


def with_cleaned(radar: "Radar", cleaned: Cleaned) -> "Radar":
    """A copy of the Radar from which the cleaned volume came, with ZE, QP and QR."""
    arrays = added_values(find_tables(_group(radar))[0], cleaned.sweeps)
    result = copy.deepcopy(radar)
    result.fields.update({name: _field(name, arrays[name], np.isnan(arrays[name])) for name in ("ZE", "QP")})
    result.fields["QR"] = ATTRIBUTES["QR"] | {"data": arrays["QR"]}
    return result


def _fields(volume: Volume, table: SweepGroup) -> dict[str, Any]:
    named = [{new: sweep.fields[name] for name, new in pyart_names(sweep).items()} for sweep in volume.sweeps]
    names = all_names(named, math.prod(table.shape))
    block = np.empty((len(names), *table.shape), np.float32)  # one large array gets huge pages, which fill faster
    masks = np.empty(block.shape, bool)
    for name, values, mask in zip(names, block, masks, strict=True):
        sweeps = ((each[name].decode(), each[name].gates) if name in each else None for each in named)
        np.isnan(table.gather_into(values, sweeps, np.nan), out=mask)
    return {name: _field(name, values, mask) for name, values, mask in zip(names, block, masks, strict=True)}


def _field(name: str, values: Floats, mask: Mask) -> dict[str, Any]:
    attributes, data = ATTRIBUTES.get(name) or field_attributes(name), np.ma.MaskedArray(values, mask, fill_value=FILL)
    return attributes | {"coordinates": "elevation azimuth range", "_FillValue": FILL, "data": data}


def _group(radar: "Radar") -> Group:
    parts = {name: getattr(radar, name) for name in _COORDINATES} | (radar.instrument_parameters or {})
    wanted = {name: parts[name] for name in (*_COORDINATES, *_PARAMETERS) if name in parts}
    return Group(radar.metadata or {}, {name: _variable(part) for name, part in (wanted | dict(radar.fields)).items()})


def _variable(part: dict[str, Any]) -> Variable:
    """Py-ART has unpacked the values already, though it keeps the attributes that say how."""
    data = np.asanyarray(part["data"])
    kept = ("units", "standard_name") if "scale_factor" in part else ("units", "standard_name", "_FillValue")
    attributes = {key: part[key] for key in kept if key in part}
    dtype = np.result_type(data.dtype, np.float32) if data.dtype.kind in "iuf" else data.dtype
    fill = np.nan if dtype.kind == "f" else ""
    return Variable(
        data.shape, dtype, tuple, lambda: attributes, cache(lambda: np.ma.filled(data.astype(dtype, copy=False), fill))
    )
