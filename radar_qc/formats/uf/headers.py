"""The headers that we write: those of a UF input with as little changed as other readers allow, or new ones."""

import unicodedata
from collections.abc import Container

import numpy as np

from radar_qc.errors import InputError
from radar_qc.formats import metadata
from radar_qc.formats.uf import clock
from radar_qc.formats.uf.draft import Run
from radar_qc.formats.uf.layout import (
    ANGLE_SCALE,
    BLANK,
    METRES_A_MICROSECOND,
    MISSING,
    SHIFTED,
    SOURCE,
    WORD,
    FieldHeader,
    Indices,
    Mandatory,
    Optional,
    Words,
    runs,
    to_word,
    to_words,
)
from radar_qc.formats.uf.rays import Rays
from radar_qc.geometry import Gates
from radar_qc.volume import Mode, Site, Volume

_MODES = {Mode.PPI: 1, Mode.VERTICAL: 1, Mode.RHI: 3, Mode.OTHER: 6}  # xradar cannot open the vertical mode, 4
_USUAL_SCAN_RATE = 18  # degrees a second
_GEOMETRY_BY_RAY = 2
_MAX_SOURCE_BYTES = 240


def kept(rays: Rays, spans: list[slice], volume: Volume) -> Words:
    """Each ray's mandatory and optional header."""
    header = np.hstack([rays.header, _optional(rays)])
    _set_position(header, volume.site, volume.overridden)
    four_digits = header[:, Mandatory.YEAR] >= 1900
    header[:, Mandatory.TIME] = clock.to_words(rays.time)
    header[four_digits & (header[:, Mandatory.YEAR] < 100), Mandatory.YEAR] += 2000
    rate = header[:, Mandatory.SCAN_RATE]
    unknown = (rate == 0) | (rate == MISSING) | (rate == header[:, Mandatory.MISSING])
    for span in spans if unknown.any() else ():
        rate[span][unknown[span]] = _scan_rate(header[span], rays.time[span])
    return header


def local_use(rays: Rays) -> Run:
    local, fields = rays.header[:, [Mandatory.LOCAL_AT, Mandatory.DATA_AT]].T.astype(np.int64)
    local = np.where(local > Mandatory.SIZE, local, fields)
    return Run(rays.words, rays.start + local - 1, fields - local)


def rest_of_optional(rays: Rays) -> Run:
    at = np.minimum(_optional_at(rays) + Optional.SIZE, rays.header[:, Mandatory.DATA_AT])
    return Run(rays.words, rays.start + at - 1, np.maximum(rays.header[:, Mandatory.LOCAL_AT] - at, 0))


def is_free(local: Run) -> bool:
    """Whether the producer has no local-use headers of its own."""
    return not local.size.any() or local.words[local.at[0] :][: local.size[0]].tobytes().startswith(SOURCE)


def source(site: Site) -> Words:
    """A local-use header with the radar's identifiers, for which UF has no place."""
    text = SOURCE + site.odim_source.encode(errors="replace")[:_MAX_SOURCE_BYTES] if site.identifiers else b""
    return np.frombuffer(text + b" " * (len(text) % 2), WORD)


def with_hardware(header: Words, volume: Volume, spans: list[slice], names: Container[str]) -> Words:
    """A field's headers with the named metadata. What is unknown is 0, since RSL takes any other word for a value.

    An unknown wavelength is marked missing, since Py-ART cannot write a file again that gave it as 0.
    """
    header, instrument = header.copy(), volume.instrument
    for sweep, span in zip(volume.sweeps, spans, strict=True):
        words: dict[str, tuple[int | slice, float | None, float]] = {
            "wavelength_cm": (FieldHeader.WAVELENGTH, instrument.wavelength_cm, ANGLE_SCALE),
            "beam_width": (FieldHeader.BEAM_WIDTHS, instrument.beam_width, ANGLE_SCALE),
            "prt_s": (FieldHeader.PRT, sweep.prt_s, 1e6),
            "pulse_width_us": (FieldHeader.SAMPLE_DEPTH, sweep.pulse_width_us, METRES_A_MICROSECOND),
        }
        for name, (word, value, scale) in words.items():
            if name in names:
                unknown = MISSING if name == "wavelength_cm" else 0
                header[span, word] = min(round(value * scale), 32767) if value else unknown
    return header


def _set_position(header: Words, site: Site, names: Container[str]) -> None:
    if "latitude" in names:
        header[:, Mandatory.LATITUDE] = _degrees_minutes_seconds(site.latitude)
    if "longitude" in names:
        header[:, Mandatory.LONGITUDE] = _degrees_minutes_seconds(site.longitude)
    if "altitude_m" in names:
        header[:, Mandatory.ALTITUDE] = round(site.altitude_m) if site.has_altitude else MISSING


