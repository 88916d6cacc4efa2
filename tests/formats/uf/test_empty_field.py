"""Some producers write an unfiltered field that they never fill."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from radar_qc import formats
from radar_qc.formats import uf
from radar_qc.pipeline import step
from radar_qc.settings import Settings
from radar_qc.simulate import SimulatedRadar
from radar_qc.state.site import SiteState
from radar_qc.volume import Field, Moment

VOLUME = SimulatedRadar(seed=2, elevations=(0.5, 1.5), gates=100, spacing_m=1000).volume()


def with_total(empty_rays, nothing=np.nan):
    def changed(sweep):
        echo = sweep.field(Moment.REFLECTIVITY)
        total = echo.decode().copy()
        total[:empty_rays] = nothing
        fields = {"total": Field(echo.gates, lambda: total), "filtered": echo}
        return replace(sweep, fields=fields, moments={Moment.REFLECTIVITY: "total", Moment.FILTERED: "filtered"})

    return formats.read(uf.encode(replace(VOLUME, sweeps=[*map(changed, VOLUME.sweeps)])))


def cleaned(volume):
    result = step(volume, SiteState(), Settings(), learn=False).cleaned
    return formats.read_cleaned(formats.write(result)).sweeps[0].reflectivity


@pytest.mark.parametrize(("empty_rays", "chosen"), [(10, "DZ"), (360, "CZ")])
def test_only_a_wholly_empty_field_is_passed_over(empty_rays, chosen):
    assert with_total(empty_rays).sweeps[0].moments[Moment.REFLECTIVITY] == chosen


@pytest.mark.parametrize("nothing", [np.nan, -32])
def test_the_rain_in_the_filtered_field_is_kept(nothing):
    expected = cleaned(formats.read(uf.encode(VOLUME)))
    assert np.isfinite(expected).sum() > 1000
    assert_array_equal(cleaned(with_total(360, nothing)), expected)
