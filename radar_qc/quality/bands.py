"""What rain does to each radar band."""

from dataclasses import dataclass

from radar_qc.volume import Volume


@dataclass(frozen=True)
class Band:
    name: str
    attenuation_factor: float  # a in k = a Z^0.7, with k one-way in dB/km and Z in mm^6/m^3
    db_per_degree: float  # two-way attenuation for each degree of PHIDP
    kdp_rate: tuple[float, float]  # c and d in R = c KDP^d, with R in mm/h and KDP in degrees/km


# The last two columns are those of Py-ART's tables (correct.attenuation and retrieve.qpe).
S_BAND = Band("S", 0.7e-5, 0.02, (50.7, 0.85))
C_BAND = Band("C", 6.0e-5, 0.08, (29.7, 0.85))
X_BAND = Band("X", 2.4e-4, 0.32, (15.81, 0.7992))
_WAVELENGTHS_CM = {S_BAND: (7.5, 15.0), C_BAND: (3.75, 7.5), X_BAND: (2.5, 3.75)}


def band_of(volume: Volume) -> Band | None:
    """By the wavelength. ODIM that states none is taken as C band, as most of its users' radars are."""
    if (wavelength := volume.instrument.wavelength_cm) is None:
        return C_BAND if volume.format == "odim" else None
    return next((band for band, (low, high) in _WAVELENGTHS_CM.items() if low <= wavelength < high), None)
