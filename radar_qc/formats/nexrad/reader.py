"""A Level II file, or one real-time chunk, as a Volume. Each moment keeps its own gates."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from radar_qc._util.files import Bytes
from radar_qc.errors import InputError
from radar_qc.formats import checks, libraries
from radar_qc.formats.checks import require
from radar_qc.formats.chunks import END, START, UNFINISHED, Chunk, HeaderOnly
from radar_qc.formats.metadata import SPEED_OF_LIGHT
from radar_qc.formats.nexrad import messages
from radar_qc.formats.nexrad.messages import Indices, MomentBlocks, Radials
from radar_qc.formats.packing import PackedField, Packing
from radar_qc.formats.quantities import find_moments
from radar_qc.geometry import Gates
from radar_qc.volume import Field, Instrument, Mode, Site, Sweep, Volume

_HEADER_BYTES = 24
_BELOW_THRESHOLD, _RANGE_FOLDED = 0, 1
_CFP_FLAGS = tuple(range(8))  # which filter ran, where there is no power removed to give
_END_OF_CUT, _START_OF_VOLUME, _END_OF_VOLUME = 2, 3, 4
_TDWR_PATTERNS, _LONG_PULSE_PATTERNS = (80, 90), (31, 34)
_TDWR = Instrument(wavelength_cm=5.33, beam_width=0.55)
_WSR_88D = Instrument(wavelength_cm=10.7, beam_width=0.95)
_TDWR_PULSE_US, _SHORT_PULSE_US, _LONG_PULSE_US = 1.1, 1.57, 4.7
_FOOT_M = 0.3048


@checks.refusing("damaged NEXRAD file")
def read(data: Bytes) -> Volume:
    is_chunk = data[4:7] == b"BZh"
    body = memoryview(data)[0 if is_chunk else _HEADER_BYTES :]
    is_packed = body[4:6] == b"BZ"
    radials = messages.find_radials(messages.inflated(body) if is_packed else messages.padded(body))
    if radials is None:
        if not is_chunk and is_packed and abs(int.from_bytes(body[:4], signed=True)) == len(body) - 4:
            raise HeaderOnly("it holds no radials: it is only the first chunk of a NEXRAD volume")
        raise InputError("the NEXRAD file holds no radials")
    cuts = np.unique(radials.header["cut"]).tolist()
    sweeps = [_sweep(radials, cut) for cut in cuts]
    name = "" if is_chunk else bytes(data[20:24]).decode(errors="replace").strip("\0 ")
    chunk = _chunk(radials, cuts)
    partial = chunk.following != END or (is_chunk and chunk.first != START)
    volume = Volume(
        _site(name or radials.station, radials),
        sweeps,
        "nexrad",
        chunk if is_chunk else None,
        partial=partial,
        notes=(UNFINISHED,) if partial else (),
        instrument=_instrument(radials),
    )
    return checks.checked(volume)


def _chunk(radials: Radials, cuts: list[int]) -> Chunk:
    first, last = radials.header[0], radials.header[-1]
    cut, number = int(last["cut"]), int(last["number"])
    following = {_END_OF_VOLUME: END, _END_OF_CUT: (cut + 1, 1)}.get(int(last["status"]) & 0x0F, (cut, number + 1))
    opens = first["status"] & 0x0F == _START_OF_VOLUME
    return Chunk(START if opens else (int(first["cut"]), int(first["number"])), following, cuts)


def _site(name: str, radials: Radials) -> Site:
    stated = radials.position
    if stated is not None and stated["latitude"]:
        latitude, longitude = float(stated["latitude"]), float(stated["longitude"])
        if abs(latitude) > 90:  # a TDWR counts in thousandths of a degree, and gives its antenna's altitude twice
            return Site(name, latitude / 1000, longitude / 1000, float(stated["height"]))
        return Site(name, latitude, longitude, float(stated["height"]) + float(stated["feedhorn"]))
    return listed_site(name)


def listed_site(name: str) -> Site:
    """From Py-ART's table, since message 1 has no position."""
    if known := libraries.nexrad_sites().get(name):
        return Site(name, known["lat"], known["lon"], known["elev"] * _FOOT_M)
    return Site(name, 0.0, 0.0, np.nan)


def _instrument(radials: Radials) -> Instrument:
    """A WSR-88D's own wavelength is 8 v r / c, for the Nyquist velocity v and unambiguous range r of one PRF."""
    if radials.pattern in _TDWR_PATTERNS:
        return _TDWR
    speed, reach_m = radials.limits["nyquist"] / 100, radials.limits["unambiguous"] * 100.0
    wavelengths_cm = 100 * 8 * speed * reach_m / SPEED_OF_LIGHT
    in_band = wavelengths_cm[(wavelengths_cm > 9.9) & (wavelengths_cm < 11.2)]  # 2.7 to 3 GHz
    return Instrument(round(float(np.median(in_band)), 2), _WSR_88D.beam_width) if in_band.size else _WSR_88D


def _pulse_width_us(pattern: int) -> float:
    if pattern in _TDWR_PATTERNS:
        return _TDWR_PULSE_US
    return _LONG_PULSE_US if pattern in _LONG_PULSE_PATTERNS else _SHORT_PULSE_US


def _sweep(radials: Radials, cut: int) -> Sweep:
    (rays,) = np.nonzero(radials.header["cut"] == cut)
    header, elevation, limits = radials.header[rays], radials.elevation[rays], radials.limits[rays[0]]
    fields = {
        name: _field(radials.content, name, blocks, rays)
        for name, blocks in radials.moments.items()
        if blocks.header["count"][rays].any()
    }
    return Sweep(
        Mode.PPI,
        radials.planned[cut - 1] if 0 < cut <= len(radials.planned) else float(np.median(elevation)),
        radials.azimuth[rays],
        elevation,
        (header["day"] - 1.0) * 86400 + header["ms"] / 1000,
        fields,
        find_moments(fields),
        nyquist=int(limits["nyquist"]) / 100,
        prt_s=2 * 100 * int(limits["unambiguous"]) / SPEED_OF_LIGHT,
        pulse_width_us=_pulse_width_us(radials.pattern),
    )


def _field(content: NDArray[np.uint8], name: str, blocks: MomentBlocks, rays: Indices) -> Field:
    counts = blocks.header["count"][rays]
    longest = blocks.header[rays[counts.argmax()]]
    gates = Gates(float(longest["first"]), float(longest["spacing"]), int(longest["count"]))
    require(longest["bits"] in (8, 16) and longest["scale"], f"{name} has an unknown word size or no scale")
    size, gain = int(longest["bits"]) // 8, 1 / float(longest["scale"])
    packing = Packing(gain, -float(longest["offset"]) * gain, _BELOW_THRESHOLD, _RANGE_FOLDED)
    if name == "CFP":
        packing = Packing(packing.gain, packing.offset, invalid=_CFP_FLAGS)

    @cache
    def codes() -> NDArray:
        array = messages.rows(content, blocks.at[rays], gates.count * size).view(f">u{size}")
        if counts.min() < gates.count:
            array[np.arange(gates.count) >= counts[:, None]] = _RANGE_FOLDED
        return array

    return PackedField(
        gates, lambda: packing.unpack(codes()), lambda: packing.find_unscanned(codes()), codes=codes, packing=packing
    )
