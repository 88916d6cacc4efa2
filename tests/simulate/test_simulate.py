from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from radar_qc.pipeline import step
from radar_qc.settings import Settings
from radar_qc.simulate import START, SimulatedRadar
from radar_qc.state.site import SiteState
from radar_qc.volume import Site

NOTHING = {"rain": False, "clutter": False, "bloom": False, "spoke": False}


def only(radar, kind, **options):
    return replace(radar, **NOTHING | {kind: True} | options)


def field(radar, name="DZ", sweep=0, minutes=0):
    return radar.volume(START + timedelta(minutes=minutes)).sweeps[sweep].fields[name].decode()


def test_the_seed_and_the_time_decide_the_bytes(radar):
    assert radar.uf() == replace(radar).uf(START.replace(tzinfo=None))
    assert radar.uf() != replace(radar, seed=3).uf()
    assert [volume.time - START for volume in radar.series(2)] == [timedelta(0), timedelta(minutes=5)]


def test_with_every_switch_off_there_is_no_echo(radar):
    empty = replace(radar, **NOTHING, dual_pol=True, doppler=True, labels=True).volume()
    assert all(np.isnan(each.decode()).all() for each in empty.sweeps[0].fields.values())


@pytest.mark.parametrize(("kind", "least", "most"), [("rain", 0, 0.6), ("clutter", 0.95, 1)])
def test_rain_moves_and_clutter_stays(radar, kind, least, most):
    now, later = (field(only(radar, kind), minutes=minutes) > 10 for minutes in (0, 60))
    assert least <= (now & later).sum() / (now | later).sum() <= most


@pytest.mark.parametrize(("kind", "label"), [("rain", 1), ("clutter", 0), ("bloom", 0), ("spoke", 0)])
def test_labels_and_rhohv_tell_the_truth(radar, kind, label):
    alone = only(radar, kind, labels=True, dual_pol=True)
    assert set(field(alone, "LB")[~np.isnan(field(alone))]) == {label}
    assert (np.nanmedian(field(alone, "RH")) > 0.95) == label


def test_rain_cover(radar):
    assert (field(only(radar, "rain", rain_cover=1)) > 10).mean() > 0.99


def test_a_model_trained_on_real_radars_treats_it_sensibly(radar):
    volume = replace(radar, labels=True).volume()
    kept = ~np.isnan(step(radar.volume(), SiteState(), Settings(), learn=False).cleaned.sweeps[0].reflectivity)
    label = volume.sweeps[0].fields["LB"].decode()
    assert kept[label == 1].mean() > 0.9
    assert kept[label == 0].mean() < 0.3


def test_neighbours_see_the_same_rain_where_they_overlap():
    west = SimulatedRadar(elevations=(0.5,), gates=100, spacing_m=1000, rain_cover=0.7, clutter=False, bloom=False)
    east = west.neighbour(Site("EAST", 47.0, 8 + 100 / (111.2 * np.cos(np.radians(47))), 400), seed=5)
    seen = [
        np.concatenate([volume.sweeps[0].fields["DZ"].decode()[ray] for volume in radar.series(4, minutes=60)])
        for radar, ray in ((west, 90), (east, 269))
    ]
    difference = seen[0].reshape(4, -1) - seen[1].reshape(4, -1)[:, ::-1]
    assert np.nanmedian(np.abs(difference)) < 2 < np.nanmedian(np.abs(seen[0] - seen[1]))
