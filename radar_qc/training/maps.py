"""Ground maps for training. Labelled volumes come singly, so each map is made from echo that is taken to be lasting."""

from datetime import UTC, datetime

import numpy as np
from numpy.random import Generator

from radar_qc.classification.groundmap import GroundLayer
from radar_qc.features.layer import Layer
from radar_qc.features.scene import Scene
from radar_qc.features.windows import to_length, window_mean
from radar_qc.training.scans import Scans, volume_of
from radar_qc.volume import Floats

_SOME_TIME = datetime(2000, 1, 1, tzinfo=UTC)


class MapMaker:
    """The maps of one radar. Some are young, and some have not yet seen the echo that a volume has."""

    def __init__(self, lasting: Scans, random: Generator) -> None:
        self._lasting = Scene(volume_of(lasting)).layers if lasting else []
        self._random, self._volumes = random, int(random.choice([4, 8, 20, 100, 100]))
        self._drift_db, self._spread_db = random.normal(0, 2), random.uniform(0.5, 4)
        self._holds_own, self._persistence = random.random() < 0.4, random.uniform(0, 1)

    def at(self, layer: Layer, other_share: Floats) -> GroundLayer:
        """`other_share` is the plane of how much of each cell is labelled as other echo."""
        random, blank = self._random, GroundLayer.blank(layer.elevation, _SOME_TIME)
        rows = len(blank.count)
        dbz = to_length(np.where((other_share > 0.5) & self._holds_own, layer.dbz, -np.inf), rows, -np.inf)
        source = min(self._lasting, key=lambda other: abs(other.elevation - layer.elevation), default=None)
        if source and layer.elevation < source.elevation + 0.8:
            dbz = np.maximum(dbz, to_length(np.where(source.echo, source.dbz, -np.inf), rows, -np.inf))
        mapped = np.isfinite(dbz)
        spread = self._spread_db * random.uniform(0.5, 1.5, dbz.shape)
        mean = np.where(mapped, dbz + self._drift_db + spread * random.standard_normal(dbz.shape), 0)
        share = mapped * np.clip(mean / 25 + random.uniform(0.2, 1.3, dbz.shape), 0.05, 1)
        return blank.filled(self._volumes, share, mean, spread, np.maximum(share, self._recent_echo(layer, rows)))

    def _recent_echo(self, layer: Layer, rows: int) -> Floats:
        """Echo has been moving over the radar for some of the last volumes, or has only just begun."""
        moved = np.roll(to_length(layer.echo, rows), self._random.integers(-8, 9, 2), axis=(0, 1))
        return np.minimum(window_mean(moved, 11, 7) * 1.5 * self._persistence, 1) if rows else moved
