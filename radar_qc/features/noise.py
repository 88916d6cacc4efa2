"""Receiver noise that the producer left in the reflectivity."""

import numpy as np

from radar_qc.volume import Floats, Gates

WEAKEST_ECHO_DBZ = -31.0  # producers write values below this where they mean "nothing"
_RINGS = 8


def echo_floor(values: Floats, gates: Gates) -> Floats:
    """For each gate, the dBZ that an echo must exceed.

    Noise has one power at every range, so its dBZ grow as 20 log r, and it fills the scan to the last gate. Weather
    does neither.
    """
    floor = np.full(gates.count, WEAKEST_ECHO_DBZ, np.float32)
    rays = values[:: max(1, len(values) // 90)]
    if gates.count < 4 * _RINGS or np.isnan(rays[:, -2]).mean() > 0.7:
        return floor
    spreading = 20 * np.log10(np.maximum(gates.range_km, 0.1), dtype=np.float32)
    rings = np.linspace(gates.count // 4, gates.count - 2, _RINGS).astype(int)
    power = rays[:, rings] - spreading[rings]
    filled = power > WEAKEST_ECHO_DBZ - spreading[rings]
    if filled.mean(axis=0).min() < 0.3:
        return floor
    low, middle = np.nanpercentile(np.where(filled, power, np.nan), [15, 40], axis=0)
    if np.ptp(low) > 2.5 or np.median(middle) > -25:  # -25 is 15 dBZ at 100 km: no receiver is that deaf
        return floor
    margin = np.clip(3 * np.median(middle - low), 2, 6)
    return np.maximum(floor, spreading + np.float32(np.median(middle) + margin))
