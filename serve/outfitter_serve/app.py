"""The HTTP application of one replica."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.types import ASGIApp

from outfitter_serve import operations, problems, routes
from outfitter_serve.access import Keys
from outfitter_serve.gate import Gate


class Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        security = {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}}
        schema = super().openapi()
        return schema | {"components": schema["components"] | security, "security": [{}, {"key": []}]}


def create_app(service: routes.Service, keys: Keys) -> ASGIApp:
    app = Application(title="Outfitter", version=version("outfitter"), redoc_url=None, redirect_slashes=False)
    app.state.service = service
    for router in (routes.router, operations.router):
        app.include_router(router, responses=problems.documented())
    problems.answer_errors_with_problems(app)
    return Gate(app, keys, service.tally, service.logs)
