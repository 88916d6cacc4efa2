from dataclasses import replace

import numpy as np

from radar_qc.cleaned import Cleaned, CleanedSweep
from radar_qc.volume import Field, Moment


def shadowed(volume, first, last, loss_db, from_km=10, under=1.0):
    """The volume with this much less reflectivity between two azimuths, behind an obstacle, on its low sweeps."""

    def weaken(sweep):
        field = sweep.fields["DZ"]
        inside = ((sweep.azimuth - first) % 360 < (last - first) % 360)[:, None] & (field.gates.range_km > from_km)
        dbz = field.decode() - loss_db * inside
        weakened = Field.of(np.where(dbz > -10, dbz, np.nan), field.gates.first_m, field.gates.spacing_m)
        return replace(sweep, fields=sweep.fields | {"DZ": weakened})

    return replace(volume, sweeps=[weaken(sweep) if sweep.fixed_angle < under else sweep for sweep in volume.sweeps])


def all_rain(volume):
    """A cleaning that keeps every echo."""

    def keep(field):
        dbz = field.decode()
        reason = np.isfinite(dbz).astype(np.uint8)
        return CleanedSweep(field.gates, dbz, np.where(reason, 100, 255).astype(np.uint8), reason)

    return Cleaned(volume, [keep(sweep.field(Moment.REFLECTIVITY)) for sweep in volume.sweeps])
