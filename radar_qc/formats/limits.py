"""The most that one volume may hold, in any format. Past these it is refused before its fields are decoded."""

from radar_qc.errors import InputError
from radar_qc.volume import Mode, Volume

MAX_BYTES = 600_000_000  # of a file, before and after decompression
MAX_SWEEPS = 1_000
MAX_RAYS = 200_000  # in all sweeps together
MAX_GATES = 20_000  # on one ray
MAX_FIELDS = 64  # on one sweep
MAX_BINS = 50_000_000  # rays x gates, in all sweeps together
MAX_VALUES = MAX_BYTES // 2  # the same, in all fields together
# Cleaning works on cells of a fixed size, so its memory follows the range that is covered, however few the gates.
MAX_GATE_M = 10_000
MAX_RANGE_KM = 30_000  # of all sweeps together


def check(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"too large: {count:,} {what}, and the limit is {limit:,}")


def count_values(volume: Volume) -> int:
    return sum(len(sweep.azimuth) * field.gates.count for sweep in volume.sweeps for field in sweep.fields.values())


def check_volume(volume: Volume) -> None:
    check(len(volume.sweeps), MAX_SWEEPS, "sweeps")
    rays = bins = 0
    for sweep in volume.sweeps:
        gates = [field.gates.count for field in sweep.fields.values()]
        check(len(gates), MAX_FIELDS, "fields")
        check(max(gates, default=0), MAX_GATES, "gates on a ray")
        rays += len(sweep.azimuth)
        bins += len(sweep.azimuth) * max(gates, default=0)
    check(rays, MAX_RAYS, "rays")
    check(bins, MAX_BINS, "bins")
    check(count_values(volume), MAX_VALUES, "values")
    axes = [{field.gates for field in sweep.fields.values()} for sweep in volume.sweeps if sweep.mode is Mode.PPI]
    check(round(max((gates.spacing_m for own in axes for gates in own), default=0)), MAX_GATE_M, "m between gates")
    reaches = (max((gates.first_m + gates.count * gates.spacing_m for gates in own), default=0) for own in axes)
    check(round(sum(reaches) / 1000), MAX_RANGE_KM, "km of range in all sweeps together")
