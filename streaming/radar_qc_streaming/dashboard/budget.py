"""How much of the processor the page may take from cleaning while volumes wait."""

import time
from collections.abc import Callable

SHARE = 0.04  # of one core, in the long run
BURST_SECONDS = 1.5  # that can be saved up, so that an operator's next views open at once


class CpuBudget:
    """A token bucket of CPU seconds. A job is paid for afterwards, so the balance can be negative."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._balance = BURST_SECONDS
        self._as_of = clock()

    @property
    def balance(self) -> float:
        return min(self._balance + SHARE * (self._clock() - self._as_of), BURST_SECONDS)

    def spend(self, seconds: float) -> None:
        self._balance = self.balance - seconds
        self._as_of = self._clock()
