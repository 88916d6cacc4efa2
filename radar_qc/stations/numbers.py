"""Numbers as people type them, and the codes that stand for a missing one."""

import re
from collections.abc import Iterable

import numpy as np

from radar_qc_models.spatial.base import Array

MISSING_WORDS = {
    "",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "missing",
    "-",
    "--",
    "---",
    ".",
    "?",
    "/",
    "//",
    "///",
}
_NEGATIVE_CODES = [-99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -9999.9, -99999, -999999, -32767, -32768]
_POSITIVE_CODES = [999, 999.9, 999.99, 9999, 9999.9, 99999, 999999, 32766, 32767, 9.96921e36, 1e20, 1e30]

_GROUPING = {".": ", '\u00a0\u202f\u2019", ",": ". '\u00a0\u202f\u2019"}
_SPELLINGS = {
    mark: re.compile(rf"[+\-\u2212]?(?=[{mark}]?\d)(\d*|[1-9]\d?\d?([{groups}]\d{{3}})+)([{mark}]\d*)?([eE][+-]?\d+)?")
    for mark, groups in _GROUPING.items()
}
_TO_PYTHON = {
    mark: str.maketrans(dict.fromkeys(groups, "") | {mark: ".", "\u2212": "-"}) for mark, groups in _GROUPING.items()
}
_PART = r"(\d+(?:[.,]\d+)?)"
_ANGLE = re.compile(
    rf"""([NSEW+\-\u2212]?) \s? {_PART}
        (?: [°OD度:\s-] \s? (?: {_PART} (?: ['\u2032\u2019M分:\s-] \s? (?: {_PART} ["'\u2032\u201d秒]* )? )? )? )?
        \s? ([NSEW]?)""",
    re.VERBOSE,
)


def parse_number(text: str, decimal: str) -> float | None:
    """
    >>> parse_number("1.234,5", ","), parse_number("1.234,5", ".")
    (1234.5, None)
    """
    return float(text.translate(_TO_PYTHON[decimal])) if _SPELLINGS[decimal].fullmatch(text) else None


def parse_angle(text: str) -> float | None:
    """Degrees, perhaps with minutes, seconds and a hemisphere.

    >>> parse_angle("36°36.6'N"), parse_angle("W 105 30 36"), parse_angle("-0:30"), parse_angle("36°61'")
    (36.61, -105.51, -0.5, None)
    """
    if text.endswith(("-", ":")) or not (match := _ANGLE.fullmatch(text.upper())):
        return None
    degrees, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.groups()[1:4])
    if max(minutes, seconds) >= 60:
        return None
    negative = {match[1], match[5]} & set("SW-\u2212")
    return (degrees + minutes / 60 + seconds / 3600) * (-1 if negative else 1)


def decimal_shown(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first cell that can be read in only one way."""
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(cell)]
            if len(marks) == 1:
                return marks[0]
    return None


def missing_codes(values: Array, *, coordinate: bool = False) -> list[float]:
    """The customary codes in a column that lie well outside the rest of it. -99.9 is a fine longitude."""
    codes = [code for code in _NEGATIVE_CODES if code <= -999] if coordinate else _NEGATIVE_CODES + _POSITIVE_CODES
    found = [code for code in codes if code in values]
    rest = values[np.isfinite(values) & ~np.isin(values, found)]
    if not rest.size:
        return [code for code in found if not 0 < code < 1000]
    low, high = rest.min(), rest.max()
    lowest = 0 if low >= 0 else 1.5 * low
    return [code for code in found if code < lowest or code > max(5 * high, 0)]
