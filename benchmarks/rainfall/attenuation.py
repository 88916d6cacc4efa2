"""The estimate of attenuation from reflectivity alone, held to the one from PHIDP; and two radars in widespread rain.

OMP_NUM_THREADS=1 python benchmarks/rainfall/attenuation.py
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import xarray as xr
from common import DATA, cpu_seconds, rainfall, rms

from radar_qc import formats
from radar_qc.pipeline import step
from radar_qc.quality.attenuation import STEP_DB, path_attenuation
from radar_qc.quality.bands import C_BAND, S_BAND, X_BAND
from radar_qc.quality.index import with_quality
from radar_qc.rainfall.rates import ZR
from radar_qc.settings import Settings
from radar_qc.state.site import SiteState

CASES = {
    S_BAND: ("kcrp-2017", "kdmx-2022", "omkoi-2023-a"),
    C_BAND: ("corozal-2013", "king-2012", "lema-2022", "okinawa-2023"),
    X_BAND: ("bonn-2014-08", "bonn-2014-11"),
}


def cleaned(path):
    return step(formats.read_file(path), SiteState(), Settings(), learn=False).cleaned


print("RMS difference from the attenuation by PHIDP, in dB, over rain of 20 dBZ and more")
for band, cases in CASES.items():
    for case in cases:
        result = cleaned(DATA / f"labelled/{case}.uf.gz")
        sweep, bins, altitude = result.volume.sweeps[0], result.sweeps[0], result.volume.site.altitude_m
        by_phase, alone = (
            STEP_DB * path_attenuation(one, bins, band, altitude)[bins.reflectivity >= 20]
            for one in (sweep, replace(sweep, moments={}))
        )
        rain = [ZR().rate(bins.reflectivity[bins.reflectivity >= 20] + loss).sum() for loss in (by_phase, 0, alone)]
        print(
            f"{case:14} {band.name} band: uncorrected {rms(by_phase):.2f}, estimated {rms(by_phase - alone):.2f}; "
            f"in the rain's total, {rain[1] / rain[0] - 1:+.0%} and {rain[2] / rain[0] - 1:+.0%}"
        )

with tempfile.TemporaryDirectory() as name:
    for flag in "--no-attenuation", "--attenuation":
        files = sorted((DATA / "network/belgium").iterdir())
        rates = [rainfall(Path(name), path, "--crs", "EPSG:25831", "--cell-km", 2, flag).rain_rate[0] for path in files]
        one, other = (rate.where(rate > 0.5) for rate in xr.align(*rates))
        print(f"Helchteren against Jabbeke, {flag}: {rms(10 * np.log10(one / other)):.2f} dB")

omkoi = cleaned(DATA / "originals/uf/20230916170602.uf.gz")
print(
    f"The quality index of 2.3 million bins: {1000 * cpu_seconds(lambda: with_quality(omkoi, Settings()), 21):.1f} ms"
)
