"""Skill on the `test` radars when their data are made poorer, with all the moments that remain and with dBZ alone."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from labelled import cases

from radar_qc import formats
from radar_qc.pipeline import step
from radar_qc.settings import Settings
from radar_qc.state.site import SiteState
from radar_qc.training import scores
from radar_qc.training.scans import LabelledScan, scans_of, volume_of
from radar_qc.volume import Moment

Z, FILTERED = Moment.REFLECTIVITY, Moment.FILTERED
RANDOM = np.random.default_rng(0)
Fault = Callable[[list[LabelledScan]], list[LabelledScan]]


def each(change: Callable[[LabelledScan, np.ndarray], np.ndarray], *moments: Moment) -> Fault:
    return lambda scans: [
        scan.changed({name: change(scan, scan.moments[name]) for name in moments if name in scan.moments})
        for scan in scans
    ]


def noise_power(scan: LabelledScan) -> np.ndarray:
    """Of a receiver whose noise is 0 dBZ at 100 km."""
    return (np.maximum(scan.gates.range_km, 0.1) / 100) ** 2


def with_noise(scan: LabelledScan, dbz: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.nan_to_num(10 ** (dbz / 10)) + noise_power(scan) * RANDOM.gamma(16, 1 / 16, dbz.shape))


def with_gaps(_: LabelledScan, values: np.ndarray) -> np.ndarray:
    return np.where(RANDOM.random(values.shape) < 0.5, np.nan, values)


FAULTS: dict[str, Fault] = {
    "none": lambda scans: scans,
    "Z 3 dB high": each(lambda _, dbz: dbz + 3, Z, FILTERED),
    "Z 3 dB low": each(lambda _, dbz: dbz - 3, Z, FILTERED),
    "ZDR 1 dB high": each(lambda _, zdr: zdr + 1, Moment.ZDR),
    "ZDR 1 dB low": each(lambda _, zdr: zdr - 1, Moment.ZDR),
    "RHOHV uncorrected": each(lambda scan, rho: rho / (1 + noise_power(scan) / 10 ** (scan.dbz / 10)), Moment.RHOHV),
    "noise left in": each(with_noise, Z, FILTERED),
    "half the moments' bins": each(with_gaps, Moment.VELOCITY, Moment.WIDTH, Moment.ZDR, Moment.RHOHV, Moment.PHIDP),
    "lowest sweep alone": lambda scans: scans[:1],
    "a 90 degree sector": lambda scans: [
        replace(scan, azimuth=scan.azimuth[rays], moments={name: values[rays] for name, values in scan.moments.items()})
        for scan in scans
        for rays in [scan.azimuth < 90]
    ],
}


def main() -> None:
    test = [scans_of(formats.read_file(path)) for path in cases("test").values()]
    print(f"{'':30}{scores.HEADER}")
    for name, fault in FAULTS.items():
        volumes = [volume_of(fault(scans)) for scans in test]
        for fields in ("z", "all"):
            results = (step(scores.shown(volume, fields), SiteState(), Settings(), learn=False) for volume in volumes)
            each_score = (scores.score(volume, result.cleaned) for volume, result in zip(volumes, results, strict=True))
            print(f"{name:25}{fields:5}{sum(each_score, scores.Score())}")


if __name__ == "__main__":
    main()
