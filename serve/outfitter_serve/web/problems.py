"""Errors as RFC 9457 problem documents."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from outfitter.errors import NotFoundError, OutfitterError, UnavailableError

MEDIA_TYPE = "application/problem+json"
STATUS_OF = {NotFoundError: 404, UnavailableError: 503}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    # Lone surrogates, which JSON lets a caller send, cannot be encoded in a reply.
    detail = detail.encode(errors="replace").decode()
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    retry = {"Retry-After": "1"} if status == 503 else {}
    return JSONResponse(body.model_dump(), status, {**retry, **(headers or {})}, MEDIA_TYPE)


def first_faults(faults: Sequence[Any], *within: str) -> str:
    """Of pydantic's."""
    return "; ".join(f"{'.'.join(map(str, (*within, *fault['loc'])))[:100]}: {fault['msg']}" for fault in faults[:5])


def documented() -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
    problems = {"description": "A problem document", "content": content}
    by_proxy: dict[str, Any] = {"text/html": {}, "text/plain": {}}
    return {
        "4XX": problems,
        "5XX": problems,
        400: {"description": "Also the proxy's answer to an overlong URL", "content": content | by_proxy},
    }


def answer_errors_with_problems(app: FastAPI) -> None:
    @app.exception_handler(OutfitterError)
    async def refused(_: Request, error: OutfitterError) -> JSONResponse:
        return problem(next((status for kind, status in STATUS_OF.items() if isinstance(error, kind)), 422), str(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        return problem(422, first_faults(error.errors()))

    @app.exception_handler(HTTPException)
    async def other(_: Request, error: HTTPException) -> JSONResponse:
        return problem(error.status_code, error.detail, error.headers)

    @app.exception_handler(Exception)
    async def unexpected(_: Request, error: Exception) -> JSONResponse:
        # Its message could hold paths or other customers' ids.
        return problem(500, f"An unexpected {type(error).__name__}. The server's log has the traceback.")
