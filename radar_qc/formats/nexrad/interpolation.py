"""Undoing Py-ART's interpolation of NEXRAD reflectivity, which smooths the texture that tells clutter from rain."""

from dataclasses import replace

import numpy as np

from radar_qc.volume import Field, Floats, Moment, Sweep

_FACTORS = {250: 4, 150: 2}  # by the fine gates' metres: a legacy WSR-88D has gates of 1 km, and a TDWR of 300 m
_TDWR_GATE_M, _TDWR_GATES = 150, 592  # of all its cuts but the lowest, to whose length Py-ART pads them
_STEP_DB = 0.5  # of the radar's codes
_LEAST_SHARE = 0.99  # of the recovered values that must be whole steps; Py-ART treats a ray's last gate differently


def on_own_gates(sweep: Sweep) -> Sweep:
    """The sweep with its reflectivity as the radar measured it, if Py-ART has spread it over finer or more gates."""
    field = sweep.field(Moment.REFLECTIVITY)
    factor = _FACTORS.get(round(field.gates.spacing_m)) if field else None
    if not (field and factor):
        return sweep
    values, gates = field.decode(), field.gates
    if (coarse := _recovered(values, factor)) is not None:
        field = Field.of(coarse, gates.first_m + (factor - 1) / 2 * gates.spacing_m, factor * gates.spacing_m)
    elif round(gates.spacing_m) == _TDWR_GATE_M and np.isnan(values[:, _TDWR_GATES:]).all():
        field = Field.of(values[:, :_TDWR_GATES], gates.first_m, gates.spacing_m)
    return replace(sweep, fields=sweep.fields | {sweep.moments[Moment.REFLECTIVITY]: field})


def _recovered(values: Floats, factor: int) -> Floats | None:
    """The fine gates on either side of a coarse gate's end lie on the line through its centre and the next one's."""
    padded = np.pad(values, [(0, 0), (0, -values.shape[1] % factor)], mode="edge")
    first, last = padded[:, ::factor], padded[:, factor - 1 :: factor]
    has_echo = ~np.isnan(last)
    if not has_echo.any() or (np.isnan(first) == has_echo).any():
        return None
    if np.array_equal(np.repeat(last, factor, axis=1), padded, equal_nan=True):
        return last
    slope = np.nan_to_num(np.pad(first[:, 1:] - last[:, :-1], [(0, 0), (0, 1)]))
    centres = last - (factor - 1) / 2 * slope
    if _share_of_whole_steps(last[has_echo]) == 1 or _share_of_whole_steps(centres[has_echo]) < _LEAST_SHARE:
        return None
    return centres


def _share_of_whole_steps(dbz: Floats) -> float:
    return float(np.mean(dbz % _STEP_DB == 0))
