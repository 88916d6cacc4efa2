"""Fields of different gate spacing on one range axis, which most formats and Py-ART need, and back again."""

from collections.abc import Iterable
from dataclasses import astuple
from math import ceil

import numpy as np
from numpy.typing import NDArray

from radar_qc.formats.checks import check_shape
from radar_qc.volume import Field, Gates

NATIVE_GATES = "radar_qc_native_gates"  # an attribute: a field's own first centre, spacing and count (0: it is absent)
ABSENT = Gates(0, 1, 0)
_SLACK = 1e-3  # of a gate, for ranges that were rounded


def common_gates(all_gates: Iterable[Gates]) -> Gates:
    """The finest of them, extended to cover them all.

    >>> common_gates([Gates(500, 1000, 10), Gates(625, 250, 4)])
    Gates(first_m=125, spacing_m=250, count=40)
    """
    distinct = list(dict.fromkeys(all_gates))
    finest = min(distinct, key=lambda gates: gates.spacing_m)
    near = min(gates.first_m - gates.spacing_m / 2 for gates in distinct)
    first = finest.first_m - int((finest.first_m - near) / finest.spacing_m - _SLACK) * finest.spacing_m
    return covering(Gates(first, finest.spacing_m, 0), distinct)


def covering(axis: Gates, all_gates: Iterable[Gates]) -> Gates:
    """The axis, as long as it has to be to reach the farthest of the gates."""
    far = max(gates.first_m + (gates.count - 0.5) * gates.spacing_m for gates in all_gates)
    count = ceil((far - axis.first_m) / axis.spacing_m + _SLACK)
    check_shape(1, count)
    return Gates(axis.first_m, axis.spacing_m, count)


def regrid(values: NDArray, source: Gates, target: Gates, fill: float) -> NDArray:
    """Give each target gate the value of the source gate that holds its centre, and `fill` where none does."""
    if source == target:
        return values
    index = np.floor((target.range_km * 1000 - source.first_m) / source.spacing_m + 0.5 - _SLACK / 2).astype(np.intp)
    low, high = np.searchsorted(index, [0, source.count])
    result = np.full((len(values), target.count), fill, values.dtype)
    if high > low and source.spacing_m == target.spacing_m:
        result[:, low:high] = values[:, index[low] : index[low] + high - low]
    else:
        result[:, low:high] = values.take(index[low:high], axis=1)
    return result


def native_attribute(own: list[Gates], axis: Gates) -> dict[str, NDArray[np.float64]]:
    """The attribute by which a field, given for each sweep, can be taken off the axis again; none if it fits it."""
    return {} if set(own) == {axis} else {NATIVE_GATES: np.array([astuple(gates) for gates in own], np.float64).ravel()}


def narrowed(field: Field, native: object) -> Field | None:
    """A field on its own gates again, if `native` holds the value of its NATIVE_GATES."""
    if not isinstance(native, np.ndarray):
        return field
    gates = Gates(float(native[0]), float(native[1]), int(native[2]))
    if not gates.count:
        return None
    unscanned = field.unscanned
    return Field(
        gates,
        lambda: regrid(field.decode(), field.gates, gates, np.nan),
        (lambda: regrid(unscanned(), field.gates, gates, True)) if unscanned else None,
    )
