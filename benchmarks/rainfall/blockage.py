"""Beam blockage by terrain at Monte Lema and Omkoi, beside wradlib.

OMP_NUM_THREADS=1 python benchmarks/rainfall/blockage.py
"""

import warnings

import numpy as np
import wradlib
from common import DATA, cpu_seconds

from radar_qc import formats
from radar_qc.geography.dem import terrain_files
from radar_qc.geography.rasters import read_dem
from radar_qc.quality.terrain import Horizon, horizon_of
from radar_qc.volume import Moment

CASES = {"Lema": ("lema-2022", "*.hgt.zip"), "Omkoi": ("omkoi-2023-a", "omkoi.tif")}
BEAM_WIDTH = 1.0


def by_wradlib(dem, site, sweep):
    """As in wradlib's example of beam blockage, on the sweep's own rays.

    The terrain is handed over with south first: wradlib 2.9 reads a grid with north first one row off.
    """
    ranges = 1000 * sweep.field(Moment.REFLECTIVITY).gates.range_km.clip(1e-3)
    place = site.longitude, site.latitude, site.altitude_m
    bins = wradlib.georef.spherical_to_proj(ranges, sweep.azimuth, sweep.fixed_angle, place)
    box = bins[..., 0].min(), bins[..., 1].min(), bins[..., 0].max(), bins[..., 1].max()
    columns, rows = (dem.grid.x >= box[0]) & (dem.grid.x <= box[2]), (dem.grid.y >= box[1]) & (dem.grid.y <= box[3])
    cells = np.stack(np.meshgrid(dem.grid.x[columns], dem.grid.y[rows]), axis=-1)
    heights = np.nan_to_num(dem.values[np.ix_(rows, columns)])
    terrain = wradlib.ipol.map_coordinates(cells[::-1], heights[::-1], bins[..., :2], order=3, prefilter=False)
    hidden = wradlib.qual.beam_block_frac(terrain, bins[..., 2], wradlib.util.half_power_radius(ranges, BEAM_WIDTH))
    return wradlib.qual.cum_beam_block_frac(np.ma.masked_invalid(hidden))


def by_us(horizon, sweep):
    percent = horizon.blockage(sweep, sweep.field(Moment.REFLECTIVITY).gates, BEAM_WIDTH)
    return 0 if percent is None else percent / 100


def compare(name, case, tiles):
    volume, setting = formats.read_file(DATA / f"labelled/{case}.uf.gz"), str(DATA / "terrain" / tiles)
    site, dem = volume.site, read_dem(terrain_files(setting))
    for sweep in volume.sweeps[:3]:
        theirs = by_wradlib(dem, site, sweep)
        error = np.abs(by_us(horizon_of(setting, site), sweep) - theirs)
        print(
            f"{name} at {sweep.fixed_angle:4.1f} degrees: mean blockage {theirs.mean():.3f}; difference: "
            f"mean {error.mean():.4f}, 99th percentile {np.quantile(error, 0.99):.3f}, most {error.max():.2f}"
        )

    def ours(sweeps):
        horizon = Horizon(dem, site)
        return [by_us(horizon, sweep) for sweep in sweeps]

    for sweeps in volume.sweeps[:1], volume.sweeps:
        own = cpu_seconds(lambda: ours(sweeps))  # noqa: B023
        peer = cpu_seconds(lambda: [by_wradlib(dem, site, sweep) for sweep in sweeps], 2)  # noqa: B023
        print(f"  {len(sweeps)} sweeps: {1000 * own:.1f} ms, wradlib {1000 * peer:.0f} ms: {peer / own:.0f} times")
    print(
        f"  reading the terrain, which both need: {1000 * cpu_seconds(lambda: read_dem(terrain_files(setting))):.0f} ms"
    )


warnings.simplefilter("ignore")
for name, (case, tiles) in CASES.items():
    compare(name, case, tiles)
