"""Real rain laid over real ground clutter, by models that never saw the radar of the clutter.

The rain is added in power, and RHOHV and PHIDP are those of the mixture. Clutter counts where it stands 10 dB above
the rain, and rain where it is 10 dB above the clutter, since in between neither can be restored exactly.
"""

from dataclasses import replace

import labelled
import numpy as np

from radar_qc import formats
from radar_qc.geometry import nearest_ray
from radar_qc.pipeline import step
from radar_qc.state.site import SiteState
from radar_qc.training import scores, variants
from radar_qc.training.scans import FILTERED, LABEL, Scans, Z, scans_of, volume_of
from radar_qc.volume import Moment

DUAL_POL_RAIN = "okinawa-2023", "klot-2021-snow", "kcrp-2017"
DUAL_POL_CLUTTER = "king-2012", "bornholm-2013", "omkoi-2023-a", "kdmx-2025-01"
RAIN = "helchteren-rain", "brisbane-2014", "vara-2011", "rost-2017", "lulea-2015"


def rain_of(case: str) -> Scans:
    return [scan.blanked(scan.labels == 0) for scan in scans_of(labelled.volume(case))]


def laid_over(clutter: Scans, rain: Scans, moments: set[Moment]) -> Scans:
    """On the clutter's geometry."""
    mixed = []
    for ground in clutter:
        source = min(rain, key=lambda scan: abs(scan.elevation - ground.elevation))
        rays = nearest_ray(source.azimuth, ground.azimuth)[0]
        dbz, labels = (source.gates.resample(source.moments[name][rays], ground.gates) for name in (Z, LABEL))
        is_rain = (labels == 1) & ~(ground.dbz > dbz - 10)
        truth = np.select([is_rain, (labels == 1) & (ground.dbz > dbz + 10)], [1, 0], np.nan).astype(np.float32)
        (both,) = variants.overlaid([ground], [source])
        mixed.append(replace(both, moments={name: both.moments[name] for name in moments} | {LABEL: truth}))
    return mixed


def main() -> None:
    print(" " * 48 + scores.HEADER)
    total = scores.Score()
    for case in DUAL_POL_CLUTTER:
        clutter = variants.ground_of(scans_of(labelled.volume(case))[:1])
        volumes = [volume_of(laid_over(clutter, rain_of(rain), {Z, *variants.DUAL_POL})) for rain in DUAL_POL_RAIN]
        score = sum((labelled.score(each, "all", labelled.unseen(case)) for each in volumes), scores.Score())
        print(f"{'dual-pol alone, ' + case:48}{score}")
        total += score
    print(f"{'dual-pol alone':48}{total}")

    series = sorted(
        map(formats.read_file, (labelled.DATA / "radar/originals/series-bornholm").iterdir()), key=lambda v: v.time
    )
    settings, state = labelled.unseen("bornholm-2013"), SiteState()
    for volume in series[:-1]:
        state = step(scores.shown(volume, "z"), state, settings).state
    clutter = [scan.blanked(scan.moments[FILTERED] > scan.dbz - 10) for scan in scans_of(series[-1])]
    mixtures = [replace(volume_of(laid_over(clutter[:5], rain_of(rain), {Z})), site=series[-1].site) for rain in RAIN]
    for title, known in ("reflectivity alone, no map", None), ("reflectivity alone, Bornholm's map", state):
        each = [labelled.score(volume, "z", settings, known) for volume in mixtures]
        for rain, score in zip(RAIN, each, strict=True):
            print(f"  {rain:46}{score}")
        print(f"{title:48}{sum(each, scores.Score())}")


if __name__ == "__main__":
    main()
