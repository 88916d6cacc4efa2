"""A UF file as a Volume."""

from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from radar_qc._util.files import Bytes
from radar_qc.errors import InputError
from radar_qc.formats import limits
from radar_qc.formats.metadata import LOCAL_TIME, parse_source, site_name
from radar_qc.formats.quantities import RESULTS, added_names, find_moments
from radar_qc.formats.uf import kernels
from radar_qc.formats.uf.layout import (
    ANGLE_SCALE,
    MALFUNCTION,
    METRES_A_MICROSECOND,
    PARTIAL,
    REPLACED,
    SHIFTED,
    SOURCE,
    FieldHeader,
    Indices,
    Mandatory,
    Words,
    to_text,
    to_word,
)
from radar_qc.formats.uf.names import VELOCITIES, full_names
from radar_qc.formats.uf.rays import Rays, find_rays
from radar_qc.formats.uf.records import refuse
from radar_qc.geometry import Gates
from radar_qc.volume import Field, Floats, Instrument, Mask, Mode, Moment, Site, Sweep, Volume

_MODES = {1: Mode.PPI, 8: Mode.PPI, 3: Mode.RHI, 4: Mode.VERTICAL}
_UTC = ("UT", "GM", "Z", "ZU")  # zone words
_ZENITH = 89  # degrees: a PPI from here up points vertically


def read(data: Bytes) -> Volume:
    """Check all of the file's structure. Gates are decoded when they are asked for."""
    rays = _with_originals(find_rays(data))
    if not rays.columns:
        raise InputError("no ray of the UF file has any gates")
    numbers = rays.header[:, Mandatory.SWEEP]
    edges = [0, *(np.flatnonzero(numbers[1:] != numbers[:-1]) + 1).tolist(), len(numbers)]
    limits.check(len(edges) - 1, limits.MAX_SWEEPS, "sweeps")
    fields = {name: _fields(rays, short, edges) for short, name in full_names(rays.columns).items()}
    sweeps = [
        _sweep(rays, slice(*span), {name: field for name, each in fields.items() if (field := each[index])})
        for index, span in enumerate(pairwise(edges))
    ]
    incomplete = _incompleteness(rays)
    zone = to_text(rays.header[0, [Mandatory.ZONE]]).upper()
    notes = incomplete if zone in _UTC or not zone.isalpha() else (*incomplete, LOCAL_TIME)
    is_shifted = to_text(rays.header[0, Mandatory.GENERATOR]) == SHIFTED
    return Volume(
        _site(rays), sweeps, "uf", rays, None, bool(incomplete), notes, _instrument(rays), is_shifted=is_shifted
    )


def first_gates_m(header: Words) -> Indices:
    return 1000 * header[:, FieldHeader.FIRST_KM].astype(np.int64) + header[:, FieldHeader.FIRST_M]


def _with_originals(rays: Rays) -> Rays:
    """A field that an earlier cleaning overwrote is the producer's again, or is gone if the producer had none."""
    if not all(name in rays.columns for name in RESULTS):
        return rays
    columns = dict(rays.columns)
    for name, column in rays.columns.items():
        mark, kept = column.header[:, FieldHeader.THRESHOLD].T
        if (marked := mark == to_word(REPLACED)).any():
            if original := columns.pop(to_text(kept[marked][:1]), None):
                columns[name] = original
            else:
                del columns[name]
    return replace(rays, columns=columns)


def _with_unscanned(fields: dict[str, Field], name: str | None) -> dict[str, Field]:
    """In a cleaned file, a bin that was not scanned has no QR."""
    if name is None or "QR" not in fields or fields["QR"].gates != fields[name].gates:
        return fields
    return fields | {name: replace(fields[name], unscanned=lambda: np.isnan(fields["QR"].decode()))}


def _incompleteness(rays: Rays) -> tuple[str, ...]:
    if rays.cut:
        return (f"the file is cut short after {len(rays.start)} whole rays",)
    if _is_marked(rays, "QR", PARTIAL):
        return ("cleaned from an incomplete volume",)
    return ()


def _site(rays: Rays) -> Site:
    header, identifiers = rays.header[0], _identifiers(rays)
    latitude, longitude = np.array([header[Mandatory.LATITUDE], header[Mandatory.LONGITUDE]]) @ [1, 1 / 60, 1 / 230400]
    impossible = np.array([abs(latitude) > 90 or abs(longitude) > 360])
    refuse(impossible, f"latitude {latitude:.2f}, longitude {longitude:.2f} is no place on Earth")
    name = to_text(header[Mandatory.SITE_NAME]) or to_text(header[Mandatory.RADAR_NAME])
    if (full_name := site_name(identifiers))[:8].strip() == name:
        name = full_name
    return Site(name, float(latitude), float(longitude), float(header[Mandatory.ALTITUDE]), identifiers=identifiers)


def _identifiers(rays: Rays) -> dict[str, str]:
    local, fields = rays.start[0] + rays.header[0, [Mandatory.LOCAL_AT, Mandatory.DATA_AT]] - 1
    _, found, source = rays.words[max(local, 0) : fields].tobytes().partition(SOURCE)
    return parse_source(source.decode(errors="replace")) if found else {}


