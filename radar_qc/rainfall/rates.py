"""The rain rate of each bin of a sweep."""

from dataclasses import dataclass

import numpy as np

from radar_qc.cleaned import CleanedSweep
from radar_qc.quality.bands import Band
from radar_qc.quality.phase import specific_phase
from radar_qc.volume import Floats, Sweep

_HEAVY_DBZ = (40.0, 45.0)  # KDP takes over from reflectivity between these
_LEAST_KDP = 0.3  # degrees/km; less is within its noise
_MOST_RATIO = 3.0  # by which KDP may change the rate that reflectivity gives


@dataclass(frozen=True)
class ZR:
    """Z = a R^b, with reflectivity capped so that hail does not count as a cloudburst.

    >>> ZR().rate(np.array([23.0103, np.nan])).round(3)
    array([1., 0.])
    """

    a: float = 200.0
    b: float = 1.6
    most_dbz: float = 55.0

    def rate(self, dbz: np.ndarray) -> np.ndarray:
        """mm/h from dBZ; 0 where there is no echo."""
        exponent = (np.minimum(dbz, self.most_dbz) * float(np.log(10) / 10) - float(np.log(self.a))) / self.b
        return np.fmax(np.exp(exponent), 0)


@dataclass(frozen=True)
class RainMethod:
    """The Z-R relation, and which corrections are made."""

    relation: ZR = ZR()
    attenuation: bool = True
    kdp: bool = True
    advection: bool = True

    def describe(self) -> str:
        relation = f"Z = {self.relation.a:g} R^{self.relation.b:g}, capped at {self.relation.most_dbz:g} dBZ"
        steps = {"attenuation correction": self.attenuation, "KDP": self.kdp, "advection": self.advection}
        return "; ".join([relation, *(f"{name} {'on' if used else 'off'}" for name, used in steps.items())])


def rain_rate(sweep: Sweep, result: CleanedSweep, corrected: Floats, band: Band | None, method: RainMethod) -> Floats:
    """mm/h, from the corrected reflectivity. Heavy rain takes R = c KDP^d, which hail and calibration do not bias."""
    rate = method.relation.rate(corrected)
    heavy = corrected > _HEAVY_DBZ[0]
    if method.kdp and band and heavy.any() and (kdp := specific_phase(sweep, result)) is not None:
        heavy &= kdp >= _LEAST_KDP
        factor, exponent = band.kdp_rate
        by_dbz = rate[heavy]
        by_kdp = np.clip(factor * kdp[heavy] ** exponent, by_dbz / _MOST_RATIO, by_dbz * _MOST_RATIO)
        rate[heavy] = by_dbz + np.interp(corrected[heavy], _HEAVY_DBZ, (0, 1)) * (by_kdp - by_dbz)
    return rate
