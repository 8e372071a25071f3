"""Routes for operators, and those behind the console."""

import asyncio
from importlib import resources
from importlib.resources.abc import Traversable
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from outfitter.errors import UnavailableError
from outfitter.recommend import browse
from outfitter.releases.listing import ReleaseInfo, releases
from outfitter.schemas import Reply
from outfitter_serve.replicas.api import replica
from outfitter_serve.replicas.handlers import Operations
from outfitter_serve.routes.replies import send
from outfitter_serve.telemetry.monitor import Monitor
from outfitter_serve.web.access import ADMIN, READ
from outfitter_serve.web.paths import ARTICLE, CUSTOMER, PathId

CONSOLE = resources.files("outfitter_serve") / "console"
MEDIA_TYPES = {"js": "text/javascript", "css": "text/css", "html": "text/html"}
CONSOLE_POLICY = {"Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'"}
Search = Annotated[str, Query(max_length=200)]

router = APIRouter(tags=["operations"])


@router.get("/healthz")
async def healthz() -> dict[str, str]:
    """The replica is running."""
    return {"status": "ok"}


@router.get("/readyz")
async def readyz(request: Request) -> dict[str, Any]:
    """A release is loaded, so lists can be served. `degraded` names the stores and deployments that are down."""
    own = replica(request)
    try:
        release = (await own.queues.checks.on_thread(own.recommender.catalogues.get)).release.name
    except (OSError, ValueError) as error:
        raise UnavailableError("The live release cannot be loaded") from error
    reading, writing = await asyncio.gather(
        own.queues.checks.on_thread(own.recommender.degraded), own.writer.degraded()
    )
    degraded = reading + writing
    return {"status": "degraded" if degraded else "ready", "release": release, "degraded": degraded}


@router.get("/metrics", dependencies=READ, response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request) -> Response:
    """For Prometheus, covering every replica."""
    own = replica(request)
    async with own.queues.metrics.turn():
        text = await own.monitor.call(Monitor.metrics, own.name, own.metrics)
    return Response(text, media_type="text/plain; version=0.0.4")


@router.get("/v1/releases", dependencies=ADMIN, response_model=list[ReleaseInfo])
async def list_releases(request: Request) -> Response:
    own = replica(request)
    return send(request, await own.queues.lookups.on_thread(releases, own.recommender.home))


@router.post("/v1/releases/{release}/promote", dependencies=ADMIN, response_model=dict[str, str])
async def promote(request: Request, release: str) -> Response:
    async with (own := replica(request)).queues.definitions.turn():
        return send(request, {"live": await own.operations.call(Operations.promote, release)})


@router.post("/v1/releases/rollback", dependencies=ADMIN, response_model=dict[str, str])
async def rollback(request: Request) -> Response:
    """Put the release that was live before this one back."""
    async with (own := replica(request)).queues.definitions.turn():
        return send(request, {"live": await own.operations.call(Operations.rollback)})


@router.get("/v1/customers", dependencies=ADMIN, response_model=list[str])
async def find_customers(request: Request, q: Search = "") -> Response:
    """Ids that start with `q`, of customers who have a history."""
    async with (own := replica(request)).queues.lookups.turn():
        return send(request, await own.operations.call(Operations.customers, q))


@router.get(f"{CUSTOMER}/history", dependencies=ADMIN, response_model=Reply)
async def history(request: Request, customer_id: PathId) -> Response:
    """Newest first. Each item's score is its quantity."""
    own = replica(request)
    return send(request, await own.answer(own.recommender.history, customer_id))


@router.get("/v1/articles", dependencies=READ, response_model=browse.Found)
async def find_articles(request: Request, search: Annotated[browse.Search, Query()]) -> Response:
    """A page of the articles that match, and how many do."""
    own = replica(request)
    return send(
        request, await own.queues.lookups.on_thread(lambda: browse.articles(own.recommender.catalogues.get(), search))
    )


@router.get(f"{ARTICLE}/details", dependencies=READ, response_model=browse.Details)
async def details(request: Request, article_id: PathId) -> Response:
    """The article as it stands, its variants, and how its slot and audience were decided."""
    queue, catalogues = replica(request).queues.lookups, replica(request).recommender.catalogues
    return send(request, await queue.on_thread(lambda: browse.details(catalogues.home, catalogues.get(), article_id)))


@router.get(
    f"{ARTICLE}/picture", dependencies=READ, response_class=Response, responses={200: {"content": {"image/jpeg": {}}}}
)
async def picture(request: Request, article_id: PathId) -> Response:
    """A JPEG of at most 480 pixels a side."""
    queue, catalogues = replica(request).queues.pictures, replica(request).recommender.catalogues
    content = await queue.on_thread(lambda: browse.picture(catalogues.home, catalogues.get(), article_id))
    return Response(content, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=600"})


def _serve_file(path: str, file: Traversable) -> None:
    content, media_type = file.read_bytes(), MEDIA_TYPES[file.name.rpartition(".")[2]]

    @router.get(f"/{path}", include_in_schema=False)
    async def console_file() -> Response:
        return Response(content, media_type=media_type, headers=CONSOLE_POLICY)


for _file in CONSOLE.iterdir():
    if not _file.name.startswith("study"):
        _serve_file(_file.name.removesuffix("index.html"), _file)
