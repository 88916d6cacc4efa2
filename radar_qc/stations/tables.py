"""Tables as people save them: any separator, decimal commas, a title above the header, empty rows."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from unicodedata import normalize

import numpy as np

from radar_qc._util.files import write_atomically
from radar_qc.errors import InputError
from radar_qc.stations.numbers import MISSING_WORDS, decimal_shown, missing_codes, parse_number
from radar_qc_models.spatial.base import Array

MOST_BYTES = 200_000_000
_SEPARATORS = ",;\t| "
_SUMMARY = re.compile(r"((grand )?totals?|sum|summe|gesamt|mean|average|合計|合计|平均|합계):?", re.IGNORECASE)
_OTHER_UNIT = re.compile(r"[(\[] *(ft|feet|km|cm|in|inch(es)?|inhg|mmhg|k?pa|(°|deg ?)?f|0[.,]1 ?mm) *[)\]]", re.I)
_HEADER_WITHIN = 100  # lines

Name = str | tuple[str, ...]  # a column's name, or its possible names
Tell = Callable[[str], object]  # takes what the user should know


@dataclass(frozen=True)
class TableOptions:
    """What the user has said about the tables, and where remarks on them go."""

    decimal: str | None = None
    missing: Sequence[str] = ()
    tell: Tell = lambda _: None


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: list[list[str]]
    lines: list[int]  # each row's, in the file
    separator: str
    reading: TableOptions

    def __contains__(self, name: Name) -> bool:
        return bool(_positions(self.header, name))

    def heading(self, name: Name) -> str:
        """As the file has it. A column that was found by a customary name must not state an unexpected unit."""
        positions = _positions(self.header, name)
        if len(positions) != 1:
            problem = "more than one column" if positions else "no column"
            raise InputError(f"{self.path}: {problem} {_spell(name)} among {_listed(self.header)}")
        heading = self.header[positions[0]]
        if not isinstance(name, str) and _OTHER_UNIT.search(heading):
            raise InputError(f"{self.path}: convert column {heading!r} to m, mm, hPa, K or degrees C")
        return heading

    def text(self, name: Name) -> list[str]:
        position = self.header.index(self.heading(name))
        return [row[position] for row in self.rows]

    def numbers(self, name: Name, *, coordinate: bool = False) -> Array:
        """A column, with NaN where a value is missing."""
        cells = [normalize("NFKC", cell) for cell in self.text(name)]  # full-width digits
        decimal = self._decimal(cells)
        absent = MISSING_WORDS | {word.casefold() for word in self.reading.missing}
        values = np.full(len(cells), np.nan)
        for row, cell in enumerate(cells):
            if cell.casefold() not in absent:
                if (value := parse_number(cell, decimal)) is None or abs(value) > 1e100:
                    raise InputError(
                        f"{self.path}, line {self.lines[row]}: {cell[:40]!r} in column {self.heading(name)!r} "
                        f"is not a number with decimal mark {decimal!r}; if it means no value, name it with --missing"
                    )
                values[row] = value
        stated = [code for word in self.reading.missing if (code := parse_number(word, ".")) is not None]
        for code in stated + missing_codes(np.where(np.isin(values, stated), np.nan, values), coordinate=coordinate):
            if count := np.sum(values == code):
                self.reading.tell(
                    f"{self.path}: {code:g} in column {self.heading(name)!r} is taken as missing ({count} rows)"
                )
                values[values == code] = np.nan
        return values

    def write_with(self, path: Path, columns: Mapping[str, Array]) -> None:
        """These rows with more columns, as plain CSV with decimal points."""
        if taken := [name for name in columns if name in self]:
            raise InputError(f"{self.path}: already has a column {taken[0]!r}; rename it")
        own = [self._with_points([row[i] for row in self.rows]) for i in range(len(self.header))]
        write_table(path, [*self.header, *columns], zip(*own, *columns.values(), strict=True))

    def _with_points(self, cells: list[str]) -> list[str]:
        if (decimal_shown(cells) or self.reading.decimal or self._table_decimal) != ",":
            return cells
        return [cell if parse_number(cell, ",") is None else cell.replace(".", "").replace(",", ".") for cell in cells]

    @cached_property
    def _table_decimal(self) -> str | None:
        return decimal_shown(chain.from_iterable(self.rows))

    def _decimal(self, cells: list[str]) -> str:
        """The column's own evidence comes before that of the table."""
        if mark := self.reading.decimal or decimal_shown(cells) or self._table_decimal:
            return mark
        for line, cell in zip(self.lines, cells, strict=True):
            if parse_number(cell, ",") is not None and ("," in cell or ("." in cell and self.separator == ";")):
                raise InputError(f"{self.path}, line {line}: {cell!r} can be read in two ways; give --decimal . or ,")
        return "."


