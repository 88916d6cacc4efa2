"""A copy of an ODIM_H5 file, or of the several that make a volume, with the cleaning added."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from radar_qc.cleaned import Cleaned, CleanedSweep
from radar_qc.formats.grids import native_attribute
from radar_qc.formats.hdf5.draft import NodeDraft
from radar_qc.formats.odim import groups
from radar_qc.formats.odim.tree import TASKS, Level, OdimFile, OdimScan
from radar_qc.formats.output import HUNDREDTHS, unknown_rain
from radar_qc.formats.packing import Packing
from radar_qc.formats.quantities import ORIGINAL
from radar_qc.volume import Moment, Sweep

Changes = Mapping[str, Mapping[str, Any]]  # attributes by group: what, where or how
_METADATA = ("what", "where", "how")


def amend(source: OdimFile, cleaned: Cleaned, replaced: list[str]) -> bytes:
    root, file = source.root, NodeDraft.new_file(like=source.root.node)
    copier = _Copier(root, replaced, mend=bool(root.node["where"].attributes.get_id("lat").shape))
    what: dict[str, Any] = {}
    if len(source.scans) > 1 and root.text("what/object") == "SCAN":
        what = {"object": "PVOL", "date": f"{cleaned.volume.time:%Y%m%d}", "time": f"{cleaned.volume.time:%H%M%S}"}
    copier.fill(file, root, {"what": what}, without=r"dataset\d+")
    if root.node.attribute("Conventions") is None:
        version = re.search(r"2\.([0-3])", root.text("what/version"))
        file.set({"Conventions": f"ODIM_H5/V2_{version[1] if version else 2}"})
    for index, (scan, sweep) in enumerate(zip(source.scans, cleaned.volume.sweeps, strict=True)):
        copier.add_dataset(file.group(f"dataset{index + 1}"), scan, sweep, cleaned.sweeps[index])
    return file.to_bytes()


@dataclass(frozen=True)
class _Copier:
    root: Level
    replaced: list[str]
    mend: bool  # the producer stores single numbers as arrays, on which Py-ART and xradar fail

    def add_dataset(self, dataset: NodeDraft, scan: OdimScan, sweep: Sweep, result: CleanedSweep | None) -> None:
        inherited = _differences(_how(scan.level), _how(self.root)) if scan.level.parent is not self.root else {}
        self.fill(dataset, scan.level, {"how": inherited} if inherited else {}, without=r"(data|quality)\d+")
        self._add_data(dataset, scan, sweep, result)
        quality = [group for group in scan.quality if group.task not in TASKS.values()]
        for number, group in enumerate(quality, 1):
            mended: Changes = {} if "what" in group.node.members else {"what": {}}  # xradar needs one
            self._add_copy(dataset, f"quality{number}", group, scan, mended)
        if result:
            groups.add_quality(dataset, len(quality) + 1, result, scan.gates, slice(None))

    def _add_data(self, dataset: NodeDraft, scan: OdimScan, sweep: Sweep, result: CleanedSweep | None) -> None:
        """Cleaned values take the place of DBZH and of any field replaced, whose originals follow the rest."""
        originals = scan.originals
        targets = ["DBZH", *(name for name in self.replaced if name in originals)] if result else []
        order = list(dict.fromkeys([*originals, *targets]))
        for number, name in enumerate(order, 1):
            if result and name in targets:
                self._add_cleaned(dataset.group(f"data{number}"), name, scan, sweep, result)
            else:
                restored = {"what": {"quantity": name}} if originals[name].quantity == name + ORIGINAL else {}
                self._add_copy(dataset, f"data{number}", originals[name], scan, restored)
        for number, name in enumerate([name for name in originals if name in targets], len(order) + 1):
            self._add_copy(dataset, f"data{number}", originals[name], scan, {"what": {"quantity": name + ORIGINAL}})

    def _add_cleaned(self, group: NodeDraft, name: str, scan: OdimScan, sweep: Sweep, result: CleanedSweep) -> None:
        """The cleaned values, coded as the producer's were, so that programs downstream see no change of kind."""
        model = scan.originals.get(name) or scan.originals[sweep.moments[Moment.REFLECTIVITY]]
        packing, dtype = _cleaned_packing(model, result)
        codes = packing.pack(result.reflectivity, dtype, unknown_rain(sweep, result))
        how = {"task": TASKS["ZE"]} | native_attribute([result.gates], scan.gates)
        self.fill(group, model, {"what": groups.what(name, packing), "how": how}, without="data")
        groups.add_array(group, result.gates.resample(codes, scan.gates, packing.unscanned or 0))

    def _add_copy(self, dataset: NodeDraft, name: str, group: Level, scan: OdimScan, changes: Changes) -> None:
        assert group.parent
        if group.parent is not scan.level:  # from another file: it brings what it inherited there
            what = {
                key: value
                for key in ("quantity", "gain", "offset", "nodata", "undetect")
                if group.own(f"what/{key}") is None and (value := group.find(f"what/{key}")) is not None
            }
            how = _differences(_how(group), _how(scan.level))
            changes = {"what": what | dict(changes.get("what", {}))} | ({"how": how} if how else {})
        if changes or self.mend:
            self.fill(dataset.group(name), group, changes)
        else:
            dataset.copy(group.parent.node, group.name, name)

    def fill(self, group: NodeDraft, level: Level, changes: Changes, without: str = "") -> None:
        """Copy a level's attributes and members, but for those whose names match `without`."""
        group.set(_plain(level.node.attributes))
        for name in dict.fromkeys([*level.node.members, *changes]):
            if name in changes or (self.mend and name in _METADATA):
                metadata = group.group(name, _plain(_own(level, name) | dict(changes.get(name, {}))))
                for member in level.node[name].members if name in level.node.members else ():
                    metadata.copy(level.node[name], member)
            elif not re.fullmatch(without, name):
                group.copy(level.node, name)


def _cleaned_packing(model: Level, result: CleanedSweep) -> tuple[Packing, np.dtype]:
    """The model's own, where that holds the values and can tell dry from unknown."""
    packing, dtype = model.packing, model.node["data"].id.dtype
    if packing.no_echo == packing.unscanned == 0 and dtype.kind == "u":
        packing = replace(packing, unscanned=np.iinfo(dtype).max)
    if packing.holds(result.reflectivity, dtype):
        return packing, dtype
    return HUNDREDTHS, np.dtype(np.int16)


def _own(level: Level, group: str) -> dict[str, Any]:
    return dict(level.node[group].attributes) if group in level.node.members else {}


def _how(level: Level | None) -> dict[str, Any]:
    """Every `how` attribute that applies to a level."""
    return _how(level.parent) | _own(level, "how") if level else {}


def _differences(wanted: dict[str, Any], present: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in wanted.items() if not np.array_equal(value, present.get(name, ()))}


def _plain(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Attributes as other readers expect them: a single value is not an array, and text is UTF-8."""
    plain = {}
    for name, value in attributes.items():
        single = value[0] if isinstance(value, np.ndarray) and value.shape == (1,) else value
        is_latin = isinstance(single, bytes) and single.decode(errors="ignore").encode() != single
        plain[name] = single.decode("latin-1") if is_latin else single
    return plain
