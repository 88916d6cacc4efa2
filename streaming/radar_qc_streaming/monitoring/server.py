"""The HTTP server, in a thread beside the service: health, metrics and, where there is one, the page."""

import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Protocol

import uvicorn
from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Route

from radar_qc.errors import InputError, UsageError
from radar_qc_streaming.core.settings import ServiceSettings
from radar_qc_streaming.core.status import Status
from radar_qc_streaming.monitoring.access import Guard, check_exposure
from radar_qc_streaming.monitoring.history import History
from radar_qc_streaming.monitoring.metrics import Standing, Work, new_registry
from radar_qc_streaming.monitoring.radar import RECENT_VOLUMES

log = logging.getLogger(__name__)
DEFAULT_PORT = 8750
NO_PAGE = "This is a Kafka worker, with /metrics, /healthz and /readyz. `radar-qc dashboard` serves the page."


class Page(Protocol):
    @property
    def history(self) -> History: ...
    @property
    def routes(self) -> list[BaseRoute]: ...


OpenPage = Callable[[ServiceSettings, Status], AbstractContextManager[Page]]


@contextmanager
def monitored(
    service: ServiceSettings, status: Status, *, page: OpenPage | None, cleans: bool = True
) -> Iterator[None]:
    """Serve while the body runs. A Kafka worker knows only its own radars, so it does without the page."""
    registry = new_registry()
    if cleans:
        status.observers.append(Work(registry))
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(service))
        if page:
            dashboard = stack.enter_context(page(service, status))
            registry.register(Standing(lambda: dashboard.history, status, own_only=False))
            routes = dashboard.routes
        else:
            history = History(service.keep_hours, RECENT_VOLUMES)
            status.observers.append(history.add)
            registry.register(Standing(lambda: history, status, own_only=True))
            routes = [Route("/", lambda _: PlainTextResponse(NO_PAGE))]
        stack.enter_context(_serving(listener, [*_monitoring_routes(registry, status), *routes], service.token))
        yield


def _monitoring_routes(registry: CollectorRegistry, status: Status) -> list[BaseRoute]:
    def metrics(request: Request) -> Response:
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(registry), headers={"content-type": content_type})

    def probe(path: str, passes: Callable[[], bool], otherwise: str) -> Route:
        async def answer(_: Request) -> Response:
            return PlainTextResponse("ok") if passes() else PlainTextResponse(otherwise, 503)

        return Route(path, answer)

    return [
        Route("/metrics", metrics),
        probe("/healthz", lambda: status.healthy, "stuck"),
        probe("/readyz", lambda: status.ready, "not ready"),
    ]


def _listen(service: ServiceSettings) -> socket.socket:
    """A port that was asked for must be had. The default one gives way, so that it never stops cleaning."""
    check_exposure(service.host, service.token)

    def listen(port: int) -> socket.socket:
        family = socket.AF_INET6 if ":" in service.host else socket.AF_INET
        try:
            listener = socket.create_server((service.host, port), family=family)
        except OSError as error:
            raise UsageError(f"cannot listen on port {port} of {service.host}: {error.strerror}") from error
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    if service.port is not None:
        return listen(service.port)
    try:
        return listen(DEFAULT_PORT)
    except UsageError:
        listener = listen(0)
        log.warning("port %d is taken, so another is used; --port chooses one", DEFAULT_PORT)
        return listener


@contextmanager
def _serving(listener: socket.socket, routes: list[BaseRoute], token: str | None) -> Iterator[None]:
    def explain(status: int) -> Callable[[Request, Exception], Response]:
        return lambda _, error: PlainTextResponse(str(error), status)

    app = Starlette(
        routes=routes, exception_handlers={UsageError: explain(400), InputError: explain(404), OSError: explain(503)}
    )
    config = uvicorn.Config(
        Guard(app, token), log_config=None, access_log=False, lifespan="off", ws="none", server_header=False
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    host, port = listener.getsockname()[:2]
    thread.start()
    log.info("listening at http://%s:%d/", f"[{host}]" if ":" in host else host, port)
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(2)
