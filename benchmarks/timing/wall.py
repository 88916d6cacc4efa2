"""Wall time from file to file, on the labelled UF volumes of a million bins or more that no code was tuned on."""

import time
from contextlib import suppress
from pathlib import Path
from statistics import median

from labelled import cases

from radar_qc import formats
from radar_qc.volume import Moment
from timing import peers
from timing.inputs import saved, unpacked
from timing.measure import Rows, clean, figure

_TUNED_ON = {"jabbeke-rain", "klot-2019"}
_COPIES, _RUNS = 16, 3


def wall(folder: Path) -> Rows:
    """Ours is each further volume of one `clean --jobs 1`. Every time is a median of three runs."""
    rows = []
    for case, packed in (cases("train") | cases("test")).items():
        data = unpacked(packed)
        if case in _TUNED_ON or _bins(data) < 1e6:
            continue
        paths = [saved(folder / "in" / f"{number}.uf", data) for number in range(_COPIES)]
        with suppress(IndexError):  # Py-ART cannot read a file whose later rays have fewer fields
            theirs = median(_by_peer(paths[0], folder / "peer.uf") for _ in range(_RUNS))
            one, many = (median(clean(some, folder).wall for _ in range(_RUNS)) for some in (paths[:1], paths))
            own = (many - one) / (_COPIES - 1)
            rows.append((1000 * own, 1000 * theirs, theirs / own))
            yield [case, *map(figure, rows[-1])]
    for summary in min, median, max:
        yield [f"{summary.__name__} of {len(rows)}", *(figure(summary(column)) for column in zip(*rows, strict=True))]


def _bins(data: bytes) -> int:
    fields = ((sweep, sweep.field(Moment.REFLECTIVITY)) for sweep in formats.read(data).sweeps)
    return sum(len(sweep.azimuth) * field.gates.count for sweep, field in fields if field)


def _by_peer(source: Path, target: Path) -> float:
    started = time.perf_counter()
    peers.clean_file(source, target)
    return time.perf_counter() - started
