"""Sweeps as the page draws them: a line of JSON, then planes of rays x gates with a byte for each bin, gzipped."""

import msgspec
import numpy as np
from isal import igzip
from matplotlib.colors import to_hex
from numpy.typing import NDArray

from radar_qc.classification.explain import WORDS
from radar_qc.cleaned import FIRST_REMOVED, NO_PROBABILITY
from radar_qc.geometry import Gates, nearest_ray
from radar_qc.plot import colours
from radar_qc.volume import Floats, Sweep

Codes = NDArray[np.uint8]
ZERO_DBZ, STEP_DB = -32.0, 0.5  # code 0 is no echo
SHOWN_DBZ = 0, 65  # beyond these the scale is too dark for a dark page
BEARINGS = 3600
UNCHANGED, NOW_REMOVED, NOW_KEPT = 1, 2, 3  # the codes of a plane of changes


def dbz_codes(dbz: Floats) -> Codes:
    """
    >>> dbz_codes(np.array([np.nan, -40, 0, 20.3, 200])).tolist()
    [0, 1, 64, 105, 255]
    """
    return np.fmax(np.clip((dbz - ZERO_DBZ) / STEP_DB + 0.5, 1, 255), 0).astype(np.uint8)


def pack(sweep: Sweep, gates: Gates, planes: dict[str, Codes], facts: dict[str, object], cells: int | None) -> bytes:
    """With `cells`, thinned to about so many gates and twice as many rays."""
    rays = np.argsort(sweep.azimuth)
    ray_step, gate_step = (max(len(rays) // (2 * cells), 1), max(gates.count // cells, 1)) if cells else (1, 1)
    rays, bearings = rays[::ray_step], 4 * cells if cells else BEARINGS
    ray, scanned = nearest_ray(sweep.azimuth[rays], (np.arange(bearings) + 0.5) * 360 / bearings)
    header = facts | {
        "planes": list(planes),
        "elevation": float(sweep.fixed_angle),
        "rays": len(rays),
        "gates": len(range(0, gates.count, gate_step)),
        "first_km": float(gates.first_m) / 1000,
        "spacing_km": float(gates.spacing_m) * gate_step / 1000,
        "ray_at": np.where(scanned, ray, -1).tolist(),  # at even steps of bearing
    }
    body = (plane[rays, ::gate_step].tobytes() for plane in planes.values())
    return igzip.compress(b"".join([msgspec.json.encode(header), b"\n", *body]), 1)


def legend() -> bytes:
    """What the codes mean."""
    low, high = colours.DBZ_RANGE
    dbz = np.clip(ZERO_DBZ + STEP_DB * np.arange(256), *SHOWN_DBZ)
    reasons = {
        int(reason): {"label": label, "colour": colour, "words": WORDS[reason]}
        for reason, (label, colour) in colours.REASONS.items()
    }
    scale = [to_hex(colour) for colour in colours.REFLECTIVITY((dbz - low) / (high - low))]
    return msgspec.json.encode(
        {
            "dbz": {"zero": ZERO_DBZ, "step": STEP_DB, "shown": SHOWN_DBZ, "colours": scale},
            "reasons": reasons,
            "changes": {UNCHANGED: "unchanged", NOW_REMOVED: "now removed", NOW_KEPT: "now kept"},
            "first_removed": int(FIRST_REMOVED),
            "no_probability": NO_PROBABILITY,
        }
    )
