"""The live page over HTTP. Each body is made and compressed once, however many pages are open."""

import gzip
from collections.abc import Callable
from functools import cache, cached_property
from secrets import token_hex
from threading import Lock

import msgspec
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from xxhash import xxh3_64_hexdigest

from monitor.page.data import PageData
from monitor.page.documents import Documents, documents
from monitor.page.runbook import runbook_html
from monitor.page.shell import live_shell, plotting_library, text_shell

_BODIES_KEPT = 64


class ProcessNotes(msgspec.Struct, frozen=True):
    """What the page says of the process that serves it."""

    problem: str | None  # why its figures may be stale
    decides: bool  # False on a cluster's other replicas, which have none
    config_file: str | None  # for the commands that it suggests


class CachedBody:
    def __init__(self, content: bytes, media_type: str, policy: str = "default-src 'none'") -> None:
        self._compressed, self._media_type = gzip.compress(content, compresslevel=3), media_type
        self._headers = {
            "etag": f'W/"{xxh3_64_hexdigest(content)}"',
            "cache-control": "no-cache",
            "vary": "accept-encoding",
            "content-security-policy": f"{policy}; frame-ancestors 'self'",
            "x-content-type-options": "nosniff",
        }

    def response(self, request: Request) -> Response:
        if self._headers["etag"] in request.headers.get("if-none-match", ""):
            return Response(None, 304, self._headers)
        if "gzip" in request.headers.get("accept-encoding", ""):
            return Response(self._compressed, 200, self._headers | {"content-encoding": "gzip"}, self._media_type)
        return Response(gzip.decompress(self._compressed), 200, self._headers, self._media_type)


class ServedDocuments:
    """One sweep's documents. An open page asks for them again when the stamp changes."""

    def __init__(self, data: PageData) -> None:
        self.stamp, self.data = token_hex(8), data
        self._bodies: dict[str, CachedBody] = {}

    def body(self, name: str) -> CachedBody | None:
        body = self._bodies.get(name)
        if body is None and name in self._documents:
            body = CachedBody(msgspec.json.encode(self._documents[name]()), "application/json")
            if len(self._bodies) < _BODIES_KEPT:
                self._bodies[name] = body
        return body

    @cached_property
    def _documents(self) -> Documents:
        return documents(self.data, "live")


def page_routes(served: Callable[[], ServedDocuments | None], process: Callable[[], ProcessNotes]) -> list[Route]:
    """Those that may take a while are not async, so they run beside the server's loop and hold up no scrape."""
    making = Lock()  # pages that ask at once wait for one body, rather than each making it

    async def status(request: Request) -> Response:
        latest = served()
        body = msgspec.json.encode({"stamp": latest and latest.stamp, **msgspec.structs.asdict(process())})
        return Response(body, 200, {"cache-control": "no-store"}, "application/json")

    def serve(find: Callable[[Request], CachedBody | None]) -> Callable[[Request], Response]:
        def endpoint(request: Request) -> Response:
            with making:
                body = find(request)
            return body.response(request) if body else JSONResponse({"error": "no such document"}, 404)

        return endpoint

    def document(request: Request) -> CachedBody | None:
        latest = served()
        return latest.body(request.path_params["name"]) if latest else None

    return [
        Route("/", serve(lambda _: _index())),
        Route("/runbook", serve(lambda _: _runbook())),
        Route("/page/plotly.js", serve(lambda _: _library())),
        Route("/page/status", status),
        Route("/page/{name:path}", serve(document)),
    ]


def _index() -> CachedBody:
    shell = live_shell()
    return CachedBody(shell.html.encode(), "text/html", shell.policy)


@cache
def _runbook() -> CachedBody:
    shell = text_shell("Runbook", runbook_html())
    return CachedBody(shell.html.encode(), "text/html", shell.policy)


@cache
def _library() -> CachedBody:
    return CachedBody(plotting_library().encode(), "text/javascript")
