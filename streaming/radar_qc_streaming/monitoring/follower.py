"""Keeps a History up to date with a deployment. The deployment holds the events, so a restart loses nothing."""

import logging
import threading
from datetime import timedelta
from itertools import chain

from radar_qc_streaming.core.client import Deployment
from radar_qc_streaming.core.messages import Event, SiteInfo, now
from radar_qc_streaming.core.status import RETRY_SECONDS
from radar_qc_streaming.monitoring.history import History

log = logging.getLogger(__name__)
RADAR_HOURS = 4800  # of events read back at the start: a day of 200 radars, or a week of 28
LEAST_HOURS = 12
OVERLAP = timedelta(minutes=1)  # the workers' clocks may trail ours


class Follower:
    def __init__(self, deployment: Deployment, keep_hours: float) -> None:
        self._deployment, self._keep_hours = deployment, keep_hours
        self.history = History(keep_hours)
        self.problem: str | None = "reading the recent history"
        self.has_read_back = False

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                since = now() - OVERLAP
                self.history, self.problem = self._read_back(), None
                self.has_read_back = True
                for event in self._deployment.events(since, stop):
                    self.history.add(event)
            except Exception as error:
                if self.problem != (problem := f"the events cannot be read: {error}"):
                    log.warning(problem)
                self.problem = problem
                stop.wait(RETRY_SECONDS)

    def _read_back(self) -> History:
        history, manifests = History(self._keep_hours), self._deployment.manifests()
        since = now() - timedelta(hours=self._hours(len(manifests)))
        for radar, manifest in manifests.items():
            if manifest.latest and not manifest.retired:
                position = manifest.position
                site = SiteInfo(position.site, *position.place) if position else None
                history.expect(radar, manifest.latest, site)
        lasting: list[Event] = [*self._deployment.actions(), *self._deployment.dead_letters()]
        for event in chain((one for one in lasting if one.published < since), self._deployment.events(since)):
            history.add(event)
        return history

    def _hours(self, radars: int) -> float:
        return min(self._keep_hours, max(RADAR_HOURS / max(radars, 1), LEAST_HOURS))
