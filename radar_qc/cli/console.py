"""What every command shows on standard error: problems, progress, and word of a slow first run."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from radar_qc._util.text import printable

Item = TypeVar("Item")


def complain(problem: object) -> None:
    if isinstance(problem, OSError) and problem.filename:
        problem = f"{problem.filename}: {problem.strerror}"
    print(f"radar-qc: {printable(problem)}", file=sys.stderr)


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """The items, with a progress bar if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        yield from bar.track(items, total, description=description)


def announce_compiling() -> None:
    from numba.core import event  # not above, since numpy must wait for process.one_thread

    class Notice(event.Listener):
        said = False

        def on_start(self, _: event.Event) -> None:
            if not self.said:
                self.said = True
                complain("compiling for this machine; later runs start at once")

        def on_end(self, _: event.Event) -> None:
            pass

    event.register("numba:compile", Notice())
