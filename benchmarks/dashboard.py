"""What the page costs cleaning, and how quickly it shows things: python benchmarks/dashboard.py [cost|opening|network]

Needs Linux, Chromium and an otherwise idle machine.
"""

import itertools
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path
from statistics import median, quantiles

from msgspec.structs import replace
from service.rig import OMKOI, FolderSite, cpu_seconds, megabytes, omkoi_series, scratch

from radar_qc_streaming.core.manifest import Manifest
from radar_qc_streaming.core.messages import Result, new_id, now
from radar_qc_streaming.folder.journal import Journal
from support.pages import Web, chromium, painters

ORIGINALS = OMKOI.parents[1]
ROUNDS, BURST = 16, 12
OPENED = {
    "Helchteren, two ODIM files": "series-helchteren/20200207130000.*",
    "Bornholm, ODIM": "series-bornholm/0370*",
    "Des Moines, NEXRAD": "nexrad/KDMX20220305*",
    "Omkoi, 38 MB of UF": f"uf/{OMKOI.name}",
}
# From a click on a tile to the frame after both pictures are painted.
OPEN = """(radar) => new Promise((resolve) => {
    const started = performance.now();
    const check = () => document.querySelector(".scopes")?.dataset.volume
        ? setTimeout(() => resolve((performance.now() - started) / 1000)) : requestAnimationFrame(check);
    document.querySelector(`.tile[title="${radar}"]`).click();
    check();
})"""


def timed(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


@contextmanager
def watching(web: Web, results: list[Result]) -> Iterator[None]:
    """Far more than an operator could: sweeps and explanations of ever other volumes, without a pause."""
    stop = threading.Event()

    def watch() -> None:
        for turn, result in enumerate(itertools.cycle(results)):
            volume = f"/api/radars/{result.radar}/volumes/{result.id}"
            paths = "/api/network", *[f"{volume}/sweep"] * 8, f"{volume}/bin?index=0&azimuth={turn % 360}&range_km=9"
            for path in paths:
                if stop.is_set():
                    return
                web.body(path)

    (thread := threading.Thread(target=watch)).start()
    yield
    stop.set()
    thread.join()


def cost(folder: Path, site: FolderSite) -> None:
    """Bursts of volumes, in turn unwatched and watched."""
    web, series = Web(site.serve("--port", 0)), omkoi_series(4 * ROUNDS * BURST + BURST)

    def burst() -> tuple[float, float, list[Result]]:
        before = len(site.events(Result))
        for name, data in itertools.islice(series, BURST):
            (folder / name).write_bytes(data)
        os.sync()
        cpu = cpu_seconds(web.command)
        for path in sorted(folder.glob("*.uf")):
            path.rename(site.inbox / path.name)
        while web.command.output.count("of the echo removed") < before + BURST:
            time.sleep(0.05)
        results = site.events(Result)[before:]
        wall = (results[-1].published - results[0].published).total_seconds() / (BURST - 1)
        return wall, (cpu_seconds(web.command) - cpu) / BURST, results

    def clear(results: list[Result]) -> None:
        for result, place in itertools.product(results, (site.inbox, site.out)):
            (place / result.name).unlink()

    last = burst()[2]
    with watching(web, last):
        time.sleep(10)  # the painter starts
    for title in "with a core to spare", "on one core":
        quiet, watched = [], []
        for _ in range(ROUNDS):
            *figures, shown = burst()
            quiet.append(figures)
            clear(last)
            with watching(web, shown):
                *figures, last = burst()
            watched.append(figures)
            clear(shown)
        for column, kind in enumerate(("wall", "the service's CPU")):
            low, middle, high = quantiles(
                one[column] / other[column] - 1 for one, other in zip(watched, quiet, strict=True)
            )
            each = median(one[column] for one in quiet)
            print(f"{title}, {kind}: {each:.3f} s a volume, watched {middle:+.1%} (quartiles {low:+.1%}, {high:+.1%})")
        for pid in web.command.pid, *painters(web.command):
            for task in Path(f"/proc/{pid}/task").iterdir():
                os.sched_setaffinity(int(task.name), {0})


def opening(_: Path, site: FolderSite) -> None:
    """In turn, so that neither the page nor the painter has the volume at hand."""
    web, results = Web(site.serve("--port", 0)), {}
    for title, pattern in OPENED.items():
        for path in ORIGINALS.glob(pattern):
            shutil.copy(path, site.inbox)
        results[title] = site.wait_for(len(results) + 1)[-1]
    seconds: dict[str, list[tuple[float, float]]] = {title: [] for title in OPENED}
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        for _round, (title, result) in itertools.product(range(7), results.items()):
            page.goto(f"{web.url}#/")
            page.wait_for_function("() => document.querySelectorAll('.thumbnail:not([width=\"1\"])').length == 4")
            opened = page.evaluate(OPEN, result.radar)
            page.wait_for_selector("text=in use")
            explain = f"/api/radars/{result.radar}/volumes/{result.id}/bin?index=0&azimuth=1&range_km=9"
            seconds[title].append((opened, timed(lambda: web.body(explain))))  # noqa: B023
    for title, rows in seconds.items():
        opened, explained = zip(*rows, strict=True)
        print(
            f"{title}: opens in {median(opened):.2f} s (at worst {max(opened):.2f}), a bin in {median(explained):.2f} s"
        )


def network(_: Path, site: FolderSite) -> None:
    """A restart on a day of 200 radars. Their events are copies of one."""
    web = Web(site.serve("--port", 0))
    site.drop_scans(0)
    web.command.stop()
    (model,) = site.events(Result)
    with closing(Journal(site.state)) as journal, journal.transaction():
        journal.forget_events(time.time())
        for index, radar in itertools.product(range(288), range(200)):
            moment = now() - timedelta(minutes=5 * (287 - index))
            report = replace(model.report, time=moment, start=moment, end=moment)
            journal.add_event(replace(model, id=new_id(), radar=f"radar-{radar}", report=report, published=moment))
            journal.set_head(Manifest(f"radar-{radar}", latest=moment))
    started = time.perf_counter()
    web = Web(site.serve("--port", 0))
    web.network_when(lambda seen: len(seen["radars"]) == 200)
    print(f"history read back {time.perf_counter() - started:.1f} s after the start; {megabytes(web.command):.0f} MB")
    for path in "/api/network", "/metrics", "/api/radars/radar-7":
        times = [(time.sleep(0.6), timed(lambda: web.body(path)))[1] for _ in range(7)]  # noqa: B023
        print(f"{path}: {1000 * median(times):.0f} ms, {len(web.body(path)) / 1000:.0f} kB")
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        listed = timed(lambda: (page.goto(web.url), page.locator(".tile").nth(199).wait_for()))
        page.wait_for_selector(".thumbnail:not([width='1'])")
        print(f"200 radars listed in {listed:.2f} s; one opens in {page.evaluate(OPEN, 'radar-7'):.2f} s")


if __name__ == "__main__":
    for part in cost, opening, network:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with scratch() as (folder, commands):
                part(folder, FolderSite(folder / "site", commands))
