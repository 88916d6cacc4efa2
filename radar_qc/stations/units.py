"""The unit that a column's heading states, as in `elev (ft)` or `rain_mm`."""

import re
from dataclasses import dataclass
from unicodedata import normalize

from radar_qc_models.spatial.base import Array

RAIN_NAME = re.compile(
    r"(?<![a-z])(rain|snow|pre?c[ip]|prcp|ppt|rr|rsk|rws|qpe|gauge|niederschlag|regen|pluie|lluvia|chuva)|^mm$|降水|雨|강수|ฝน",
    re.IGNORECASE,
)
SIGNED_NAME = re.compile(
    r"(?<![a-z])(temp|dew|anom|trend|diff|change|bias|error|log|ln(?![a-z])|t(max|min|avg|mean|[mnx]k?|\d*)(?![a-z]))|気温|气温|기온",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Unit:
    """A value times `scale`, plus `offset`, is in the quantity's SI unit. An unknown unit is a quantity of its own."""

    name: str  # as CF spells it
    quantity: str
    scale: float = 1.0
    offset: float = 0.0

    @property
    def known(self) -> bool:
        return self.quantity in ("length", "temperature", "pressure", "share")

    def convert(self, values: Array, to: "Unit") -> Array:
        return values if to == self else (values * self.scale + self.offset - to.offset) / to.scale


METRE = Unit("m", "length")
MILLIMETRE = Unit("mm", "length", 1e-3)
INCH = Unit("in", "length", 0.0254)
KELVIN = Unit("K", "temperature")
HECTOPASCAL = Unit("hPa", "pressure", 100)
PERCENT = Unit("%", "share", 0.01)
_SPELLINGS = {
    METRE: "m meter meters metre metres masl mamsl mmsl gpm müm münn münhn",
    MILLIMETRE: "mm millimeter millimeters millimetre millimetres kg/m2 kgm-2 l/m2",
    INCH: 'in inch inches "',
    Unit("cm", "length", 0.01): "cm",
    Unit("km", "length", 1000): "km",
    Unit("ft", "length", 0.3048): "ft feet foot ftmsl ftasl ftamsl",
    KELVIN: "k kelvin degk °k",
    Unit("degC", "temperature", 1, 273.15): "c °c oc degc degreec degreesc celsius",
    Unit("degF", "temperature", 5 / 9, 459.67 * 5 / 9): "f °f of degf degreef degreesf fahrenheit",
    HECTOPASCAL: "hpa mb mbar millibar",
    Unit("Pa", "pressure"): "pa",
    Unit("kPa", "pressure", 1000): "kpa",
    Unit("inHg", "pressure", 3386.389): "inhg",
    Unit("mmHg", "pressure", 133.3224): "mmhg torr",
    PERCENT: "% percent pct",
}
_UNITS = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^)\]]*)[)\]]")
_SUFFIXED = re.compile(r"(.*?)(?:^|[\s_,/]+|(?=°))((?:deg[ _]?)?[^\s_,/]+|mm[/_ ]?(?:h|hr|d|day))")
_COULD_BE_UNIT = re.compile(r"(?!.*\d{4}).*\S.*")  # not years
_TENTHS = re.compile(r"(0[.,]1|1/10|tenths(of)?)(.+)")


def split_heading(heading: str) -> tuple[str, Unit | None]:
    """The name and the unit. What stands in brackets is a unit; a last word only if it is a known one.

    >>> [(name, unit and unit.name) for name, unit in map(split_heading, ["Elev [feet]", "rain_in", "temp_in"])]
    [('Elev', 'ft'), ('rain', 'in'), ('temp_in', None)]
    """
    heading = normalize("NFKC", heading).strip()
    if match := _BRACKETED.match(heading):
        return (match[1], unit_named(match[2])) if _COULD_BE_UNIT.fullmatch(match[2]) else (match[1], None)
    if (match := _SUFFIXED.fullmatch(heading)) and (match[1] or match[2].lower() == "mm"):
        unit = unit_named(match[2])
        indoors = match[2].lower() == "in" and not RAIN_NAME.search(match[1])
        if (unit.known and not indoors) or match[2].lower().startswith("mm"):
            return match[1] or heading, unit
    return heading, None


def unit_named(text: str) -> Unit:
    spelling = re.sub(r"[\s._^]+(?!1)|\s", "", text).casefold()
    if (tenths := _TENTHS.fullmatch(spelling)) and (whole := _UNITS.get(tenths[3])):
        return Unit(f"0.1 {whole.name}", whole.quantity, whole.scale / 10, whole.offset)
    return _UNITS.get(spelling) or _UNITS.get(spelling.removeprefix("in")) or Unit(text.strip(), spelling)
