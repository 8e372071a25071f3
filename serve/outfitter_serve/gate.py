"""What every request passes before its route: origin, size and load checks, and the counting and logging of it."""

import asyncio
import re
import secrets
import time
from datetime import UTC, datetime
from typing import get_args

from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from outfitter_serve.access import Keys, Role, from_another_site
from outfitter_serve.logs import Logs
from outfitter_serve.metrics import Tally
from outfitter_serve.problems import problem

MAX_BODY_BYTES = 16 * 2**20
MAX_IN_FLIGHT = 128
TOO_LARGE = f"A request's body may have at most {MAX_BODY_BYTES // 2**20} MiB"
REQUEST_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)
SAFETY_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"x-frame-options", b"DENY")]


def route_of(scope: Scope) -> str:
    """The route's template, because the path itself may hold a customer's id."""
    return getattr(scope.get("route"), "path", "other")


class Gate:
    def __init__(self, app: ASGIApp, keys: Keys, tally: Tally, logs: Logs) -> None:
        self.app, self.keys, self.tally, self.logs, self.in_flight = app, keys, tally, logs, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status, received = time.perf_counter(), 500, 0
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        # Ray gives this header to a request that lacks it, copies it to the reply, and logs tracebacks under it.
        given = headers.get("x-request-id", "")
        scope["request_id"] = given if REQUEST_ID.fullmatch(given) else secrets.token_hex(12)

        async def limited_receive() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY_BYTES:
                raise HTTPException(413, TOO_LARGE)
            return message

        async def noting_send(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message["headers"], *SAFETY_HEADERS]
            await send(message)

        self.in_flight += 1
        try:
            refusal = self._refusal(scope, headers)
            # Most routes never yield, so let the requests that are already waiting be counted first.
            await asyncio.sleep(0)
            await (refusal or self.app)(scope, limited_receive, noting_send)
        finally:
            self.in_flight -= 1
            self._note(scope, status, time.perf_counter() - started)
        return None

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        route = route_of(scope)
        self.tally.count("requests", route, str(status))
        self.tally.observe("request_seconds", route, seconds)
        line = {"time": datetime.now(UTC), "request_id": scope["request_id"], "method": scope["method"], "route": route}
        self.logs.requests.append(line | {"status": status, "ms": round(1000 * seconds, 2)} | scope.get("logged", {}))

    def _refusal(self, scope: Scope, headers: dict[str, str]) -> Response | None:
        if self.keys.required:
            scope["roles"] = self.keys.roles_of(headers.get("authorization", ""))
        elif from_another_site(headers):
            return problem(403, "Without API keys, only this machine's own pages and programs are answered")
        else:
            scope["roles"] = set(get_args(Role))
        if self.in_flight > MAX_IN_FLIGHT and scope["path"] != "/healthz":
            return problem(503, "Too many requests are waiting")
        length = int(headers.get("content-length", 0))
        if length > MAX_BODY_BYTES:
            return problem(413, TOO_LARGE)
        if scope["method"] in ("POST", "PUT", "PATCH") and (length or "transfer-encoding" in headers):
            if not scope["roles"]:
                return problem(401, "Send an API key as `Authorization: Bearer KEY`", {"WWW-Authenticate": "Bearer"})
            expected = "multipart/form-data" if scope["path"].startswith("/v1/photos/") else "application/json"
            if headers.get("content-type", "").partition(";")[0].strip().lower() != expected:
                return problem(415, f"Send the body as {expected}")
        return None
