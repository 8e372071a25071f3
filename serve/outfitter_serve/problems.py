"""Errors as RFC 9457 problem documents."""

from collections.abc import Mapping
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


def documented() -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
    problems = {kind: {"description": "A problem document", "content": content} for kind in ("4XX", 503)}
    by_proxy: dict[str, Any] = {"text/html": {}, "text/plain": {}}
    return {
        **problems,
        400: {"description": "Also the proxy's answer to an overlong URL", "content": content | by_proxy},
    }


def answer_errors_with_problems(app: FastAPI) -> None:
    @app.exception_handler(OutfitterError)
    async def refused(_: Request, error: OutfitterError) -> JSONResponse:
        return problem(STATUS_OF.get(type(error), 422), str(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = (f"{'.'.join(map(str, fault['loc']))[:100]}: {fault['msg']}" for fault in error.errors()[:5])
        return problem(422, "; ".join(faults))

    @app.exception_handler(HTTPException)
    async def other(_: Request, error: HTTPException) -> JSONResponse:
        return problem(error.status_code, error.detail, error.headers)
