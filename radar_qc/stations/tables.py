"""A table's columns by name, as text or as numbers in a unit, and writing tables."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path
from unicodedata import normalize

import numpy as np

from radar_qc._util.files import write_atomically
from radar_qc.errors import InputError
from radar_qc.stations.numbers import MISSING_WORDS, decimal_shown, missing_codes, parse_angle, parse_number
from radar_qc.stations.units import Unit, split_heading
from radar_qc_models.spatial.base import Array

BLANK = "blank"  # how --zero and --missing name an empty cell
_TRACE = {"t", "tr", "trace"}
_UNDECODED = re.compile("[\udc80-\udcff]")

Name = str | tuple[str, ...]  # a column's name, or its possible names
Tell = Callable[[str], object]  # takes what the user should know


@dataclass(frozen=True)
class TableOptions:
    """What the user has said about the tables, and where remarks on them go."""

    decimal: str | None = None
    missing: Sequence[str] = ()
    tell: Tell = lambda _: None
    zero: Sequence[str] = ()  # words that mean 0 among the observed values
    encoding: str | None = None
    date_order: str | None = None


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: list[list[str]]
    lines: list[int]  # each row's, in the file
    separator: str
    options: TableOptions

    def __contains__(self, name: Name) -> bool:
        return bool(columns_named(self.header, name))

    def where(self, row: int | np.integer) -> str:
        return f"{self.path}, line {self.lines[row]}"

    def heading(self, name: Name) -> str:
        """As the file has it."""
        found = columns_named(self.header, name)
        if len(found) > 1:
            raise InputError(f"{self.path}: more than one column {_spell(name)} among {_listed(self.header)}")
        if not found or _UNDECODED.search(self.header[found[0]]):
            raise no_column(self.path, self.header, [name])
        return self.header[found[0]]

    def unit(self, name: Name) -> Unit | None:
        return split_heading(self.heading(name))[1]

    def text(self, name: Name) -> list[str]:
        position = self.header.index(self.heading(name))
        return [row[position] for row in self.rows]

    def numbers(self, name: Name, *, coordinate: bool = False, angle: bool = False, zero: Sequence[str] = ()) -> Array:
        """A column, with NaN where a value is missing. An `angle` may be in degrees, minutes and seconds."""
        cells = self.text(name)
        plain = {cell: normalize("NFKC", cell) for cell in dict.fromkeys(cells)}  # full-width digits
        decimal = self._decimal(plain, cells)
        words = dict.fromkeys(MISSING_WORDS | _words(self.options.missing), np.nan) | dict.fromkeys(_words(zero), 0.0)
        parsed = {}
        for cell, text in plain.items():
            value = words.get(text.casefold(), parse_number(text, decimal))
            if value is None and angle:
                value = parse_angle(text)
            if value is None or abs(value) > 1e100:
                raise self._not_a_number(name, cells.index(cell), decimal)
            parsed[cell] = value
        values = np.array([parsed[cell] for cell in cells], float)
        values[np.isin(values, _stated_codes(zero))] = 0
        return self._without_codes(name, values, coordinate or angle)

    def in_unit(self, name: Name, values: Array, unit: Unit) -> Array:
        """That column's values, converted from the unit that its heading states, if it states one."""
        stated = self.unit(name) or unit
        if stated.quantity != unit.quantity:
            raise InputError(
                f"{self.path}: cannot convert column {self.heading(name)!r} from {stated.name} to {unit.name}"
            )
        return stated.convert(values, unit)

    def plain_rows(self, added: Iterable[str]) -> list[tuple[str, ...]]:
        """The rows with decimal points, to be written with the `added` columns."""
        if taken := [name for name in added if fold(name) in map(fold, self.header)]:
            raise InputError(f"{self.path}: already has a column {taken[0]!r}; rename it")
        columns = [self._with_points([row[i] for row in self.rows]) for i in range(len(self.header))]
        return list(zip(*columns, strict=True))

    def write_with(self, path: Path, columns: dict[str, Iterable[str | float]]) -> None:
        """These rows with more columns, as plain CSV with decimal points."""
        rows = zip(self.plain_rows(columns), *columns.values(), strict=True)
        write_table(path, [*self.header, *columns], ([*own, *added] for own, *added in rows))

    def _not_a_number(self, name: Name, row: int, decimal: str) -> InputError:
        cell = self.text(name)[row]
        advice = "if it means no value, name it with --missing; if it means 0, with --zero"
        if cell.casefold() in _TRACE:
            advice = f"if it is a trace of rain, give --zero {cell}"
        elif _UNDECODED.search(cell):
            advice = "the file is not UTF-8, so give --encoding"
        problem = f"{cell[:40]!r} in column {self.heading(name)!r} is not a number with decimal mark {decimal!r}"
        return InputError(f"{self.where(row)}: {problem}; {advice}")

    def _without_codes(self, name: Name, values: Array, coordinate: bool) -> Array:
        stated = _stated_codes(self.options.missing)
        for code in stated + missing_codes(np.where(np.isin(values, stated), np.nan, values), coordinate=coordinate):
            if count := np.sum(values == code):
                self.options.tell(
                    f"{self.path}: {code:g} in column {self.heading(name)!r} is taken as missing ({count} rows)"
                )
                values[values == code] = np.nan
        return values

    def _with_points(self, cells: list[str]) -> list[str]:
        if (decimal_shown(cells) or self.options.decimal or self._table_decimal) != ",":
            return cells
        return [cell if parse_number(cell, ",") is None else cell.replace(".", "").replace(",", ".") for cell in cells]

    @cached_property
    def _table_decimal(self) -> str | None:
        return decimal_shown(chain.from_iterable(self.rows))

    def _decimal(self, plain: dict[str, str], cells: list[str]) -> str:
        """The column's own evidence comes before that of the table."""
        if mark := self.options.decimal or decimal_shown(plain.values()) or self._table_decimal:
            return mark
        for cell, text in plain.items():
            if parse_number(text, ",") is not None and ("," in text or ("." in text and self.separator == ";")):
                raise InputError(
                    f"{self.where(cells.index(cell))}: {cell!r} can be read in two ways; give --decimal . or ,"
                )
        return "."


