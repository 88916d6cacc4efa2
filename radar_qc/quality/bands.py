"""What rain does to each radar band."""

import re
from dataclasses import dataclass

from radar_qc.volume import Volume


@dataclass(frozen=True)
class Band:
    name: str
    attenuation: tuple[float, float]  # a in k = a Z^0.7 (one-way dB/km; mm^6/m^3), in widespread rain and in storms
    db_per_degree: float  # two-way attenuation for each degree of PHIDP
    kdp_rate: tuple[float, float]  # c and d in R = c KDP^d, with R in mm/h and KDP in degrees/km


# C band's lower a is that of wradlib's constrained correction. With its higher one, two radars agree best in storms.
# The other bands' are round values for such rain.
# The last two columns are those of Py-ART's tables (correct.attenuation and retrieve.qpe).
S_BAND = Band("S", (0.3e-5, 1e-5), 0.02, (50.7, 0.85))
C_BAND = Band("C", (2.33e-5, 1.3e-4), 0.08, (29.7, 0.85))
X_BAND = Band("X", (1.2e-4, 3.5e-4), 0.32, (15.81, 0.7992))
_EUROPE = (-25, 45, 32, 72)  # west, south, east, north; around the Mediterranean, S band is common
_WAVELENGTHS_CM = {S_BAND: (7.5, 15.0), C_BAND: (3.75, 7.5), X_BAND: (2.5, 3.75)}


def band_of(volume: Volume) -> Band | None:
    """By the wavelength. A radar of a European national network that states none is taken as C band, as most are."""
    if (wavelength := volume.instrument.wavelength_cm) is None:
        site, (west, south, east, north) = volume.site, _EUROPE
        is_registered = re.search(r"\b(WMO:0*[1-9]|NOD:)", site.odim_source)
        return C_BAND if is_registered and west < site.longitude < east and south < site.latitude < north else None
    return next((band for band, (low, high) in _WAVELENGTHS_CM.items() if low <= wavelength < high), None)
