"""The page's share of the processor while volumes wait."""

import asyncio

import pytest

from radar_qc_streaming.core.settings import ServiceSettings
from radar_qc_streaming.dashboard.budget import BURST_SECONDS, SHARE, CpuBudget
from radar_qc_streaming.dashboard.renderer import Renderer


def test_a_client_that_never_pauses_gets_its_share_however_long_it_has_saved():
    seconds, spent = [0.0], 0.0
    budget = CpuBudget(lambda: seconds[0])
    for tick in range(6000):
        seconds[0] = 86400 + tick / 10
        if budget.balance >= 0:
            budget.spend(0.1)
            spent += 0.1
    assert spent == pytest.approx(BURST_SECONDS + 600 * SHARE, abs=0.2)
    assert spent < 0.1 * 600


def test_thumbnails_wait_for_the_backlog_and_leave_enough_for_a_view():
    class Costly(Renderer):
        def _call(self, method, arguments):
            return method.encode(), BURST_SECONDS / 2

    async def browse():
        backlog = [True]
        renderer = Costly(ServiceSettings(), lambda: bool(backlog))
        await renderer.ask("thumbnail")
        waiting = asyncio.create_task(renderer.ask("thumbnail"))
        assert await renderer.ask("sweep") == b"sweep"
        assert not (await asyncio.wait([waiting], timeout=0.2))[0]
        backlog.clear()
        assert await waiting == b"thumbnail"

    asyncio.run(asyncio.wait_for(browse(), 5))
