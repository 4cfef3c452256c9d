"""The review page's requests, on loopback. No other page can read the map or write to it."""

import logging
import secrets
import socket
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from agent3d_ros.core.errors import Agent3DError, InputError, explain
from agent3d_ros.review.requests import EditRequest, PageRequest, SkipRequest, UndoRequest
from agent3d_ros.review.session import Reply, ReviewSession

log = logging.getLogger(__name__)
LOOPBACK = "127.0.0.1"
HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def review_app(session: ReviewSession) -> Starlette:
    """Only the page holds the token, and all other requests need it."""
    token = secrets.token_urlsafe(32)

    async def guard(request: Request, call_next: RequestResponseEndpoint) -> Response:
        own = f"http://{request.headers['host']}"
        has_token = secrets.compare_digest(request.query_params.get("token", "").encode(), token.encode())
        if request.headers.get("origin", own) != own or not (has_token or request.url.path == "/"):
            response: Response = _refusal("This is not the page that agent3d review now serves. Load it again.", 403)
        else:
            try:
                response = await call_next(request)
            except ValidationError as error:
                first = error.errors()[0]
                response = _refusal(f"{'.'.join(map(str, first['loc'])) or 'The request'}: {first['msg']}.", 422)
            except Exception as error:  # the page must get an answer whatever happens
                if not isinstance(error, Agent3DError):
                    log.warning("%s failed: %s", request.url.path, explain(error))
                response = _refusal(explain(error), 409 if isinstance(error, InputError) else 500)
        response.headers.update(HEADERS)
        return response

    def page(request: Request) -> Response:
        return HTMLResponse(session.page(token).encode(errors="replace"))

    def photo(request: Request) -> Response:
        return Response(session.view(request.path_params["view"]).jpeg, media_type="image/jpeg")

    def look(request: Request) -> Response:
        return JSONResponse(session.look(request.path_params["view"]))

    posts = {
        "/state": _endpoint(session.state, PageRequest),
        "/edit": _endpoint(session.edit, EditRequest),
        "/masks": _endpoint(session.masks, EditRequest),
        "/undo": _endpoint(session.undo, UndoRequest),
        "/skip": _endpoint(session.skip, SkipRequest),
        "/look/{view:int}": look,
    }
    routes = [Route("/", page), Route("/photos/{view:int}", photo)]
    routes += [Route(path, endpoint, methods=["POST"]) for path, endpoint in posts.items()]
    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"], www_redirect=False)
    return Starlette(routes=routes, middleware=[hosts, Middleware(BaseHTTPMiddleware, dispatch=guard)])


@contextmanager
def serving(session: ReviewSession, port: int = 0) -> Iterator[str]:
    """Gives the page's address. Requests that are under way are finished at the end."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"Cannot serve on port {port}: {cause}. Give another --port, or none.") from error
    config = uvicorn.Config(review_app(session), log_config=None, access_log=False, lifespan="off", ws="none")
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="review")
    with listener:
        url = f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def _endpoint(work: Callable[[Any], Reply], kind: type[PageRequest]) -> Callable[[Request], Awaitable[Response]]:
    async def respond(request: Request) -> Response:
        return JSONResponse(await run_in_threadpool(work, kind.model_validate_json(await request.body())))

    return respond


def _refusal(words: str, status: int) -> Response:
    return JSONResponse({"error": words}, status)
