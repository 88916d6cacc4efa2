"""Which variants are made of each labelled volume."""

from collections.abc import Callable, Iterator

from numpy.random import Generator

from radar_qc.training import synthetic
from radar_qc.training.scans import LabelledScan, with_spread_labels
from radar_qc.training.variants import degraded, ducted, overlaid, rain_moved_in, rescanned, without

_REAL = 10
VARIANTS = _REAL + 8


def variants_of(
    scans: list[LabelledScan], partner: Callable[[], tuple[str, list[LabelledScan]]], random: Generator
) -> Iterator[tuple[set[str], list[LabelledScan]]]:
    """Each variant, with the other radars whose echo is in it. `partner` gives another volume and its radar."""
    scans = with_spread_labels(scans)
    wet = any((scan.labels == 1).any() for scan in scans)

    def again(source: list[LabelledScan] = scans) -> list[LabelledScan]:
        return rescanned(source, random, random.uniform(-8, 4) if wet else random.uniform(-6, 7))

    def finished(variant: list[LabelledScan], cluttered: bool = False) -> tuple[set[str], list[LabelledScan]]:
        if not cluttered:
            return set(), degraded(variant, random)
        radar, other = partner()
        clutter = with_spread_labels(rescanned(without(other, label=1), random, random.uniform(-8, 6)))
        return {radar}, degraded(overlaid(variant, clutter), random)

    yield set(), scans
    for number in range(_REAL):
        yield finished(again(rain_moved_in(scans, random) if wet and number % 3 == 0 else scans), number % 4 == 1)
    if _has_ground_clutter(scans):
        yield finished(again(ducted(without(scans, label=1), random)))
    for make in (synthetic.stratiform, synthetic.showers, synthetic.storms, synthetic.bloom):
        yield finished(make(again(), random), random.random() < 0.5)
    for make in (synthetic.interference, synthetic.specks):
        variant = again()
        yield finished(overlaid(variant, make(variant, random)))


def _has_ground_clutter(scans: list[LabelledScan]) -> bool:
    """Blooms seldom reach 40 dBZ."""
    return bool(((scans[0].labels == 0) & (scans[0].dbz > 40)).sum() > 100)
