"""The cleaned fields as variables of a table."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radar_qc.cleaned import NO_PROBABILITY, Cleaned, CleanedSweep, Reason
from radar_qc.formats.cfradial.layout import SweepGroup
from radar_qc.formats.cfradial.model import text
from radar_qc.formats.output import PERCENT
from radar_qc.formats.quantities import ORIGINAL

ATTRIBUTES: dict[str, dict[str, Any]] = {
    "ZE": {
        "long_name": "reflectivity of precipitation alone",
        "standard_name": "corrected_equivalent_reflectivity_factor",
        "units": "dBZ",
        "ancillary_variables": "QP QR",
    },
    "QP": {
        "long_name": "probability of precipitation",
        "units": "1",
        "is_quality_field": "true",
        "qualified_variables": "ZE",
    },
    "QR": {
        "long_name": "why the bin was kept (1 to 9) or removed (10 and up)",
        "flag_values": np.array(list(Reason), np.uint8),
        "flag_meanings": " ".join(reason.name.lower() for reason in Reason),
        "is_quality_field": "true",
        "qualified_variables": "ZE",
    },
}


def kept_originals(table: SweepGroup) -> dict[str, str]:
    """For each field that holds cleaned values in place of its own, the variable that has those."""
    variables = table.group.variables
    pairs = {name: name + ORIGINAL for name in table.fields if name + ORIGINAL in variables}
    ours = ATTRIBUTES["ZE"]["long_name"]
    return {name: kept for name, kept in pairs.items() if text(variables[name].attributes().get("long_name")) == ours}


def by_table(tables: list[SweepGroup], cleaned: Cleaned) -> Iterator[tuple[SweepGroup, list[CleanedSweep | None]]]:
    results = iter(cleaned.sweeps)
    for table in tables:
        yield table, [next(results) for _ in table.places]


def added_values(table: SweepGroup, results: list[CleanedSweep | None]) -> dict[str, NDArray]:
    """As `added_arrays`, but with QP from 0 to 1, or NaN."""
    arrays = added_arrays(table, results)
    return arrays | {"QP": PERCENT.unpack(arrays["QP"])}


def added_arrays(table: SweepGroup, results: list[CleanedSweep | None]) -> dict[str, NDArray]:
    """ZE with NaN, and QP (in percent) with NO_PROBABILITY, where there is no value; QR has one everywhere."""

    def gather(array: str, fill: float, dtype: type) -> NDArray:
        return table.gather([(getattr(each, array), each.gates) if each else None for each in results], fill, dtype)

    return {
        "ZE": gather("reflectivity", np.nan, np.float32),
        "QP": gather("probability", NO_PROBABILITY, np.uint8),
        "QR": gather("reason", Reason.NO_ECHO, np.uint8),
    }
