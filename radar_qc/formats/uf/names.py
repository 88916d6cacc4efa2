"""What UF's two-letter field names mean."""

from collections.abc import Collection
from itertools import product
from string import ascii_uppercase, digits

from radar_qc.volume import Moment, Volume

# Least filtered first. RSL calls the unfiltered field ZT and the filtered one DZ; IRIS and Rainbow call them DZ and CZ.
_REFLECTIVITIES = (("ZT", "UZ"), ("DZ", "DB", "ZH", "RE"), ("CZ",))
# The first of each is the one that we write.
_NAMES = {
    Moment.VELOCITY: ("VR", "VE", "VF", "VT"),
    Moment.WIDTH: ("SW",),
    Moment.ZDR: ("DR", "ZD"),
    Moment.RHOHV: ("RH", "RO", "RX"),
    Moment.PHIDP: ("PH", "DP"),
    Moment.LABEL: ("LB",),
}
_WRITTEN = {Moment.REFLECTIVITY: "DZ", Moment.FILTERED: "CZ"} | {moment: names[0] for moment, names in _NAMES.items()}
_OTHERS = {
    "KD": ("KDP", "specific_differential_phase"),
    "SQ": ("SQI", "SQIH", "NCP", "normalized_coherent_power"),
    "LR": ("LDR", "linear_depolarization_ratio"),
    "SN": ("SNR", "SNRH", "signal_to_noise_ratio"),
    "HC": ("CLASS", "DB_HCLASS", "radar_echo_classification"),
}
VELOCITIES = _NAMES[Moment.VELOCITY]
RESULTS = ("QP", "QR", "ZE")  # in the order written: Py-ART takes the last of CZ and ZE as corrected_reflectivity


def find_moments(names: Collection[str]) -> dict[Moment, str]:
    """
    >>> {str(moment): name for moment, name in find_moments(["CZ", "DZ", "ZT"]).items()}
    {'TH': 'ZT', 'DBZH': 'DZ'}
    """

    def first(candidates: tuple[str, ...]) -> str:
        return next((name for name in candidates if name in names), "")

    reflectivities = filter(None, map(first, _REFLECTIVITIES))
    moments = dict(zip((Moment.REFLECTIVITY, Moment.FILTERED), reflectivities, strict=False))
    return moments | {moment: name for moment, candidates in _NAMES.items() if (name := first(candidates))}


def short_names(volume: Volume) -> list[dict[str, str]]:
    """For each sweep of a volume from another format, the UF name of each field. Those with none get X0, X1, ..."""
    spare = map("".join, product("XYW", digits + ascii_uppercase))
    others: dict[str, str] = {name: name for name in RESULTS}

    def other(name: str) -> str:
        if name not in others:
            known = (short for short, names in _OTHERS.items() if name in names and short not in others.values())
            others[name] = next(known, None) or next(spare, "")
        return others[name]

    renamed = []
    for sweep in volume.sweeps:
        moments = {name: _WRITTEN[moment] for moment, name in sweep.moments.items()}
        renamed.append({name: moments.get(name) or other(name) for name in sweep.fields})
    return renamed
