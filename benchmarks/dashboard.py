"""What the page costs cleaning, and how quickly it shows things: python benchmarks/dashboard.py [PART...]

The parts are cost, opening, sizes and network. Needs Linux, Chromium and an otherwise idle machine.
"""

import gzip
import itertools
import os
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import timedelta
from pathlib import Path
from statistics import median, quantiles
from types import SimpleNamespace

from msgspec.structs import replace
from service.rig import OMKOI, FolderSite, cpu_seconds, megabytes, omkoi_series, scratch

from radar_qc.simulate import START, SimulatedRadar
from radar_qc.volume import Site
from radar_qc_streaming.core.manifest import Manifest
from radar_qc_streaming.core.messages import Result, SiteInfo, new_id, now
from radar_qc_streaming.folder.journal import Journal
from support.pages import Web, chromium, renderers

ORIGINALS = OMKOI.parents[1]
BACKLOG = 120  # volumes
OPERATOR_SECONDS = 3  # between views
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
# From a click on a layer's button to the frame after its scale is shown.
LAYER = """(name) => new Promise((resolve) => {
    const started = performance.now(), shown = () => document.querySelector(".scopes").textContent, before = shown();
    const check = () => shown() !== before
        ? requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - started) / 1000)))
        : requestAnimationFrame(check);
    [...document.querySelectorAll("button")].find((button) => button.textContent === name).click();
    check();
})"""
# The milliseconds between frames while the map is dragged and then zoomed, and those of the redraw that follows.
GESTURE = """async () => {
    const frame = document.querySelector(".map .frame"), box = frame.getBoundingClientRect(), gaps = [];
    const at = {clientX: box.x + box.width / 2, clientY: box.y + box.height / 2, cancelable: true};
    const nextFrame = async () => {
        const before = performance.now();
        await new Promise(requestAnimationFrame);
        return performance.now() - before;
    };
    for (let step = 0; step < 120; step++) {
        const pan = new KeyboardEvent("keydown", {key: step % 2 ? "ArrowLeft" : "ArrowRight"});
        frame.dispatchEvent(step < 60 ? pan : new WheelEvent("wheel", {...at, deltaY: step < 90 ? -10 : 10}));
        gaps.push(await nextFrame());
    }
    let redraw = 0;
    for (let step = 0; step < 30; step++) redraw = Math.max(redraw, await nextFrame());
    return [gaps, redraw];
}"""


