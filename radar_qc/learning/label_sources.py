"""Where labels come from. No teacher looks at the model's answer."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from radar_qc.classification.networks import MIXED_DBZ, MIXED_RHOHV, MIXED_TDBZ
from radar_qc.features.evidence import Evidence
from radar_qc.features.grid import AZIMUTHS
from radar_qc.features.layer import Layer
from radar_qc.features.scene import SAME_ELEVATION
from radar_qc.features.sums import cell_sums
from radar_qc.features.windows import small_means
from radar_qc.learning.actions import Label
from radar_qc.volume import Mask, Moment

RAIN, OTHER, UNSURE = 1, 0, -1
MAX_SPECKLED = 0.08  # the share of labels that those around them may contradict
Labels = NDArray[np.int8]  # one for each of a layer's cells with echo


def lessons(evidence: Evidence, labels: Sequence[Label], *, automatic: bool = True) -> Iterator[tuple[str, Labels]]:
    """Each teacher's labels, most trusted first. A cell is labelled by the first teacher that is sure of it."""
    said = {"operator": _operator(evidence.layer, labels)}
    if automatic:
        said |= {"labels": _labelled(evidence.layer), "filter": _filter(evidence), "dualpol": _dual_pol(evidence)}
    taken = np.zeros(len(evidence.layer.cells), bool)
    for teacher, given in said.items():
        if given is not None:
            given[taken] = UNSURE
            taken |= given != UNSURE
            yield teacher, given


def _labels(rain: Mask, other: Mask) -> Labels:
    return (2 * rain + (other & ~rain) - 1).astype(np.int8)


def _operator(layer: Layer, labels: Sequence[Label]) -> Labels | None:
    """A later label overrules an earlier one."""
    given = np.full(len(layer.cells), UNSURE, np.int8)
    for label in labels:
        if label.elevation is None or abs(label.elevation - layer.elevation) <= SAME_ELEVATION:
            given[_inside(layer, label.region) if label.region else slice(None)] = label.rain
    return given if labels else None


def _inside(layer: Layer, corners: Sequence[tuple[float, float]]) -> Mask:
    """By the even-odd rule."""
    distance = (layer.cell_rows + 0.5) * np.cos(np.radians(layer.elevation))
    bearing = np.radians(layer.cells % AZIMUTHS + 0.5)
    east, north = distance * np.sin(bearing), distance * np.cos(bearing)
    inside = np.zeros(len(east), bool)
    for (x1, y1), (x2, y2) in zip(corners, [*corners[1:], corners[0]], strict=True):
        if y1 != y2:
            inside ^= ((y1 > north) != (y2 > north)) & (east < x1 + (north - y1) * (x2 - x1) / (y2 - y1))
    return inside


def _labelled(layer: Layer) -> Labels | None:
    """A field of labels. True labels come in patches, so a field that is speckled all over is not used."""
    field = layer.sweep.field(Moment.LABEL)
    if field is None or not field.gates.count:
        return None
    sums = cell_sums(field.decode(), 0, 1, layer.grid_of(field), layer.rows)
    cover, rain = (layer.at(plane) for plane in sums)
    cover_around, rain_around = small_means(sums, layer.cells)
    mostly_rain = rain_around > 0.5 * cover_around
    if np.where(mostly_rain, cover - rain, rain).sum() > MAX_SPECKLED * cover.sum():
        return None
    return _labels((rain > 0.6 * cover) & mostly_rain, (rain < 0.4 * cover) & ~mostly_rain)


def _filter(evidence: Evidence) -> Labels | None:
    """What loses 10 dB to the clutter filter is clutter. What the filter passes may be anything."""
    if not evidence.filtering:
        return None
    clutter = evidence.layer.at(evidence.filtering["cut"]) >= 10
    return _labels(np.zeros_like(clutter), clutter)


def _dual_pol(evidence: Evidence) -> Labels | None:
    """A low RHOHV is not believed in weak signal, in hail or up at the melting layer, nor a high one in clear air."""
    if not (rhohv := evidence.rhohv):
        return None
    layer, medium = evidence.layer, rhohv.medium[0]
    rain = rhohv.present & (rhohv.mean > 0.96) & (medium > 0.93)
    other = rhohv.present & (rhohv.mean < 0.78) & (medium < 0.82)
    if phidp := evidence.phidp:
        rain, other = rain & ~(phidp.present & (phidp.step > 10)), other & ~(phidp.present & (phidp.step < 10))
    mixed = rhohv.present & (rhohv.mean > MIXED_RHOHV)  # without these, all it taught near the radar would be birds
    if evidence.zdr:
        rain, mixed = rain & (evidence.zdr.mean < 4), mixed & (evidence.zdr.mean < 2.5)
    dbz, height = layer.cell_dbz, layer.at(layer.height_km)
    strong_signal = dbz > layer.at(20 * np.log10(layer.range_km / 100) + 17)
    smooth = layer.at(evidence.reflectivity["TDBZ"]) < MIXED_TDBZ
    return _labels(
        (layer.at(rain) > 0) & (rhohv.own > 0.95) & ((dbz > 10) | (height > 2))
        | (layer.at(mixed) > 0) & (rhohv.own > 0.9) & (dbz > MIXED_DBZ) & smooth,
        (layer.at(other) > 0) & (rhohv.own < 0.85) & strong_signal & (dbz < 35) & (height < 3),
    )
