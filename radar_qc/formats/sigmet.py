"""Sigmet/IRIS RAW files, through Py-ART's record parser, which trusts the file and so is given checked sizes."""

import warnings
from dataclasses import dataclass
from datetime import UTC
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radar_qc._util.files import Bytes
from radar_qc.formats import checks, libraries, limits
from radar_qc.formats.checks import require
from radar_qc.formats.metadata import prt_s
from radar_qc.formats.quantities import find_moments
from radar_qc.formats.rays import middle_angle, mode_at
from radar_qc.geometry import Gates
from radar_qc.volume import Field, Floats, Instrument, Mask, Mode, Site, Sweep, Volume

_RECORD_BYTES = 6144
_LONGEST_RUN_BYTES = 2**16
_RAW_PRODUCT = 15
_RHI_SCANS = (2, 7)
_EXTENDED_HEADER = "XHDR"
_BINS, _SECONDS, _FIRST_VALUE = 4, 5, 6  # words of a ray, after its angles: azimuth and elevation at each end


@dataclass
class _PaddedFile:
    """The file as Py-ART reads it. A damaged ray makes it read on past a record, so there is always more behind."""

    padded: memoryview
    position: int = 0

    def peek(self, size: int) -> memoryview:
        return self.padded[:-_LONGEST_RUN_BYTES][self.position : self.position + size]

    def read(self, size: int) -> memoryview:
        record = self.peek(size)
        self.position += size
        return record


@checks.refusing("damaged Sigmet file")
def read(data: Bytes) -> Volume:
    require(len(data) >= 3 * _RECORD_BYTES, "the Sigmet file ends within its headers")
    require(int.from_bytes(data[24:26], "little") == _RAW_PRODUCT, "the Sigmet file is a product other than RAW")
    records = _PaddedFile(memoryview(b"".join([data, bytes(_LONGEST_RUN_BYTES)])))
    file = libraries.pyart("io._sigmetfile").SigmetFile(records)
    planned = file.ingest_header["task_configuration"]["task_scan_info"]["number_sweeps"]
    checks.check_count(planned, limits.MAX_SWEEPS, "sweeps")
    sweeps: list[Sweep] = []
    while len(sweeps) < planned and (sweep := _next_sweep(file, records, planned)):
        sweeps.append(sweep)
    notes = (f"the file holds {len(sweeps)} whole sweeps of {planned}",) if len(sweeps) < planned else ()
    return checks.checked(Volume(_site(file), sweeps, "sigmet", None, None, bool(notes), notes, _instrument(file)))


def _instrument(file: Any) -> Instrument:
    width = file.ingest_header["task_configuration"]["task_misc_info"]["horizontal_beamwidth"] * 360 / 2**32
    return Instrument(file.product_hdr["product_end"]["wavelength"] / 100, width)


def _site(file: Any) -> Site:
    ingest = file.ingest_header["ingest_configuration"]
    latitude, longitude = (
        (ingest[f"{key}_radar"] * 360 / 2**32 + 180) % 360 - 180 for key in ("latitude", "longitude")
    )
    name = ingest["site_name"].partition(b"\0")[0].decode(errors="replace").strip()
    return Site(name, latitude, longitude, ingest["altitude_radar"] / 100)


def _next_sweep(file: Any, records: _PaddedFile, planned: int) -> Sweep | None:
    """None where the file ends, or is too damaged to go on."""
    lead = records.peek(_RECORD_BYTES)
    if len(lead) < _RECORD_BYTES or lead[12] != 24:  # a sweep begins with a header of 38 words for each field
        return None
    counts = set(np.frombuffer(lead, "<i2")[6 + 15 :: 38][: file.ndata_types].tolist())
    require(len(counts) == 1, "a sweep's fields differ in their number of rays")
    rays, bins = counts.pop(), file.product_hdr["product_end"]["number_bins"]
    checks.check_shape(planned * rays, bins)
    limits.check(planned * rays * bins * file.ndata_types, limits.MAX_VALUES, "values")
    headers, words, *_ = file._get_sweep(raw_data=True)
    if headers is None:
        return None
    by_field = words.reshape(rays, file.ndata_types, -1)
    present = (by_field[:, :, _BINS] >= 0).all(axis=1)
    fields = dict(zip(file.data_type_names, by_field[present].swapaxes(0, 1), strict=True))
    return _sweep(file, headers[0], fields) if present.any() else None


def _sweep(file: Any, header: dict[str, Any], words: dict[str, NDArray[np.int16]]) -> Sweep:
    task, product = file.ingest_header["task_configuration"], file.product_hdr["product_end"]
    reach = task["task_range_info"]
    gates = Gates(reach["first_bin_range"] / 100, reach["step_output_bins"] / 100, product["number_bins"])
    wavelength_cm = product["wavelength"] / 100
    single_nyquist = wavelength_cm / 100 * product["prf"] / 4
    nyquist = single_nyquist * (1 + task["task_dsp_info"]["multi_prf_flag"])
    factors = {"VEL": nyquist, "WIDTH": single_nyquist, "KDP": 1 / wavelength_cm}  # of the one-byte forms
    kinds = dict(zip(file.data_type_names, file.data_types, strict=True))
    fields = {
        name: _field(kinds[name], words[name], gates, factors.get(name, 1))
        for name in words
        if name != _EXTENDED_HEADER
    }
    rays = words[next(iter(fields))][:, :_FIRST_VALUE].astype(np.uint16)
    azimuth, elevation = (
        middle_angle(rays[:, axis] * (360 / 2**16), rays[:, axis + 2] * (360 / 2**16)) for axis in (0, 1)
    )
    angle = header["fixed_angle"] * 360 / 2**16
    mode = Mode.RHI if task["task_scan_info"]["antenna_scan_mode"] in _RHI_SCANS else mode_at(angle)
    start = libraries.pyart("io.sigmet").ymds_time_to_datetime(header["sweep_start_time"]).replace(tzinfo=UTC)
    seconds = rays[:, _SECONDS].astype(np.float64)
    if _EXTENDED_HEADER in words:
        seconds = words[_EXTENDED_HEADER][:, _FIRST_VALUE:][:, :2].copy().view("<i4")[:, 0] / 1000
    time, prt, pulse_width = (
        start.timestamp() + seconds,
        prt_s(product["prf"]),
        task["task_dsp_info"]["pulse_width"] / 100,
    )
    return Sweep(mode, angle, azimuth, elevation, time, fields, find_moments(fields), nyquist, prt, pulse_width)


def _field(kind: int, words: NDArray[np.int16], gates: Gates, factor: float) -> Field:
    @checks.refusing("damaged Sigmet data")
    def decode() -> Floats:
        convert = libraries.pyart("io._sigmetfile").convert_sigmet_data
        with warnings.catch_warnings(action="ignore"):
            values = convert(kind, np.ascontiguousarray(words[:, _FIRST_VALUE:]), words[:, _BINS])
        decoded = np.ma.getdata(values)
        np.putmask(decoded, np.ma.getmaskarray(values), np.nan)
        return decoded if factor == 1 else decoded * np.float32(factor)

    def unscanned() -> Mask:
        return np.arange(gates.count) >= words[:, _BINS, None]

    return Field(gates, decode, unscanned)