def timed(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def page_seconds(web: Web) -> float:
    """The CPU time of the renderer, and of the service's lasting threads but the one that cleans."""
    pid = web.command.pid
    threads = [f"{pid}/task/{task.name}" for task in Path(f"/proc/{pid}/task").iterdir() if task.name != str(pid)]
    seconds = 0.0
    for task in *threads, *renderers(web.command):
        with suppress(OSError):  # a thread that hashed a volume has ended
            seconds += cpu_seconds(SimpleNamespace(pid=task))
    return seconds


def cost(folder: Path, site: FolderSite) -> None:
    """Backlogs, in turn unwatched and watched. On one core, cleaning would lose all the CPU time that the page uses."""
    web, series = Web(site.serve("--port", 0)), omkoi_series(3 * BACKLOG + 2)
    for name, data in itertools.islice(series, 2):
        site.drop(name, bytes(data))
    earlier = site.wait_for(2)

    def backlog(title: str, watch: Callable[[], None], unwatched: float = 0) -> float:
        before = web.command.output.count("of the echo removed")
        for name, data in itertools.islice(series, BACKLOG):
            (folder / name).write_bytes(data)
        os.sync()
        used = cpu_seconds(web.command), page_seconds(web)
        dropped = [path.rename(site.inbox / path.name) for path in sorted(folder.glob("*.uf"))]
        web.network_when(lambda network: network["radars"][0]["backlog"])
        started = time.perf_counter()
        while web.command.output.count("of the echo removed") < before + BACKLOG - 1:
            watch()
        drawing, seconds = page_seconds(web) - used[1], time.perf_counter() - started
        earlier[:] = site.wait_for(before + BACKLOG)[-2:]
        cleaning = cpu_seconds(web.command) - used[0]
        share = drawing / cleaning - unwatched
        print(f"{title}: {seconds:.1f} s; CPU of the service {cleaning:.1f} s, beside cleaning {share:+.1%}")
        for path in dropped[:-2]:
            path.unlink()
            (site.out / path.name).unlink()
        return share

    def without_pause() -> None:
        for result in earlier:
            web.body(f"/api/radars/{result.radar}/volumes/{result.id}/sweep")

    web.body("/api/legend")
    unwatched = backlog("unwatched", lambda: time.sleep(0.2))
    backlog("a client that never pauses", without_pause, unwatched)
    with chromium() as browser:
        page, opened = browser.new_page(viewport={"width": 1920, "height": 1080}), []

        def as_operator() -> None:
            page.goto(f"{web.url}#/")
            time.sleep(OPERATOR_SECONDS)
            opened.append(page.evaluate(OPEN, earlier[0].radar))

        backlog("an operator", as_operator, unwatched)
    print(f"{len(opened)} views opened in a median of {median(opened):.2f} s, at worst {max(opened):.2f} s")


def opening(_: Path, site: FolderSite) -> None:
    """In turn, so that neither the page nor the renderer has the volume at hand."""
    web, results = Web(site.serve("--port", 0, RADAR_QC_PART_WAIT_SECONDS=1)), {}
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


def sizes(_: Path, site: FolderSite) -> None:
    """Each radar's second volume, which has a ground map. They are opened in turn, as above."""
    web, results = Web(site.serve("--port", 0)), {}
    for number, (rays, gates) in enumerate([(360, 100), (720, 500), (720, 5000)]):
        place = Site(f"R{number}", 48 + number, 8, 400)
        radar = SimulatedRadar(site=place, rays=rays, gates=gates, spacing_m=250_000 / gates, doppler=True)
        for index in range(2):
            site.drop(f"{number}-{index}.uf.gz", gzip.compress(radar.uf(START + timedelta(minutes=5 * index)), 1))
            results[rays * gates * len(radar.elevations)] = site.wait_for(2 * number + index + 1)[-1]
    seconds: dict[int, list[list[float]]] = {bins: [] for bins in results}
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        for _round, (bins, result) in itertools.product(range(5), results.items()):
            page.goto(f"{web.url}#/")
            page.wait_for_selector(".frame[data-radars='3']")
            layers = (page.evaluate(LAYER, name) for name in ("Quality", "Ground map"))
            seconds[bins].append([page.evaluate(OPEN, result.radar), *layers])
    for bins, rows in seconds.items():
        medians = map(median, zip(*rows, strict=True))
        print("{:,} bins: opens in {:.2f} s, quality in {:.2f} s, ground map in {:.2f} s".format(bins, *medians))


def network(folder: Path, site: FolderSite) -> None:
    for count in 20, 200, 2000:
        print(f"{count} radars:")
        restart(FolderSite(folder / str(count), site.commands), count)


def restart(site: FolderSite, count: int) -> None:
    """On a day of so many radars. Their events are copies of one."""
    web = Web(site.serve("--port", 0))
    site.drop("0.uf", SimulatedRadar(elevations=(0.5, 1.5), spacing_m=600).uf())
    site.wait_for(1)
    web.command.stop()
    (model,), across = site.events(Result), round((2 * count) ** 0.5)
    with closing(Journal(site.state)) as journal, journal.transaction():
        journal.forget_events(time.time())
        for index, radar in itertools.product(range(288), range(count)):
            moment = now() - timedelta(minutes=5 * (287 - index))
            report = replace(model.report, time=moment, start=moment, end=moment)
            place = SiteInfo("", 45 + (radar // across - across / 4) * 1.3, 12 + (radar % across - across / 2) * 1.7)
            times = {"report": report, "arrived": moment, "published": moment}
            journal.add_event(replace(model, id=new_id(), radar=f"radar-{radar}", site=place, **times))
            journal.set_manifest(Manifest(f"radar-{radar}", latest=moment))
    started = time.perf_counter()
    web = Web(site.serve("--port", 0))
    web.network_when(lambda seen: len(seen["radars"]) == count)
    print(f"history read back {time.perf_counter() - started:.1f} s after the start; {megabytes(web.command):.0f} MB")
    for path in "/api/network", "/metrics", "/api/radars/radar-7":
        times = [(time.sleep(0.6), timed(lambda: web.body(path)))[1] for _ in range(7)]  # noqa: B023
        print(f"{path}: {1000 * median(times):.0f} ms, {len(web.body(path)) / 1000:.0f} kB")
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        listed = timed(lambda: (page.goto(web.url), page.locator(".tile").nth(count - 1).wait_for()))
        drawn = listed + timed(lambda: page.wait_for_selector(f".frame[data-radars='{count}']", timeout=300_000))
        gaps, redraw = page.evaluate(GESTURE)
        frames = f"{median(gaps):.0f} ms (95% within {quantiles(gaps, n=20)[-1]:.0f} ms)"
        print(f"all on the map in {drawn:.1f} s; a frame of a gesture takes {frames}, the redraw {redraw:.0f} ms")
        print(f"listed in {listed:.2f} s; one opens in {page.evaluate(OPEN, 'radar-7'):.2f} s")
    web.command.stop()


if __name__ == "__main__":
    for part in cost, opening, sizes, network:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with scratch() as (folder, commands):
                part(folder, FolderSite(folder / "site", commands))
