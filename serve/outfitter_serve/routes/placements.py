"""The routes for placements and experiments."""

import hmac
import io
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import polars as pl
from fastapi import APIRouter, Path, Query, Request, Response

from outfitter.errors import NotFoundError
from outfitter.placements.definitions import Experiment, Name, Placement
from outfitter.placements.editor import Editor
from outfitter.placements.results import Results
from outfitter.placements.saved import Saved, Version
from outfitter.recommend.placement import pictures
from outfitter.schemas import Page, PlacedReply
from outfitter_serve.replicas.api import body_of, replica
from outfitter_serve.routes import operations
from outfitter_serve.routes.replies import send, show
from outfitter_serve.web.access import ADMIN, READ, READ_OR_PUBLIC, WRITE, author
from outfitter_serve.web.bodies import Preview, parsed, takes
from outfitter_serve.web.browsers import is_public, vouched_for
from outfitter_serve.web.paths import PathId
from outfitter_serve.web.receiving import SMALL_BODY_BYTES

PLACEMENT, EXPERIMENT = "/v1/placements/{name}", "/v1/experiments/{name}"
PARQUET = "application/vnd.apache.parquet"
PathName = Annotated[Name, Path()]

router = APIRouter(tags=["placements"])


@dataclass
class Listed:
    """`problems` are the rules that the catalogue no longer meets, which are passed over."""

    name: str
    latest: Version
    problems: list[str]


def _saved(request: Request) -> Saved:
    return replica(request).recommender.placements.saved.refreshed()


@router.get(f"{PLACEMENT}/items", response_model=PlacedReply, dependencies=READ_OR_PUBLIC)
async def items(request: Request, name: PathName, page: Annotated[Page, Query()]) -> Response:
    """The placement's list, for this page and shopper."""
    own = replica(request)
    if public := is_public(request):
        page.customer_id = vouched_for(page.customer_id, request.app.state.browsers.admit(request))
        if not ((found := _saved(request).placements.current.get(name)) and found.public):
            raise NotFoundError(f"There is no public placement {name!r}")
    reply = await own.answer(own.recommender.placements.show, name, page, request.scope["request_id"])
    for item in reply.every_item():
        if item.picture_url and item.picture_url.startswith("/"):
            item.picture_url = str(request.base_url).rstrip("/") + item.picture_url
        if public:
            # A rule or a score could give away a margin.
            item.score, item.rule = 0, None
    return show(request, reply)


@router.post("/v1/preview", response_model=PlacedReply, dependencies=READ, openapi_extra=takes(Preview))
async def preview(request: Request) -> Response:
    """What a placement would show if it were saved."""
    own = replica(request)
    async with body_of(request, limit=SMALL_BODY_BYTES) as body:
        asked = parsed(Preview, body)
        return send(
            request, await own.queues.lookups.on_thread(own.recommender.placements.preview, asked.placement, asked)
        )


@router.get("/v1/placement-days", response_model=list[dict[str, Any]], dependencies=ADMIN)
async def all_days(request: Request) -> Response:
    """What every placement showed and earned on each UTC day."""
    own = replica(request)
    return send(request, await own.queues.definitions.on_thread(own.recommender.services.measures.days))


@router.get("/v1/placements", response_model=list[Listed], dependencies=READ)
async def placements(request: Request) -> Response:
    own, saved = replica(request), _saved(request).placements

    def listed() -> list[Listed]:
        live, check = own.recommender.catalogues.get(), own.recommender.placements.workable
        return [Listed(name, saved.versions[name][-1], check(name, live)[1]) for name in sorted(saved.current)]

    return send(request, await own.queues.lookups.on_thread(listed))


@router.get(PLACEMENT, response_model=dict[str, Any], dependencies=READ)
async def placement(request: Request, name: PathName) -> Response:
    """As it was saved."""
    return send(request, _saved(request).placements.get(name).model_dump(mode="json", exclude_unset=True))


