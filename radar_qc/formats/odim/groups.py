"""The data and quality groups that we write."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from radar_qc.cleaned import NO_PROBABILITY, CleanedSweep, Reason
from radar_qc.formats.grids import native_attribute
from radar_qc.formats.hdf5.draft import NodeDraft
from radar_qc.formats.odim.tree import TASKS
from radar_qc.formats.output import PERCENT
from radar_qc.formats.packing import Packing
from radar_qc.geometry import Gates

_IMAGE = {"CLASS": "IMAGE", "IMAGE_VERSION": "1.2"}  # ODIM asks for these on 8-bit arrays
_PACKING = {"QP": PERCENT, "QR": Packing(no_echo=254, unscanned=255)}
_MEANING = {
    "QP": "probability of precipitation",
    "QR": ",".join(f"{reason.value}:{reason.name.lower()}" for reason in Reason),
}


def what(quantity: str, packing: Packing) -> dict[str, Any]:
    codes = {"gain": packing.gain, "offset": packing.offset, "nodata": packing.unscanned, "undetect": packing.no_echo}
    return {"quantity": quantity} | {name: np.float64(value) for name, value in codes.items()}


def add_array(group: NodeDraft, codes: NDArray) -> None:
    group.array("data", codes, _IMAGE if codes.dtype == np.uint8 else {})


def add_group(dataset: NodeDraft, name: str, codes: NDArray, what: dict[str, Any], how: dict[str, Any]) -> None:
    group = dataset.group(name)
    add_array(group, codes)
    group.group("what", what)
    if how:
        group.group("how", how)


def add_quality(dataset: NodeDraft, number: int, result: CleanedSweep, gates: Gates, rays: slice | NDArray) -> None:
    """Add the two quality groups, the first under `number`, on the dataset's gates and in its order of rays."""
    arrays = {"QP": (result.probability, NO_PROBABILITY), "QR": (result.reason, Reason.NO_ECHO)}
    for index, (name, (codes, fill)) in enumerate(arrays.items(), number):
        how = {"task": TASKS[name], "task_args": _MEANING[name]} | native_attribute([result.gates], gates)
        placed = result.gates.resample(codes[rays], gates, fill)
        add_group(dataset, f"quality{index}", placed, what(name, _PACKING[name]), how)
