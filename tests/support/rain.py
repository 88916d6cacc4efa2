"""Small cleaned sweeps with known rain."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import xarray as xr

from radar_qc.cleaned import CleanedSweep, Reason
from radar_qc.volume import Field, Mode, Moment, Site, Sweep

SITE = Site("Test", 50.0, 10.0, 100.0)
NOON = datetime(2024, 5, 1, 12, tzinfo=UTC).timestamp()
HOUR = "--start 2024-05-01T12:00 --end 2024-05-01T13:00"
AZIMUTH, RANGE_KM = np.meshgrid(np.arange(360) + 0.5, np.arange(80) / 2 + 0.25, indexing="ij")
EAST = (AZIMUTH > 60) & (AZIMUTH < 120)


def sweep(minute, rate, elevation=0.5, obscured=False, unscanned=False, rays=slice(None)):
    """A sweep of 40 km with this rain in mm/h, and its cleaning."""
    rate, obscured, unscanned = (np.broadcast_to(part, AZIMUTH.shape)[rays] for part in (rate, obscured, unscanned))
    wet = (rate > 0) & ~obscured & ~unscanned
    dbz = np.where(wet, 10 * np.log10(200 * np.maximum(rate, 1e-9) ** 1.6), np.nan).astype(np.float32)
    field = replace(Field.of(np.where(obscured, 50, dbz), 250, 500), unscanned=lambda: unscanned)
    azimuth = AZIMUTH[rays, 0]
    times = NOON + 60 * minute + azimuth / 36
    raw = Sweep(
        Mode.PPI, elevation, azimuth, 0 * azimuth + elevation, times, {"DZ": field}, {Moment.REFLECTIVITY: "DZ"}
    )
    reason = np.where(obscured, Reason.OBSCURED, wet * Reason.PRECIPITATION).astype(np.uint8)
    return raw, CleanedSweep(field.gates, dbz, (100 * wet).astype(np.uint8), reason)


def at(name, east_km, north_km):
    return xr.load_dataset("r.nc")[name].sel(x=1000 * east_km, y=1000 * north_km, method="nearest").to_numpy()