def _sweep(rays: Rays, span: slice, fields: dict[str, Field]) -> Sweep:
    header = rays.header[span]
    azimuth = header[:, Mandatory.AZIMUTH] / ANGLE_SCALE % 360
    elevation = header[:, Mandatory.ELEVATION] / ANGLE_SCALE
    elevation[elevation > 270] -= 360
    mode, fixed = _MODES.get(header[0, Mandatory.MODE], Mode.OTHER), header[0, Mandatory.FIXED_ANGLE] / ANGLE_SCALE
    if abs(fixed) > (360 if mode is Mode.RHI else 90):  # missing, or below the horizon and written as 359
        fixed = np.median(azimuth if mode is Mode.RHI else elevation)
    if mode is Mode.PPI and fixed >= _ZENITH:
        mode = Mode.VERTICAL
    moments = find_moments(fields)
    nyquist = _nyquist(rays.columns[moments[Moment.VELOCITY]].header[span]) if Moment.VELOCITY in moments else None
    pulse = _pulse_header(rays, span)
    return Sweep(
        mode,
        float(fixed),
        azimuth,
        elevation,
        rays.time[span],
        _with_unscanned(fields, moments.get(Moment.REFLECTIVITY)) if added_names(fields) else fields,
        moments,
        nyquist,
        prt_s=int(pulse[FieldHeader.PRT]) / 1e6,
        pulse_width_us=int(pulse[FieldHeader.SAMPLE_DEPTH]) / METRES_A_MICROSECOND,
        malfunction=_is_marked(rays, "QP", MALFUNCTION, span),
    )


def _pulse_header(rays: Rays, span: slice) -> Words:
    """The header of a field that the first of these rays has; each field's describes the same transmitter."""
    headers = [column.header[span][0] for column in rays.columns.values()]
    return next((header for header in headers if header[FieldHeader.COUNT]), headers[0])


def _instrument(rays: Rays) -> Instrument:
    header = _pulse_header(rays, slice(None))
    return Instrument(header[FieldHeader.WAVELENGTH] / ANGLE_SCALE, header[FieldHeader.BEAM_WIDTHS][0] / ANGLE_SCALE)


def _is_marked(rays: Rays, name: str, mark: str, span: slice = slice(None)) -> bool:
    return name in rays.columns and to_word(mark) in rays.columns[name].header[span, FieldHeader.EDIT_CODE]


def _nyquist(header: Words) -> float | None:
    if header.shape[1] <= FieldHeader.NYQUIST:
        return None
    stated = header[header[:, FieldHeader.NYQUIST].argmax()]
    return float(stated[FieldHeader.NYQUIST] / stated[FieldHeader.SCALE]) if stated[FieldHeader.NYQUIST] > 0 else None


def _fields(rays: Rays, name: str, edges: list[int]) -> list[Field | None]:
    """One field on each sweep that has it."""
    column, starts = rays.columns[name], edges[:-1]
    first, spacing = first_gates_m(column.header), column.header[:, FieldHeader.SPACING]
    measures = np.array([first, spacing, column.count])
    least, most = (extreme.reduceat(measures, starts, axis=1).T.tolist() for extreme in (np.minimum, np.maximum))
    fields: list[Field | None] = []
    for span, low, high in zip(map(slice, starts, edges[1:]), least, most, strict=True):
        if not high[2]:
            fields.append(None)
        elif low[:2] == high[:2]:
            unscanned = partial(_past_the_end, column.count[span], high[2]) if low != high else None
            fields.append(Field(Gates(*high), partial(decode, rays, name, span, high[2]), unscanned))
        else:
            fields.append(_UnevenField(rays, name, span).field())
    return fields


def decode(rays: Rays, name: str, span: slice, count: int) -> Floats:
    column = rays.columns[name]
    header, missing = column.header[span], np.ascontiguousarray(rays.header[span, Mandatory.MISSING])
    values = np.empty((len(header), count), np.float32)
    kernels.decode(rays.words.view(np.int16), column.gates_at[span], header, missing, values)
    if name in VELOCITIES and header.shape[1] > FieldHeader.FLAGGED:
        flagged = header[:, FieldHeader.FLAGGED, None] == to_word("FL")  # the lowest bit is 1 in a good gate
        if flagged.any():
            values[flagged & (np.rint(values * header[:, FieldHeader.SCALE, None]) % 2 == 0)] = np.nan
    return values


def _past_the_end(counts: Words, gates: int) -> Mask:
    return np.arange(gates) >= counts[:, None]


class _UnevenField:
    """A field whose rays differ in geometry, or lack it. It takes the commonest, out to the farthest gate."""

    def __init__(self, rays: Rays, name: str, span: slice) -> None:
        column = rays.columns[name]
        self.count = column.count[span].astype(np.int64)
        self.first = first_gates_m(column.header[span])
        self.spacing = np.maximum(column.header[span, FieldHeader.SPACING], 1).astype(np.int64)
        self.stored = partial(decode, rays, name, span, int(self.count.max()))
        present = self.count > 0
        geometries, uses = np.unique((self.first * 32768 + self.spacing)[present], return_counts=True)
        first, spacing = divmod(int(geometries[uses.argmax()]), 32768)
        farthest = int((self.first + self.spacing * (self.count - 1))[present].max())
        self.gates = Gates(first, spacing, (farthest - first) // spacing + 1)

    def field(self) -> Field:
        return Field(self.gates, self._resampled, self._unscanned)

    def _nearest(self) -> Indices:
        """The gate of each ray that is nearest to each of the sweep's."""
        range_m = self.gates.first_m + self.gates.spacing_m * np.arange(self.gates.count)
        return (2 * (range_m - self.first[:, None]) + self.spacing[:, None]) // (2 * self.spacing[:, None])

    def _unscanned(self) -> Mask:
        gate = self._nearest()
        return (gate < 0) | (gate >= self.count[:, None])

    def _resampled(self) -> Floats:
        stored = self.stored()
        values = np.take_along_axis(stored, self._nearest().clip(0, stored.shape[1] - 1), axis=1)
        values[self._unscanned()] = np.nan
        return values