def read_text(path: Path) -> str:
    """Bytes that are not UTF-8 pass through, and are written back as they came."""
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path}: larger than the limit of {MOST_BYTES // 10**6} MB")
    text = path.read_text("utf-8-sig", "surrogateescape")
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text (a workbook, or UTF-16?); save it as CSV UTF-8")
    return text


def read_table(path: Path, needed: Sequence[Name], reading: TableOptions | None = None) -> Table:
    """The header is the first line that, with some separator, names every needed column."""
    text, reading = read_text(path), reading or TableOptions()
    try:
        separator, header_line, header = _find_header(path, text, needed)
        body = [(line, row) for line, row in _split(text, separator, header_line) if row != header]
    except csv.Error as error:
        raise InputError(f"{path}: {error}; is a quotation mark left open?") from error
    while len(body) > 1 and _is_remark(body[-1][1], body[0][1]):
        reading.tell(f"{path}, line {body.pop()[0]}: left out as a footnote or a total")
    for line, row in body:
        if len(row) > len(header) or (separator == " " and len(row) < len(header)):
            raise InputError(f"{path}, line {line}: {len(row)} cells under {len(header)} headings")
        row += [""] * (len(header) - len(row))
    if not body:
        raise InputError(f"{path}: no rows under the header")
    return Table(path, header, [row for _, row in body], [line for line, _ in body], separator, reading)


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_cell(item) for item in row] for row in chain([header], rows))
    write_atomically(path, text.getvalue().encode(errors="surrogateescape"))


def _cell(item: str | float) -> str:
    if not isinstance(item, str):
        return "" if np.isnan(item) else f"{item:.9g}"
    formula = item.startswith(("=", "+", "-", "@")) and item.strip("-") and parse_number(item, ".") is None
    return f"'{item}" if formula else item  # so that a spreadsheet shows it, and does not run it


def _split(text: str, separator: str, skip: int = 0) -> Iterator[tuple[int, list[str]]]:
    """Line numbers and cells, without empty rows, comments and trailing empty cells. A title may quote as it likes."""
    lines = islice(io.StringIO(text), skip, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=skip > 0)
    for cells in reader:
        row = [cell.strip() for cell in cells]
        while row and not row[-1]:
            row.pop()
        if row and not (row[0].startswith(("#", "```")) and (len(row) == 1 or separator == " ")):
            yield skip + reader.line_num, row


def _find_header(path: Path, text: str, needed: Sequence[Name]) -> tuple[str, int, list[str]]:
    lines = enumerate(islice(io.StringIO(text), _HEADER_WITHIN), 1)
    starts = [(number, line.lstrip("# ")) for number, line in lines]
    tries = [(mark, number, row) for mark in _SEPARATORS for number, line in starts for _, row in _split(line, mark)]
    if not tries:
        raise InputError(f"{path}: the file is empty")
    best = max(tries, key=lambda tried: (sum(bool(_positions(tried[2], name)) for name in needed), -_rank(tried)))
    if absent := [name for name in needed if not _positions(best[2], name)]:
        raise InputError(f"{path}: no column {' or '.join(map(_spell, absent))} among {_listed(best[2])}")
    return best


def _rank(tried: tuple[str, int, list[str]]) -> int:
    """Spaces split a title as well as a header, so they come last; a line that did not split comes after them."""
    return (tried[0] == " ") + 2 * (len(tried[2]) == 1)


def _is_remark(row: list[str], first_row: list[str]) -> bool:
    return (len(row) == 1 and " " in row[0]) or any(_SUMMARY.fullmatch(cell) and cell not in first_row for cell in row)


def _positions(header: list[str], name: Name) -> list[int]:
    """An exact match, or else one that ignores case, spaces and underscores, or else a unit in brackets too."""
    forms: list[tuple[Callable[[str], str], Callable[[str], str]]] = [(str, str), (fold, fold), (_without_unit, fold)]
    for as_found, as_wanted in forms:
        for spelling in [name] if isinstance(name, str) else name:
            if found := [i for i, heading in enumerate(header) if heading and as_found(heading) == as_wanted(spelling)]:
                return found
    return []


def fold(text: str) -> str:
    """A name without the differences that typing makes."""
    return re.sub(r"[\s_.\ufeff-]+", "", normalize("NFKC", text)).casefold()


def _without_unit(heading: str) -> str:
    return re.sub(r"[(\[].*", "", fold(heading))


def _spell(name: Name) -> str:
    return repr(name if isinstance(name, str) else name[0])


def _listed(header: list[str]) -> str:
    return ", ".join(repr(heading[:40]) for heading in header[:30])
