"""wradlib on the labelled volumes, counted as benchmarks/skill.py counts. Needs the `benchmarks` extra."""

import warnings

import numpy as np
from labelled import cases
from wradlib import classify, dp

from radar_qc import formats
from radar_qc.cleaned import Cleaned, CleanedSweep
from radar_qc.training import scores
from radar_qc.training.scans import LabelledScan, scans_of, volume_of
from radar_qc.volume import Moment


def texture_filter(scan: LabelledScan) -> np.ndarray:
    dbz = np.nan_to_num(scan.dbz.astype(float), nan=-32)
    return ~classify.filter_gabella(dbz, wsize=5, thrsnorain=0, tr1=6, n_p=8, tr2=1.3)


def texture_filter_from_10_dbz(scan: LabelledScan) -> np.ndarray:
    return texture_filter(scan) & (scan.dbz >= 10)


def filter_then_depolarization(scan: LabelledScan) -> np.ndarray:
    """Kilambi's threshold of -12 dB under 35 dBZ, or the texture filter where there is no dual-pol."""
    passed = scan.moments.get(Moment.FILTERED, scan.dbz) > scan.dbz - 3
    if not {Moment.ZDR, Moment.RHOHV} <= scan.moments.keys():
        return passed & texture_filter(scan)
    ratio = dp.depolarization(scan.moments[Moment.ZDR], scan.moments[Moment.RHOHV].clip(max=0.9999))
    return passed & ~((ratio > -12) & (scan.dbz < 35))


def main() -> None:
    warnings.simplefilter("ignore")
    for use in ("train", "test"):
        totals = dict.fromkeys((texture_filter, texture_filter_from_10_dbz, filter_then_depolarization), scores.Score())
        for path in cases(use).values():
            scans = [scan for scan in scans_of(formats.read_file(path)) if not np.isnan(scan.labels).all()]
            volume, unused = volume_of(scans), np.empty((0, 0), np.uint8)
            for peer in totals:
                kept = [
                    CleanedSweep(scan.gates, np.where(peer(scan), scan.dbz, np.nan), unused, unused) for scan in scans
                ]
                totals[peer] += scores.score(volume, Cleaned(volume, [*kept]))
        print(f"{use:28}{scores.HEADER}", *(f"{peer.__name__:28}{score}" for peer, score in totals.items()), sep="\n")


if __name__ == "__main__":
    main()
