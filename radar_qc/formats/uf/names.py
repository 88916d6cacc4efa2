"""The two-letter names that fields take in UF."""

from itertools import product
from string import ascii_uppercase, digits

from radar_qc.formats.quantities import OF_MOMENT, REFLECTIVITIES, quantity_of
from radar_qc.volume import Moment, Volume

VELOCITIES = OF_MOMENT[Moment.VELOCITY].uf.split()
RESULTS = ("QP", "QR", "ZE")  # in the order written: Py-ART takes the last of CZ and ZE as corrected_reflectivity
_WRITTEN = {Moment.REFLECTIVITY: "DZ", Moment.FILTERED: "CZ"}
_WRITTEN |= {moment: quantity.uf[:2] for moment, quantity in OF_MOMENT.items()}


def short_names(volume: Volume) -> list[dict[str, str]]:
    """For each sweep of a volume from another format, the UF name of each field. Those with none get X0, X1, ..."""
    spare = map("".join, product("XYW", digits + ascii_uppercase))
    others: dict[str, str] = {name: name for name in RESULTS}

    def other(name: str) -> str:
        if name not in others:
            quantity = quantity_of(name)
            usual = quantity.uf.split() if quantity and quantity not in REFLECTIVITIES else []
            taken = {*_WRITTEN.values(), *others.values()}
            others[name] = next((short for short in usual if short not in taken), None) or next(spare, "")
        return others[name]

    renamed = []
    for sweep in volume.sweeps:
        moments = {name: _WRITTEN[moment] for moment, name in sweep.moments.items()}
        renamed.append({name: moments.get(name) or other(name) for name in sweep.fields})
    return renamed
