"""Sigmet/IRIS RAW files, through Py-ART's record parser."""

import io
import warnings
from datetime import UTC
from typing import Any

import numpy as np

from radar_qc.files import Bytes
from radar_qc.formats import checks, libraries, limits
from radar_qc.formats.checks import require
from radar_qc.formats.quantities import find_moments
from radar_qc.formats.rays import middle_angle, mode_at
from radar_qc.volume import Field, Gates, Mask, Mode, Site, Sweep, Volume

_RECORD_BYTES = 6144
_RAW_PRODUCT = 15
_RHI_SCANS = (2, 7)
_EXTENDED_HEADER = "XHDR"


@checks.refusing("damaged Sigmet file")
def read(data: Bytes) -> Volume:
    require(len(data) >= 3 * _RECORD_BYTES, "the Sigmet file ends within its headers")
    require(int.from_bytes(data[24:26], "little") == _RAW_PRODUCT, "the Sigmet file is a product other than RAW")
    file = libraries.pyart("io._sigmetfile").SigmetFile(io.BytesIO(data))
    planned = _check_size(file, memoryview(data))
    with warnings.catch_warnings(action="ignore"):
        arrays, headers = file.read_data()
    names = [name for name in arrays if name != _EXTENDED_HEADER]
    scanned = [index for index, bins in enumerate(headers[names[0]]["nbins"]) if (bins >= 0).any()]
    sweeps = [_sweep(file, names, arrays, headers, index) for index in scanned]
    notes = (f"the file holds {len(sweeps)} whole sweeps of {planned}",) if len(sweeps) < planned else ()
    return checks.checked(Volume(_site(file), sweeps, "sigmet", partial=bool(notes), notes=notes))


def _check_size(file: Any, data: memoryview) -> int:
    """Py-ART allocates whatever the headers ask for, so check them first. Returns the number of sweeps."""
    sweeps = file.ingest_header["task_configuration"]["task_scan_info"]["number_sweeps"]
    rays, bins = (
        file.ingest_header["ingest_configuration"]["number_rays_sweep"],
        file.product_hdr["product_end"]["number_bins"],
    )
    checks.check_count(sweeps, limits.MAX_SWEEPS, "sweeps")
    checks.check_shape(sweeps * rays, bins)
    checks.check_count(sweeps * rays * bins * file.ndata_types, limits.MAX_BYTES // 4, "values")
    previous = None
    for start in range(2 * _RECORD_BYTES, len(data) - _RECORD_BYTES + 1, _RECORD_BYTES):
        words = np.frombuffer(data, "<i2", _RECORD_BYTES // 2, start)
        if words[1] != previous and words[6] == 24:  # a sweep begins with a header of 38 words for each field
            expected = words[6 + 15 :: 38][: file.ndata_types]
            require((expected == rays).all(), f"sweep {words[1]} states another number of rays than the file's {rays}")
        previous = words[1]
    return sweeps


def _site(file: Any) -> Site:
    ingest = file.ingest_header["ingest_configuration"]
    latitude, longitude = (
        (ingest[f"{key}_radar"] * 360 / 2**32 + 180) % 360 - 180 for key in ("latitude", "longitude")
    )
    name = ingest["site_name"].partition(b"\0")[0].decode(errors="replace").strip()
    return Site(name, latitude, longitude, ingest["altitude_radar"] / 100)


def _sweep(file: Any, names: list[str], arrays: dict[str, Any], headers: dict[str, Any], index: int) -> Sweep:
    task, product = file.ingest_header["task_configuration"], file.product_hdr["product_end"]
    present = headers[names[0]]["nbins"][index] >= 0
    rays = {key: values[index][present] for key, values in headers[names[0]].items()}
    reach = task["task_range_info"]
    gates = Gates(reach["first_bin_range"] / 100, reach["step_output_bins"] / 100, product["number_bins"])
    fields = {name: _field(arrays[name][index], present, headers[name]["nbins"][index], gates) for name in names}
    header = file.ingest_data_headers[names[0]][index]
    start = libraries.pyart("io.sigmet").ymds_time_to_datetime(header["sweep_start_time"]).replace(tzinfo=UTC)
    seconds = arrays[_EXTENDED_HEADER][index][present, 0] / 1000 if _EXTENDED_HEADER in arrays else rays["time"]
    angle = header["fixed_angle"] * 360 / 2**16
    mode = Mode.RHI if task["task_scan_info"]["antenna_scan_mode"] in _RHI_SCANS else mode_at(angle)
    azimuth, elevation = (middle_angle(rays[f"{key}_0"], rays[f"{key}_1"]) for key in ("azimuth", "elevation"))
    nyquist = product["wavelength"] / 1e4 * product["prf"] / 4 * (1 + task["task_dsp_info"]["multi_prf_flag"])
    time = start.timestamp() + seconds.astype(np.float64)
    return Sweep(mode, angle, azimuth, elevation, time, fields, find_moments(fields), nyquist)


def _field(values: np.ma.MaskedArray, present: Mask, bins: np.ndarray, gates: Gates) -> Field:
    def unscanned() -> Mask:
        return np.arange(gates.count) >= bins[present, None]

    return Field(gates, lambda: np.where(unscanned(), np.float32(np.nan), values.filled(np.nan)[present]), unscanned)
