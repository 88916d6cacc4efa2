"""Replay, both services and the dashboard's pictures, on the Omkoi volume. All of them learn."""

import io
import shutil
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

import pyart
from matplotlib.figure import Figure
from service.rig import Command, FolderSite, cpu_seconds, kafka_site, omkoi_series, scratch, wait_for

from radar_qc import formats
from radar_qc.settings import site_key
from radar_qc_streaming.core.messages import Result
from radar_qc_streaming.kafka.publisher import store_input
from support.pages import Web
from timing.cleaning import chain_and_floor
from timing.inputs import omkoi_files
from timing.measure import Rows, Usage, clean, floor, replay, row, seconds

WARMING, COUNT = 3, 33  # volumes that are not timed, and volumes in all


def services(folder: Path) -> Rows:
    paths = omkoi_files(folder / "archive", COUNT)
    beside = chain_and_floor(paths[0], folder / "out")

    def further(command: Callable[..., Usage]) -> float:
        few, many = (min(command(paths[:count], folder).cpu for _ in range(3)) for count in (WARMING, COUNT))
        return (many - few) / (COUNT - WARMING)

    def beside_clean(job: str, own: float) -> list[str]:
        return row(f"{job}, {own / cleaning:.1f} times `clean`", own, *beside)

    yield row("`clean`, which does not learn", cleaning := further(clean), *beside)
    yield beside_clean("`replay`", further(replay))

    with scratch() as (place, commands):
        site = FolderSite(place, commands)
        web = Web(site.serve("--port", 0))
        each = _each(web.command, lambda index: shutil.copy(paths[index], site.inbox))
        yield beside_clean("`serve --watch`", each)
        yield _picture(web, site.events(Result), paths[0])

    with kafka_site(partitions=1) as (_, site):
        radar = site_key(formats.read_file(paths[0]).site)
        notices = [store_input(site.publisher.store, radar, *scan) for scan in omkoi_series(COUNT)]
        yield beside_clean("`serve --kafka`", _each(site.serve("--port", 0), lambda i: site.publisher.send(notices[i])))


def _each(service: Command, send: Callable[[int], object]) -> float:
    """The service's CPU time for a volume of a backlog."""

    def after(start: int, stop: int) -> float:
        for index in range(start, stop):
            send(index)
        wait_for(lambda: service.output.count("of the echo removed") == stop, explain=lambda: service.output)
        return cpu_seconds(service)

    before = after(0, WARMING)
    return (after(WARMING, COUNT) - before) / (COUNT - WARMING)


def _picture(web: Web, results: list[Result], path: Path) -> list[str]:
    """Wall time for the lowest sweep, of another volume each time, so that nothing is at hand."""
    sweeps = cycle(f"/api/radars/{result.radar}/volumes/{result.id}/sweep" for result in results)

    def by_pyart() -> None:
        display, figure = pyart.graph.RadarDisplay(pyart.io.read_uf(str(path))), Figure()
        display.plot_ppi("reflectivity", ax=figure.subplots(), fig=figure)
        figure.savefig(io.BytesIO())

    size = len(web.body(next(sweeps)))
    own = seconds(lambda: web.body(next(sweeps)), time.perf_counter)
    return row("a sweep for the dashboard (wall)", own, {"Py-ART's plot": seconds(by_pyart)}, floor(path, size))
