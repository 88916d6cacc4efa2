"""What the files already in a drop folder cost the service: python benchmarks/service/folder.py

For each count: seconds to start, CPU while idle, and the time from dropping a small volume to its result. Needs Linux.
"""

import time
from contextlib import closing

import numpy as np
from rig import FolderSite, cpu_seconds, feeds, scratch

from radar_qc_streaming.core.messages import Result, now
from radar_qc_streaming.folder.journal import Journal, KnownFile
from radar_qc_streaming.folder.writers import signature_of

IDLE_SECONDS = 20


def fill(site: FolderSite, count: int) -> None:
    """With files that the journal lists as taken."""
    site.state.mkdir()
    with closing(Journal(site.state)) as journal, journal.transaction():
        for path in (site.inbox.resolve() / f"old_{index}.uf" for index in range(count)):
            path.touch()
            journal.set_file(path, KnownFile(signature_of(path) or "", None, None))


def measure(site: FolderSite, count: int) -> None:
    fill(site, count)
    started = time.monotonic()
    service = site.serve()
    service.wait_to_say("ready")
    start_up = time.monotonic() - started
    site.drop_scans(0, 1)
    time.sleep(start_up)
    cpu = cpu_seconds(service)
    time.sleep(IDLE_SECONDS)
    idle, delays = (cpu_seconds(service) - cpu) / IDLE_SECONDS, []
    for index in range(2, 12):
        feeds.scan(0, index)
        dropped = now()
        site.drop_scans(index)
        delays.append((site.events(Result)[-1].published - dropped).total_seconds())
    print(
        f"{count:>7} files: start {start_up:.1f} s, idle {idle:.1%} of a core, drop to result {np.median(delays):.2f} s"
    )


if __name__ == "__main__":
    with scratch() as (_, commands):
        commands.run("--help")  # loads what every later process is forked from
    for count in 0, 100_000:
        with scratch() as (folder, commands):
            measure(FolderSite(folder, commands), count)
