"""NEXRAD Level II, messages 1 and 31, through Py-ART's record parser. Each moment keeps its own gates."""

import bz2
import io
import warnings
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radar_qc._util.files import Bytes
from radar_qc.formats import checks, libraries, limits
from radar_qc.formats.checks import require
from radar_qc.formats.packing import Packing
from radar_qc.formats.quantities import find_moments
from radar_qc.geometry import Gates
from radar_qc.volume import Field, Mode, Site, Sweep, Volume

MAX_RECORD_BYTES = 2**24  # a record holds 120 radials, or about 2 MB
_HEADER_BYTES = 24
_MOMENTS = ("REF", "VEL", "SW", "ZDR", "PHI", "RHO", "CFP")
_BELOW_THRESHOLD, _RANGE_FOLDED = 0, 1
_END_OF_VOLUME = 4


@checks.refusing("damaged NEXRAD file")
def read(data: Bytes) -> Volume:
    messages = _inflated(memoryview(data)) if data[28:30] == b"BZ" else bytes(data)
    with warnings.catch_warnings(action="ignore"):
        file = libraries.pyart("io.nexrad_level2").NEXRADLevel2File(io.BytesIO(_whole_messages(messages)))
    sweeps = [_sweep(file, scan) for scan, radials in enumerate(file.scan_msgs) if len(radials)]
    last = file.radial_records[-1]["msg_header"]
    partial = last.get("radial_status", last.get("radial_spacing")) & 0x0F != _END_OF_VOLUME
    site = _site(file)
    notes = ["the file ends before the volume does"] * partial + ["the radar's position is unknown"] * (
        not site.latitude
    )
    return checks.checked(Volume(site, sweeps, "nexrad", partial=partial, notes=tuple(notes)))


def _inflated(data: memoryview) -> bytes:
    """The file with its bzip2 records inflated, less a last one that was cut short."""
    pieces, position, total = [bytes(data[:_HEADER_BYTES])], _HEADER_BYTES, 0
    while size := abs(int.from_bytes(data[position : position + 4], signed=True)):
        record = data[position + 4 : position + 4 + size]
        if len(record) < size:
            break
        decompressor = bz2.BZ2Decompressor()
        pieces.append(decompressor.decompress(record, MAX_RECORD_BYTES))
        require(
            decompressor.eof, f"the record at byte {position:,} is damaged or inflates past {MAX_RECORD_BYTES:,} bytes"
        )
        position, total = position + 4 + size, total + len(pieces[-1])
        require(total <= max(MAX_RECORD_BYTES * 4, 1000 * position), "the records inflate over 1,000 times")
        require(total <= limits.MAX_BYTES, f"the records inflate past {limits.MAX_BYTES:,} bytes")
    return b"".join(pieces)


def _whole_messages(data: bytes) -> bytes:
    """The header and the messages that Py-ART reads: whole radials (1 and 31), and the scan pattern (5)."""
    view, pieces, position = memoryview(data), [], _HEADER_BYTES
    while position + 28 <= len(data):
        kind, halfwords = data[position + 15], int.from_bytes(data[position + 12 : position + 14])
        size = 12 + 2 * halfwords if kind == 31 else 2432
        if kind == 29:
            size = 28 + (int.from_bytes(data[position + 24 : position + 28]) if halfwords == 0xFFFF else halfwords)
        if kind in (1, 5, 31) and position + size <= len(data):
            pieces.append(view[position + 12 : position + size])
            checks.check_count(len(pieces), limits.MAX_RAYS, "rays")
        position += size
    require(pieces, "the NEXRAD file holds no radials")
    return bytes(12).join([view[:_HEADER_BYTES], *pieces, b""])


def _site(file: Any) -> Site:
    name = file.volume_header["icao"].decode(errors="replace").strip("\0 ")
    latitude, longitude, altitude = file.location()
    known = libraries.pyart("io.nexrad_common").NEXRAD_LOCATIONS.get(name)
    if known and not 0 < abs(latitude) <= 90:  # message 1 has no position, and terminal radars scale theirs
        return Site(name, known["lat"], known["lon"], known["elev"] * 0.3048)
    return Site(name, float(latitude), float(longitude), float(altitude))


def _sweep(file: Any, scan: int) -> Sweep:
    radials = [file.radial_records[index] for index in file.scan_msgs[scan]]
    start, seconds = file.get_times([scan])
    time = seconds + np.datetime64(start, "s").astype(np.float64)
    elevation = file.get_elevation_angles([scan]).astype(np.float64)
    is_listed = file.vcp and scan < len(file.vcp.get("cut_parameters", ()))
    angle = float(file.get_target_angles([scan])[0] if is_listed else np.median(elevation))
    blocks = {name: [radial.get(name) for radial in radials] for name in _MOMENTS}
    fields = {name: _field(own) for name, own in blocks.items() if any(block and len(block["data"]) for block in own)}
    azimuth, nyquist = file.get_azimuth_angles([scan]).astype(np.float64), float(file.get_nyquist_vel([scan])[0])
    return Sweep(Mode.PPI, angle, azimuth, elevation, time, fields, find_moments(fields), nyquist)


def _field(blocks: list[dict[str, Any] | None]) -> Field:
    longest = max((block for block in blocks if block), key=lambda block: len(block["data"]))
    gates = Gates(float(longest["first_gate"]), float(longest["gate_spacing"]), len(longest["data"]))
    packing = Packing(1 / longest["scale"], -longest["offset"] / longest["scale"], _BELOW_THRESHOLD, _RANGE_FOLDED)

    @cache
    def codes() -> NDArray:
        array = np.full((len(blocks), gates.count), _RANGE_FOLDED, longest["data"].dtype.newbyteorder("="))
        for row, block in zip(array, blocks, strict=True):
            if block:
                row[: len(block["data"])] = block["data"]
        return array

    return Field(gates, lambda: packing.unpack(codes()), lambda: packing.find_unscanned(codes()))