def _words(given: Sequence[str]) -> set[str]:
    return {"" if word.casefold() == BLANK else word.casefold() for word in given}


def _stated_codes(given: Sequence[str]) -> list[float]:
    return [code for word in given if (code := parse_number(word, ".")) is not None]


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_cell(item) for item in row] for row in chain([header], rows))
    write_atomically(path, text.getvalue().encode(errors="surrogateescape"))


def _cell(item: str | float) -> str:
    if not isinstance(item, str):
        return "" if item != item else f"{item:.9g}"
    formula = item.startswith(("=", "+", "-", "@")) and item.strip("-") and parse_number(item, ".") is None
    return f"'{item}" if formula else item  # so that a spreadsheet shows it, and does not run it


def columns_named(header: list[str], name: Name) -> list[int]:
    """An exact match, or else one that ignores case, spaces and underscores, or else the heading's unit too."""
    forms: list[tuple[Callable[[str], str], Callable[[str], str]]] = [(str, str), (fold, fold), (bare_name, fold)]
    for as_found, as_wanted in forms:
        headings = [as_found(heading) for heading in header]
        for spelling in map(as_wanted, [name] if isinstance(name, str) else name):
            if spelling and spelling in headings:
                return [i for i, heading in enumerate(headings) if heading == spelling]
    return []


@lru_cache(4096)
def fold(text: str) -> str:
    """A name without the differences that typing makes."""
    return re.sub(r"[\s_.\ufeff-]+", "", normalize("NFKC", text)).casefold()


@lru_cache(4096)
def bare_name(heading: str) -> str:
    return fold(split_heading(heading)[0])


def no_column(path: Path, header: list[str], names: Sequence[Name]) -> InputError:
    wanted = " or ".join(map(_spell, names))
    if _UNDECODED.search("".join(header)):
        advice = "give its encoding, such as --encoding cp932 (Japanese), cp874 (Thai) or cp1252 (Western European)"
        return InputError(f"{path}: the header is not UTF-8, and column {wanted} cannot be read; {advice}")
    return InputError(f"{path}: no column {wanted} among {_listed(header)}")


def _spell(name: Name) -> str:
    return repr(name if isinstance(name, str) else name[0])


def _listed(header: list[str]) -> str:
    return ", ".join(repr(heading[:40]) for heading in header[:30])
