"""What every command shows on standard error: problems, progress, and word of a slow first run."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from numba.core import event

Item = TypeVar("Item")


def complain(problem: object) -> None:
    print(f"radar-qc: {problem}", file=sys.stderr)


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """The items, with a progress bar if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        yield from bar.track(items, total, description=description)


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            self.said = True
            complain("compiling for this machine; later runs start at once")

    def on_end(self, _: event.Event) -> None:
        pass


def announce_compiling() -> None:
    event.register("numba:compile", _CompileNotice())
