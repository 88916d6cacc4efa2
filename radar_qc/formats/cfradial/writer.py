"""Cleaned volumes as CfRadial: a copy of the input where that is CfRadial too, and CfRadial 1.4 otherwise."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from radar_qc.cleaned import NO_PROBABILITY, Cleaned, CleanedSweep
from radar_qc.formats.cfradial import netcdf
from radar_qc.formats.cfradial.added import ATTRIBUTES, added_arrays, by_table, kept_originals
from radar_qc.formats.cfradial.build import field_attributes, single_table
from radar_qc.formats.cfradial.layout import CfRadialFile, SweepGroup
from radar_qc.formats.cfradial.model import Group, Variable
from radar_qc.formats.cfradial.reader import NOT_SCANNED
from radar_qc.formats.checks import refusing
from radar_qc.formats.grids import ABSENT, native_attribute
from radar_qc.formats.output import all_names, compact, converted_fields, input_names, replaced_names
from radar_qc.formats.quantities import ORIGINAL
from radar_qc.geometry import Gates
from radar_qc.settings import Settings
from radar_qc.volume import Field, Floats, Volume

_RAYS_BY_GATES = ("time", "range")


def write(cleaned: Cleaned, settings: Settings) -> bytes:
    volume = cleaned.volume
    if isinstance(volume.source, CfRadialFile):
        with refusing("the CfRadial file cannot be copied"):
            return _amend(volume.source, cleaned, replaced_names(settings.replace, volume, converted=False))
    cleaned = _in_time_order(cleaned)
    table = _converted(cleaned.volume)
    return _amend(CfRadialFile(table.group, [table]), cleaned, replaced_names(settings.replace, volume, converted=True))


def _in_time_order(cleaned: Cleaned) -> Cleaned:
    """xradar sorts a file's rays by time before it cuts them into sweeps, so no sweep may end after the next begins."""
    pairs = zip(cleaned.volume.sweeps, cleaned.sweeps, strict=True)
    ordered = sorted(pairs, key=lambda pair: (pair[0].time.min(), pair[0].time.max()))
    ends = [sweep.time.min() for sweep, _ in ordered[1:]] + [np.inf]
    sweeps = [replace(sweep, time=np.minimum(sweep.time, end)) for (sweep, _), end in zip(ordered, ends, strict=True)]
    return Cleaned(replace(cleaned.volume, sweeps=sweeps), [result for _, result in ordered])


def _amend(source: CfRadialFile, cleaned: Cleaned, replaced: list[str]) -> bytes:
    groups = {table.name: _amended(table, results, replaced) for table, results in by_table(source.tables, cleaned)}
    root = groups.pop("", source.root)
    return netcdf.to_bytes(replace(root, groups=root.groups | groups))


def _amended(table: SweepGroup, results: list[CleanedSweep | None], replaced: list[str]) -> Group:
    variables = {new: table.group.variables[name] for name, new in input_names(table.group.variables).items()}
    for name, kept in kept_originals(table).items():
        variables[name] = variables.pop(kept)
    if any(results):
        arrays, dimensions = added_arrays(table, results), table.dimensions
        native = _native([each.gates if each else ABSENT for each in results], table)
        cleaned = _packed(dimensions, np.round(arrays["ZE"], 2), ATTRIBUTES["ZE"] | native)
        for name in replaced:
            if name in variables:
                variables[name + ORIGINAL], variables[name] = variables[name], cleaned
        unjudged = {"_FillValue": np.uint8(NO_PROBABILITY), "scale_factor": 0.01, "add_offset": 0.0}
        variables["ZE"] = cleaned
        variables["QP"] = Variable.of(dimensions, arrays["QP"], ATTRIBUTES["QP"] | native | unjudged)
        variables["QR"] = Variable.of(dimensions, arrays["QR"], ATTRIBUTES["QR"] | native)
    return replace(table.group, variables=variables)


def _converted(volume: Volume) -> SweepGroup:
    table = single_table(volume)
    named = [converted_fields(sweep) for sweep in volume.sweeps]
    for name in all_names(named, math.prod(table.shape)):
        table.group.variables.update(_field_variables(table, name, [fields.get(name) for fields in named]))
    return table


def _field_variables(table: SweepGroup, name: str, fields: list[Field | None]) -> dict[str, Variable]:
    """A field and, for a reflectivity with unscanned bins, their flags: CfRadial 1 has one kind of missing value."""
    values = table.gather([(each.decode(), each.gates) if each else None for each in fields], np.nan, np.float32)
    attributes = field_attributes(name) | _native([each.gates if each else ABSENT for each in fields], table)
    if name in ("TH", "DBZH"):
        masks = [(each.unscanned(), each.gates) if each and each.unscanned else None for each in fields]
        if any(mask and mask[0].any() for mask in masks):
            meaning = {"flag_values": np.array([0, 1], np.uint8), "flag_meanings": "scanned not_scanned"}
            flags = Variable.of(_RAYS_BY_GATES, table.gather(masks, 0, np.uint8), meaning)
            attributes["ancillary_variables"] = name + NOT_SCANNED
            return {name: _packed(_RAYS_BY_GATES, values, attributes), name + NOT_SCANNED: flags}
    return {name: _packed(_RAYS_BY_GATES, values, attributes)}


def _packed(dimensions: tuple[str, ...], values: Floats, attributes: dict[str, Any]) -> Variable:
    codes, packing = compact(values)
    scale = {"scale_factor": packing.gain, "add_offset": packing.offset} if packing.gain != 1 else {}
    coding = {"_FillValue": codes.dtype.type(packing.no_echo), "coordinates": "elevation azimuth range"} | scale
    return Variable.of(dimensions, codes, attributes | coding)


def _native(own: list[Gates], table: SweepGroup) -> dict[str, Any]:
    return {} if own == [place.gates for place in table.places] else native_attribute(own, ABSENT)
