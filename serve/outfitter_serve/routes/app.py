"""The HTTP application of one replica."""

from importlib.metadata import version

from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from outfitter_serve.replicas.api import ApiReplica
from outfitter_serve.routes import operations, placements, public
from outfitter_serve.web import bodies, problems
from outfitter_serve.web.access import Keys
from outfitter_serve.web.browsers import Browsers
from outfitter_serve.web.middleware import Middleware


def create_app(replica: ApiReplica, keys: Keys) -> ASGIApp:
    # FastAPI's own /docs runs a script from a CDN, on the page where users type their keys.
    app = FastAPIOffline(title="Outfitter", version=version("outfitter"), redoc_url=None, redirect_slashes=False)
    app.state.replica, app.state.browsers = replica, Browsers(keys)
    for router in (public.lists, public.changes, placements.router, operations.router):
        app.include_router(router, responses=problems.documented())
    problems.answer_errors_with_problems(app)
    schema = app.openapi()  # FastAPI keeps this object, and serves it.
    catalogue = replica.recommender.catalogues.get().view
    schema["components"]["schemas"] |= bodies.schemas(catalogue.ids[catalogue.market.by_sales[0]])
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{}, {"key": []}]
    return Middleware(app.state.browsers.allowing(app), keys, replica.metrics, replica.logs)
