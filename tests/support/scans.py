"""Small volumes made from arrays, for tests of the method."""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from radar_qc.pipeline import step
from radar_qc.settings import Settings
from radar_qc.simulate import SimulatedRadar
from radar_qc.simulate.radar import START
from radar_qc.state.site import SiteState
from radar_qc.volume import Field, Mode, Moment, Site, Sweep, Volume


def ppi(dbz, elevation=0.5, spacing_m=1000, azimuth=None, **others):
    """Other moments are named as Moment's members, in lower case."""
    rays = len(dbz)
    azimuth = (np.arange(rays) + 0.5) * 360 / rays if azimuth is None else np.asarray(azimuth, float)
    values = {Moment.REFLECTIVITY: dbz} | {Moment[name.upper()]: array for name, array in others.items()}
    fields = {str(moment): Field.of(np.asarray(array), spacing_m / 2, spacing_m) for moment, array in values.items()}
    time = np.full(rays, START.timestamp())
    return Sweep(Mode.PPI, elevation, azimuth, np.full(rays, elevation), time, fields, {m: str(m) for m in values})


def volume(*sweeps):
    return Volume(Site("TEST", 50, 5, 100), list(sweeps), "uf")


def dbz_of(sweep):
    return sweep.field(Moment.REFLECTIVITY).decode()


def edited(source, change):
    """The volume with change(dbz, sweep), which gives moments by name, applied to each sweep."""
    sweeps = []
    for sweep in source.sweeps:
        moments = {moment.name.lower(): sweep.field(moment).decode() for moment in sweep.moments}
        moments |= change(dbz_of(sweep).copy(), sweep)
        spacing = sweep.field(Moment.REFLECTIVITY).gates.spacing_m
        sweeps.append(ppi(moments.pop("reflectivity"), sweep.fixed_angle, spacing, sweep.azimuth, **moments))
    return replace(source, sweeps=sweeps)


def later(source, number, minutes=5):
    return replace(source, nominal=START + timedelta(minutes=minutes * number))


def widespread_rain(**options):
    return SimulatedRadar(**{"clutter": False, "bloom": False, "spoke": False, "rain_cover": 0.9} | options).volume()


def cleaned(source, state=None, **settings):
    return step(source, state or SiteState(), Settings(**settings), learn=False).cleaned.sweeps


def run(volumes, state=None, **settings):
    """The outcome of each volume in turn."""
    outcomes, state = [], state or SiteState()
    for each in volumes:
        outcomes.append(step(each, state, Settings(**settings)))
        state = outcomes[-1].state
    return outcomes
