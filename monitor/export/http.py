"""The read-only HTTP interface, served from a thread of its own."""

import socket
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route
from xxhash import xxh3_64_hexdigest

from monitor.errors import MonitorError
from monitor.export.latest import LatestReport
from monitor.export.metrics import threshold_samples
from monitor.page.routes import page_routes

_METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_FILTERS = ("model", "version", "decision")


class ListenError(MonitorError):
    """The address is taken, or is not this machine's."""


def application(latest: LatestReport) -> Starlette:
    async def metrics(request: Request) -> Response:
        rendered, status = latest.rendered, latest.status
        samples = rendered.metrics if rendered else threshold_samples(latest.thresholds or [])
        own = status.metrics() if status else b""

        async def pieces() -> AsyncIterator[bytes]:
            for piece in samples:
                yield piece
            yield own

        return StreamingResponse(pieces(), media_type=_METRICS_TYPE)

    async def report(request: Request) -> Response:
        if (rendered := latest.rendered) is None:
            return JSONResponse({"error": "no report: no event has been read yet, or another replica decides"}, 503)
        return Response(msgspec.json.encode(rendered.report), media_type="application/json")

    async def thresholds(request: Request) -> Response:
        if (known := latest.thresholds) is None and (known := latest.published) is None:
            return JSONResponse({"error": "the thresholds have not been read yet"}, 503)
        filters = [(name, value) for name, value in request.query_params.items() if name in _FILTERS]
        chosen = [each for each in known if all((getattr(each, name) or "") == value for name, value in filters)]
        body = msgspec.json.encode(chosen)
        headers = {"ETag": f'"{xxh3_64_hexdigest(body)}"', "Cache-Control": "no-cache"}
        if headers["ETag"] in request.headers.get("If-None-Match", ""):
            return Response(status_code=304, headers=headers)
        return Response(body, headers=headers, media_type="application/json")

    async def healthz(request: Request) -> Response:
        problem = latest.problem()
        return PlainTextResponse(f"{problem}\n", 503) if problem else PlainTextResponse("ok\n")

    async def readyz(request: Request) -> Response:
        ready = latest.status.ready() if latest.status else latest.rendered is not None
        return PlainTextResponse("ok\n") if ready else PlainTextResponse("starting\n", 503)

    routes = {
        "/metrics": metrics,
        "/api/report": report,
        "/api/thresholds": thresholds,
        "/healthz": healthz,
        "/readyz": readyz,
    }
    page = page_routes(lambda: latest.rendered.page if latest.rendered else None, latest.notes)
    return Starlette(routes=[*page, *(Route(path, endpoint) for path, endpoint in routes.items())])


@contextmanager
def serving(latest: LatestReport, listen: str) -> Iterator[str]:
    """Serve the latest report, and give its address."""
    host, _, port = listen.rpartition(":")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[]"), int(port)), family=family)
    except OSError as error:
        raise ListenError(f"cannot listen on {listen}: {error.strerror}; choose another address") from None
    settings = uvicorn.Config(
        application(latest), log_config=None, access_log=False, lifespan="off", timeout_graceful_shutdown=1
    )
    server = uvicorn.Server(settings)
    address = f"http://{host}:{listener.getsockname()[1]}"
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    try:
        yield address
    finally:
        server.should_exit = True
        thread.join()
