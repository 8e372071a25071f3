"""Routes for operators, and those behind the console."""

import asyncio
from importlib import resources
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from outfitter import browse
from outfitter.errors import UnavailableError
from outfitter.listing import ReleaseInfo, releases
from outfitter.names import Slot
from outfitter.queries import Reply
from outfitter_serve.routes import ADMIN, ARTICLE, CUSTOMER, READ, PathId, send, service

CONSOLE_FILES = {
    "": ("index.html", "text/html"),
    "console.js": ("console.js", "text/javascript"),
    "console.css": ("console.css", "text/css"),
}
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
    recommender = service(request).recommender
    try:
        release = recommender.stocks.get().release.name
    except (OSError, ValueError) as error:
        raise UnavailableError("The live release cannot be loaded") from error
    stores, writing = await asyncio.gather(asyncio.to_thread(recommender.degraded), service(request).writer.answers())
    degraded = stores + ([] if writing else ["writer"])
    return {"status": "degraded" if degraded else "ready", "release": release, "degraded": degraded}


@router.get("/metrics", dependencies=READ, response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request) -> Response:
    """For Prometheus, covering every replica."""
    own = service(request)
    return Response(await own.writer.call("metrics", own.replica, own.tally), media_type="text/plain; version=0.0.4")


@router.get("/v1/releases", dependencies=ADMIN, response_model=list[ReleaseInfo])
async def list_releases(request: Request) -> Response:
    return send(request, await asyncio.to_thread(releases, service(request).recommender.home))


@router.get("/v1/customers", dependencies=ADMIN, response_model=list[str])
async def find_customers(request: Request, q: Search = "") -> Response:
    """Ids that start with `q`, of customers who have a history."""
    return send(request, await asyncio.to_thread(browse.customers, service(request).recommender.home, q))


@router.get(f"{CUSTOMER}/history", dependencies=ADMIN, response_model=Reply)
async def history(request: Request, customer_id: PathId) -> Response:
    """Newest first. Each item's score is its quantity."""
    return send(request, service(request).recommender.history(customer_id))


@router.get("/v1/articles", dependencies=READ, response_model=Reply)
async def find_articles(request: Request, q: Search = "", slot: Slot | None = None) -> Response:
    """Articles whose id or name holds `q`, best sellers first."""
    return send(request, await asyncio.to_thread(browse.articles, service(request).recommender.stocks.get(), q, slot))


@router.get(
    f"{ARTICLE}/picture", dependencies=READ, response_class=Response, responses={200: {"content": {"image/jpeg": {}}}}
)
async def picture(request: Request, article_id: PathId) -> Response:
    """A JPEG of at most 480 pixels a side."""
    recommender = service(request).recommender
    content = await asyncio.to_thread(browse.picture, recommender.home, recommender.stocks.get(), article_id)
    return Response(content, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=600"})


def _serve_console_file(path: str, name: str, media_type: str) -> None:
    content = (resources.files("outfitter_serve") / "console" / name).read_bytes()

    @router.get(f"/{path}", include_in_schema=False)
    async def console_file() -> Response:
        return Response(content, media_type=media_type, headers=CONSOLE_POLICY)


for _path, _file in CONSOLE_FILES.items():
    _serve_console_file(_path, *_file)
