"""The two-letter names that fields take in UF."""

from collections.abc import Collection
from itertools import product
from string import ascii_uppercase, digits

from radar_qc.formats.quantities import BLOCKAGE, OF_MOMENT, REFLECTIVITIES, added_names, quantity_of
from radar_qc.volume import Moment, Volume

VELOCITIES = OF_MOMENT[Moment.VELOCITY].uf.split()
CHECKED = "CZ"  # where RSL and others look for the field after quality control
# In the order written: Py-ART takes the last of CZ and ZE as corrected_reflectivity.
ADDED = {"QIND": "QI", BLOCKAGE: "QB", "ZC": "ZC", "QP": "QP", "QR": "QR", "ZE": "ZE"}
_WRITTEN = {Moment.REFLECTIVITY: "DZ", Moment.FILTERED: "CZ"}
_WRITTEN |= {moment: quantity.uf[:2] for moment, quantity in OF_MOMENT.items()}


def short_names(volume: Volume) -> list[dict[str, str]]:
    """For each sweep of a volume from another format, the UF name of each field. Those with none get X0, X1, ..."""
    spare = map("".join, product("XYW", digits + ascii_uppercase))
    others: dict[str, str] = {}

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
        earlier = added_names(sweep.fields)
        renamed.append(
            {
                name: ADDED[name] if name in earlier else moments.get(name) or other(name)
                for name in sweep.fields
                if name in ADDED or name not in earlier
            }
        )
    return renamed


def full_names(short: Collection[str]) -> dict[str, str]:
    """The name in a Volume of each of a UF file's fields. Only those of an earlier cleaning change."""
    expanded = {name: name for name in short} | {code: name for name, code in ADDED.items() if code in short}
    earlier = added_names(expanded.values())
    return {code: name if name in earlier else code for code, name in expanded.items()}


def spare_name(original: str, taken: Collection[str]) -> str:
    """The name under which to keep a producer's field.

    >>> spare_name("CZ", ["DZ", "CZ"])
    'OC'
    """
    return next(name for second in original[0] + digits + ascii_uppercase if (name := "O" + second) not in taken)
