"""The data and quality groups that we write."""

from collections.abc import Callable, Container
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radar_qc.cleaned import CleanedSweep, Reason
from radar_qc.formats import added
from radar_qc.formats.added import Coding
from radar_qc.formats.grids import NATIVE_GATES, native_attribute
from radar_qc.formats.hdf5.draft import NodeDraft
from radar_qc.formats.odim.tree import NO_HEIGHT, task_of
from radar_qc.formats.output import PERCENT
from radar_qc.formats.packing import Packing
from radar_qc.geometry import Gates
from radar_qc.volume import Sweep, Volume

Changes = dict[str, dict[str, Any]]  # attributes by group: what, where or how
Placer = Callable[[NDArray, Gates, float], NDArray]  # puts codes, from their gates, on the dataset's, with a fill
_IMAGE = {"CLASS": "IMAGE", "IMAGE_VERSION": "1.2"}  # ODIM asks for these on 8-bit arrays
_CODES = Packing(no_echo=254, unscanned=255)
_REASONS = ",".join(f"{reason.value}:{reason.name.lower()}" for reason in Reason)


def of_radar(volume: Volume, names: Container[str]) -> Changes:
    """The root's attributes for those of the volume's metadata that are named."""
    site = volume.site
    position = {"latitude": ("lat", site.latitude), "longitude": ("lon", site.longitude)}
    position["altitude_m"] = ("height", site.altitude_m)
    changes: Changes = {
        "what": {"source": site.odim_source} if "identifiers" in names else {},
        "where": {key: float(value) for name, (key, value) in position.items() if name in names},
        "how": of_hardware(volume, None, names) | ({} if site.has_altitude else {NO_HEIGHT: "True"}),
    }
    return {group: attributes for group, attributes in changes.items() if attributes}


def of_hardware(volume: Volume, sweep: Sweep | None, names: Container[str]) -> dict[str, Any]:
    """The `how` attributes for the named metadata that are known, in the units of version 2.3."""
    instrument = volume.instrument
    stated = {
        "wavelength_cm": {"wavelength": instrument.wavelength_cm},
        "beam_width": dict.fromkeys(("beamwidth", "beamwH", "beamwV"), instrument.beam_width),
        "prt_s": dict.fromkeys(("highprf", "lowprf"), 1 / sweep.prt_s if sweep and sweep.prt_s else None),
        "pulse_width_us": {"pulsewidth": sweep.pulse_width_us if sweep else None},
    }
    return {key: float(value) for name, own in stated.items() if name in names for key, value in own.items() if value}


def what(quantity: str, packing: Packing) -> dict[str, Any]:
    codes = {"gain": packing.gain, "offset": packing.offset, "nodata": packing.unscanned, "undetect": packing.no_echo}
    return {"quantity": quantity} | {name: np.float64(value) for name, value in codes.items()}


def add_array(group: NodeDraft, codes: NDArray) -> None:
    group.array("data", codes, _IMAGE if codes.dtype == np.uint8 else {})


def add_group(dataset: NodeDraft, name: str, codes: NDArray, what: dict[str, Any], how: dict[str, Any]) -> None:
    group = dataset.group(name)
    add_array(group, codes)
    group.repeat("what", what)
    if NATIVE_GATES in how:
        group.group("how", how)
    elif how:
        group.repeat("how", how)


def add_quality(dataset: NodeDraft, number: int, result: CleanedSweep, gates: Gates, place: Placer) -> None:
    """Add the quality groups, the first under `number`. RAVE ignores their nodata, so every bin has a value."""
    arrays = {name: codes for name, codes in added.arrays(result).items() if added.about(name).coding is not Coding.DBZ}
    arrays["QP"] = np.minimum(result.probability, 100 * (result.reason != Reason.NO_ECHO.value).view(np.uint8))
    for index, (name, codes) in enumerate(arrays.items(), number):
        packing, meaning = (_CODES, _REASONS) if name == "QR" else (PERCENT, added.about(name).meaning)
        how = {"task": task_of(name), "task_args": meaning} | native_attribute([result.gates], gates)
        add_group(dataset, f"quality{index}", place(codes, result.gates, 0), what(name, packing), how)
