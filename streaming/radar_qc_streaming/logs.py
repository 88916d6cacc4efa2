"""The service's log: a line for each event."""

import logging
import time

from radar_qc.cleaned import FIRST_REMOVED, Reason
from radar_qc_streaming.messages import Applied, DeadLetter, Event, Result, Skipped

log = logging.getLogger("radar_qc_streaming.events")


def start_logging() -> None:
    logging.Formatter.converter = time.gmtime
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%SZ")
    logging.getLogger("radar_qc_streaming").setLevel(logging.INFO)


def log_event(event: Event) -> None:
    log.log(logging.WARNING if isinstance(event, DeadLetter) else logging.INFO, describe(event))


def describe(event: Event) -> str:
    match event:
        case Result(report=report):
            verdict = f"{share_removed(event):.0%} of the echo removed" if report.judged else "unjudged"
            facts = [verdict, *["partial"] * report.partial, report.learning.update.replace("_", " "), *report.notes]
            return f"{event.radar} {report.time:%Y-%m-%d %H:%M:%S} {event.name}: {'; '.join(facts)}"
        case DeadLetter():
            return f"{event.name}: set aside as {event.id}: {event.cause}"
        case Skipped():
            return f"{event.radar} {event.name}: skipped: {event.cause}"
        case Applied():
            return f"{event.radar}: {'refused: ' * event.refused}{event.effect}"


def share_removed(result: Result) -> float:
    bins = result.report.bins
    removed = sum(count for reason, count in bins.items() if Reason[reason.upper()] >= FIRST_REMOVED)
    return removed / max(sum(bins.values()), 1)