@router.get(f"{PLACEMENT}/versions", response_model=list[Version], dependencies=READ)
async def versions(request: Request, name: PathName) -> Response:
    """Who changed it, when, and to what; oldest first."""
    return send(request, _saved(request).placements.history(name))


@router.put(PLACEMENT, response_model=Version, dependencies=WRITE, openapi_extra=takes(Placement))
async def save_placement(request: Request, name: PathName) -> Response:
    """It is live on every replica once this answers."""
    own = replica(request)
    async with body_of(request, limit=SMALL_BODY_BYTES) as body, own.queues.definitions.turn():
        return send(
            request, await own.editor.call(Editor.save_placement, name, parsed(Placement, body), author(request))
        )


@router.post(f"{PLACEMENT}/revert", response_model=Version, dependencies=WRITE)
async def revert_placement(request: Request, name: PathName, version: int | None = None) -> Response:
    """Save an earlier version again: by default, the one before the latest."""
    async with (own := replica(request)).queues.definitions.turn():
        return send(request, await own.editor.call(Editor.revert_placement, name, version, author(request)))


@router.delete(PLACEMENT, response_model=Version, dependencies=WRITE)
async def delete_placement(request: Request, name: PathName) -> Response:
    async with (own := replica(request)).queues.definitions.turn():
        return send(request, await own.editor.call(Editor.delete_placement, name, author(request)))


@router.get(
    f"{PLACEMENT}/days",
    response_model=list[dict[str, Any]],
    dependencies=ADMIN,
    responses={200: {"content": {PARQUET: {}}}},
)
async def days(request: Request, name: PathName, format: Literal["json", "parquet"] = "json") -> Response:
    """What it showed and earned on each UTC day."""
    own = replica(request)
    found = await own.queues.definitions.on_thread(own.recommender.services.measures.days, name)
    if format == "json":
        return send(request, found)
    pl.DataFrame(found).write_parquet(content := io.BytesIO())
    return Response(content.getvalue(), media_type=PARQUET)


@router.get("/v1/experiments", response_model=list[Listed], dependencies=READ)
async def experiments(request: Request) -> Response:
    saved = _saved(request).experiments
    return send(request, [Listed(name, saved.versions[name][-1], []) for name in sorted(saved.current)])


@router.get(EXPERIMENT, response_model=dict[str, Any], dependencies=READ)
async def experiment(request: Request, name: PathName) -> Response:
    return send(request, _saved(request).experiments.get(name).model_dump(mode="json", exclude_unset=True))


@router.put(EXPERIMENT, response_model=Version, dependencies=WRITE, openapi_extra=takes(Experiment))
async def save_experiment(request: Request, name: PathName) -> Response:
    """Start it; or, with `stopped`, stop it and keep its results."""
    own = replica(request)
    async with body_of(request, limit=SMALL_BODY_BYTES) as body, own.queues.definitions.turn():
        return send(
            request, await own.editor.call(Editor.save_experiment, name, parsed(Experiment, body), author(request))
        )


@router.delete(EXPERIMENT, response_model=Version, dependencies=WRITE)
async def delete_experiment(request: Request, name: PathName) -> Response:
    async with (own := replica(request)).queues.definitions.turn():
        return send(request, await own.editor.call(Editor.delete_experiment, name, author(request)))


@router.get(f"{EXPERIMENT}/results", response_model=Results, dependencies=ADMIN)
async def results(request: Request, name: PathName) -> Response:
    """They may be looked at as often as you like."""
    own = replica(request)
    return send(request, await own.queues.definitions.on_thread(own.recommender.results, name))


@router.get("/v1/pictures/{signature}/{article_id:path}.jpg", include_in_schema=False)
async def picture(request: Request, signature: str, article_id: PathId) -> Response:
    expected = pictures.signature(replica(request).recommender.home, article_id)
    if not hmac.compare_digest(signature.encode(), expected.encode()):
        raise NotFoundError("There is no such picture")
    response = await operations.picture(request, article_id)
    response.headers["Cache-Control"] = "public, max-age=86400"
    return response
