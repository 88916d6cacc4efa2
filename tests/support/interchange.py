"""Helpers for the tests of every format but UF."""

import io
from dataclasses import replace

import h5py
import numpy as np

from radar_qc import formats
from radar_qc.cleaned import NO_PROBABILITY, Cleaned, CleanedSweep, Quality, Reason
from radar_qc.settings import Settings
from radar_qc.simulate import SimulatedRadar
from radar_qc.volume import Moment

# One file of each kind, under the real data's radar/originals.
ODIM = [
    "odim/IDR66_20141206_094829.vol.h5",  # no Conventions; nodata equals undetect
    "odim/T_PAGZ35_C_ENMI_20170421090837.hdf",  # rays and bins change between sweeps
    "odim/T_PAGZ41_C_LZIB_20130313075500.hdf",  # attributes stored as arrays
    "odim/bejab.pvol.hdf",
    "odim/pvol_seang_20090501T120000Z.h5",  # Latin-1 text; gate spacing changes
    "odim/rix_volume.h5",  # no Conventions; 361 rays
    "odim/var-20111127T194500Z.h5",  # has a quality group
    "odim/volume.h5",
    "scans-avesnes/T_PAZE63_C_LFPW_20230420065446.h5",
    "series-bornholm/0370dfb7-f398-4984-9db6-966938577f2b.h5",
]
CFRADIAL = ["cfradial/MLL2217907250U.001.nc", "cfradial/cfrad_GOA210515003646-IMD-C.nc"]
NEXRAD = ["nexrad/KDMX20220305_232324.bin", "nexrad/KDMX20250101_225441_V06", "nexrad/KLIX20050828_180149.gz"]
SIGMET = "sigmet/LMI171018_squallline.RAW"
RAINBOW = "rainbow/sample_rainbow_5_59.vol"
SMALL_RADAR = SimulatedRadar(elevations=(0.5, 1.5), rays=90, gates=80, spacing_m=1500, doppler=True)


def striped(volume):
    """A cleaning that depends on the value alone: of every 10 dB, 6 are kept, 2 are dry and 2 are unknown."""
    results = []
    for sweep in volume.sweeps:
        field = sweep.field(Moment.REFLECTIVITY)
        results.append(field and _striped(field))
    return Cleaned(volume, results)


def _striped(field):
    values = field.decode()
    band = (values + 0.125) % 10
    reasons = [Reason.PRECIPITATION, Reason.GROUND, Reason.OBSCURED]
    reason = np.select([band < 6, band < 8, band <= 10], reasons, Reason.NO_ECHO).astype(np.uint8)
    percent = np.where(np.isnan(values), NO_PROBABILITY, 100 - np.floor(band) * 10).astype(np.uint8)
    kept = np.where(band < 6, values, np.float32(np.nan))
    return CleanedSweep(field.gates, kept, percent, reason, fading(kept))


def fading(kept):
    """A quality that falls with range, with 1.25 dB of correction."""
    index = np.broadcast_to((100 - np.arange(kept.shape[1]) % 90).astype(np.uint8), kept.shape)
    parts = {"beam": np.broadcast_to(np.uint8(100), kept.shape), "blockage": index}
    return Quality(index, parts, kept + np.float32(1.25))


def written(volume, format, **settings):
    return bytes(formats.write(striped(volume), Settings(format=format, **settings)))


def edited(data, change):
    """An HDF5 file after `change(file)`."""
    stream = io.BytesIO(data)
    with h5py.File(stream, "r+") as file:
        change(file)
    return stream.getvalue()


def in_time_order(volume):
    return replace(volume, sweeps=sorted(volume.sweeps, key=lambda sweep: sweep.time.min()))


def ray_order(azimuth, elevation, is_rhi=False):
    return np.argsort(np.asarray(elevation if is_rhi else np.mod(azimuth, 360), np.float32), kind="stable")


def order_of(sweep):
    return ray_order(sweep.azimuth, sweep.elevation, sweep.mode == "rhi")


def assert_angles(actual, expected, tolerance=0.01):
    assert np.abs((np.asarray(actual) - expected + 180) % 360 - 180).max() <= tolerance


def at_ranges(values, gates, metres):
    """The values at these ranges, NaN outside the gates."""
    index = np.floor((np.asarray(metres, float) - gates.first_m) / gates.spacing_m + 0.499).astype(int)
    return np.where((index >= 0) & (index < gates.count), values[:, index.clip(0, gates.count - 1)], np.nan)


def assert_same_volume(actual, expected, tolerance=1e-4):
    """The same site, rays, gates and moments, though the rays may be in another order."""
    position = [[each.site.latitude, each.site.longitude, each.site.altitude_m] for each in (actual, expected)]
    np.testing.assert_allclose(*position, atol=1e-4)
    for ours, theirs in zip(actual.sweeps, expected.sweeps, strict=True):
        mine, other = order_of(ours), order_of(theirs)
        assert (ours.mode, set(ours.moments)) == (theirs.mode, set(theirs.moments))
        assert_angles(ours.fixed_angle, theirs.fixed_angle)
        assert_angles(ours.azimuth[mine], theirs.azimuth[other])
        assert_angles(ours.elevation[mine], theirs.elevation[other])
        np.testing.assert_allclose(ours.time[mine], theirs.time[other], rtol=0, atol=0.01)
        for moment in theirs.moments:
            field, model = ours.field(moment), theirs.field(moment)
            np.testing.assert_allclose(field.gates.range_km, model.gates.range_km, atol=1e-4)
            np.testing.assert_allclose(field.decode()[mine], model.decode()[other], atol=tolerance)