def new(volume: Volume, spans: list[slice]) -> Words:
    time = np.concatenate([sweep.time for sweep in volume.sweeps])
    header = np.zeros((len(time), Mandatory.SIZE + Optional.SIZE), np.int16)
    header[:, Mandatory.VOLUME] = 1
    header[:, Mandatory.RAY] = np.arange(len(time)) % 32767 + 1
    header[:, Mandatory.RADAR_NAME] = header[:, Mandatory.SITE_NAME] = to_words(_ascii(volume.site.name), 4)
    _set_position(header, volume.site, metadata.NAMES)
    header[:, Mandatory.TIME] = clock.to_words(time)
    header[:, Mandatory.ZONE] = to_word("UT")
    header[:, Mandatory.MADE_ON] = header[time.argmin(), Mandatory.TIME][:3]  # no clock, so that the bytes repeat
    header[:, Mandatory.GENERATOR] = to_words(SHIFTED if volume.is_shifted else "radar-qc", 4)
    header[:, Mandatory.SIZE :] = _new_optional(time)
    for sweep, span in zip(volume.sweeps, spans, strict=True):
        header[span, Mandatory.AZIMUTH] = np.rint(sweep.azimuth * ANGLE_SCALE) % (360 * ANGLE_SCALE)
        header[span, Mandatory.ELEVATION] = np.rint(sweep.elevation * ANGLE_SCALE)
        header[span, Mandatory.FIXED_ANGLE] = np.rint(sweep.fixed_angle * ANGLE_SCALE)
        header[span, Mandatory.MODE] = _MODES[sweep.mode]
        header[span, Mandatory.SCAN_RATE] = _scan_rate(header[span], sweep.time)
    return header


def field(gates: Gates, *, velocity: bool) -> Words:
    if not (1 <= round(gates.spacing_m) <= 32767 and abs(gates.first_m) < 32767e3):
        raise InputError(f"UF cannot hold gates {gates.spacing_m:g} m apart from {gates.first_m:g} m")
    header = np.full(FieldHeader.VELOCITY_SIZE if velocity else FieldHeader.SIZE, MISSING, np.int16)
    # xradar ignores the word for kilometres, so the word for metres takes all that it can.
    kilometres = 0 if abs(gates.first_m) < 32767 else round(gates.first_m / 1000)
    header[FieldHeader.GEOMETRY] = kilometres, round(gates.first_m) - 1000 * kilometres, round(gates.spacing_m)
    header[FieldHeader.COUNT] = gates.count
    header[[FieldHeader.POLARISATION, FieldHeader.BITS]] = 0, 16
    header[list(FieldHeader.TEXT)] = BLANK
    header[FieldHeader.FLAGGED :] = 1
    return header


def _optional_at(rays: Rays) -> Indices:
    return np.maximum(rays.header[:, Mandatory.OPTIONAL_AT], Mandatory.SIZE + 1).astype(np.int64)


def _optional(rays: Rays) -> Words:
    """A ray without one takes that of the last ray that had one."""
    at = _optional_at(rays)
    present = at + Optional.SIZE <= rays.header[:, Mandatory.LOCAL_AT]
    if not present.any():
        return np.tile(_new_optional(rays.time), (len(at), 1))
    latest = np.maximum.accumulate(np.where(present, np.arange(len(at)), present.argmax()))
    return runs(rays.words, Optional.SIZE)[(rays.start + at - 1)[latest]].astype(np.int16)


def _new_optional(time: np.ndarray) -> Words:
    start, name = clock.to_words(time.min(keepdims=True))[0, 3:], [BLANK] * 4
    return np.array([*name, MISSING, MISSING, *start, *name, _GEOMETRY_BY_RAY], np.int16)


def _scan_rate(header: Words, time: np.ndarray) -> int:
    """From the sweep's angles and times. It is never 0, since xradar divides by it."""
    steps = np.diff(header[:, [Mandatory.AZIMUTH, Mandatory.ELEVATION]] / ANGLE_SCALE, axis=0)
    turned, seconds = np.abs((steps + 180) % 360 - 180).sum(axis=0).max(), np.ptp(time)
    rate = turned / seconds if turned and seconds else _USUAL_SCAN_RATE
    return int(np.clip(round(rate * ANGLE_SCALE), 1, 32767))


def _degrees_minutes_seconds(angle: float) -> Indices:
    degrees, rest = divmod(round(abs(angle) * 3600 * ANGLE_SCALE), 3600 * ANGLE_SCALE)
    return np.array([degrees, *divmod(rest, 60 * ANGLE_SCALE)]) * (-1 if angle < 0 else 1)


def _ascii(text: str) -> str:
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
