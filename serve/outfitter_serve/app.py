"""The HTTP application of one replica."""

from importlib.metadata import version

from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from outfitter_serve import operations, problems, routes
from outfitter_serve.access import Keys
from outfitter_serve.gate import Gate


def create_app(service: routes.Service, keys: Keys) -> ASGIApp:
    # FastAPI's own /docs runs a script from a CDN, on the page where users type their keys.
    app = FastAPIOffline(title="Outfitter", version=version("outfitter"), redoc_url=None, redirect_slashes=False)
    app.state.service = service
    for router in (routes.router, operations.router):
        app.include_router(router, responses=problems.documented())
    problems.answer_errors_with_problems(app)
    schema = app.openapi()  # FastAPI keeps this object, and serves it.
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{}, {"key": []}]
    return Gate(app, keys, service.tally, service.logs)
