"""What every request passes before its route: origin and size checks, and the counting and logging of it."""

import logging
import re
import secrets
import time
from datetime import UTC, datetime
from typing import get_args

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from outfitter.schemas import MAX_FIELDS
from outfitter_serve.telemetry.logs import Logs
from outfitter_serve.telemetry.metrics import ReplicaMetrics
from outfitter_serve.web.access import Keys, Role, from_another_site
from outfitter_serve.web.problems import problem
from outfitter_serve.web.receiving import MAX_BODY_BYTES, too_large

REQUEST_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)
SAFETY_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"x-frame-options", b"DENY")]
log = logging.getLogger("ray.serve")


def route_of(scope: Scope) -> str:
    """The route's template, because the path itself may hold a customer's id."""
    return getattr(scope.get("route"), "path", "other")


class Middleware:
    def __init__(self, app: ASGIApp, keys: Keys, metrics: ReplicaMetrics, logs: Logs) -> None:
        self.app, self.keys, self.metrics, self.logs = app, keys, metrics, logs

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status = time.perf_counter(), 500
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        # Ray gives this header to a request that lacks it, copies it to the reply, and logs tracebacks under it.
        given = headers.get("x-request-id", "")
        scope["request_id"] = given if REQUEST_ID.fullmatch(given) else secrets.token_hex(12)
        scope["path"] = scope["raw_path"].decode("latin-1")  # `paths` unescapes the ids in it.

        async def noting_send(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message["headers"], *SAFETY_HEADERS]
            await send(message)

        try:
            await (self._refusal(scope, headers) or self.app)(scope, receive, noting_send)
        except Exception:
            # The app has sent a problem document. Raised further, this would also close the caller's connection.
            log.exception("Request failed")
        finally:
            self._note(scope, status, time.perf_counter() - started)
        return None

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        route = route_of(scope)
        self.metrics.count("requests", route, str(status))
        self.metrics.observe("request_seconds", route, seconds)
        line = {"time": datetime.now(UTC), "request_id": scope["request_id"], "method": scope["method"], "route": route}
        self.logs.requests.append(line | {"status": status, "ms": round(1000 * seconds, 2)} | scope.get("logged", {}))

    def _refusal(self, scope: Scope, headers: dict[str, str]) -> Response | None:
        if self.keys.required:
            scope["roles"] = self.keys.roles_of(headers.get("authorization", ""))
        elif from_another_site(headers) and not scope["path"].startswith("/v1/pictures/"):
            return problem(403, "Without API keys, only this machine's own pages and programs are answered")
        else:
            scope["roles"] = set(get_args(Role))
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return problem(413, too_large(MAX_BODY_BYTES))
        # FastAPI reads the whole query again for each name in it.
        if len({pair.partition(b"=")[0] for pair in scope["query_string"].split(b"&")}) > MAX_FIELDS:
            return problem(422, f"The query names over {MAX_FIELDS} options, most of them unknown")
        return None
