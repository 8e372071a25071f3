"""The HTTP routes. Each hands its request to the recommender, or to the writer's deployment."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

import orjson
from fastapi import APIRouter, Depends, Path, Query, Request, Response, UploadFile
from pydantic import Field

from outfitter.names import MAX_K
from outfitter.queries import (
    MAX_BATCH,
    MAX_CUSTOMERS,
    MAX_STOCK_UPDATE,
    Answer,
    ArticleEdit,
    ArticleOptions,
    AudienceOptions,
    AudienceReply,
    ComplementOptions,
    Event,
    Id,
    Input,
    Item,
    NewArticle,
    Options,
    OutfitOptions,
    OutfitReply,
    PhotoOptions,
    PhotoReply,
    Receipt,
    Reply,
    Shopper,
)
from outfitter.recommender import Recommender
from outfitter_serve.access import needs
from outfitter_serve.gate import route_of
from outfitter_serve.logs import Logs
from outfitter_serve.metrics import Tally
from outfitter_serve.remote import Peer, answer

# Ids may hold slashes.
CUSTOMER, ARTICLE = "/v1/customers/{customer_id:path}", "/v1/articles/{article_id:path}"
PathId = Annotated[str, Path(min_length=1, max_length=256, pattern=r"^[^\x00]+$")]
READ, WRITE, ADMIN = ([Depends(needs(role))] for role in ("read", "write", "admin"))

WHAT_SELLS = ("best-seller", "segment")
router = APIRouter()


@dataclass(frozen=True)
class Service:
    recommender: Recommender
    tally: Tally
    logs: Logs
    writer: Peer
    replica: str


class Batch(Options):
    customers: list[Shopper] = Field(min_length=1, max_length=MAX_CUSTOMERS)


class Ranking(Options, Shopper):
    k: int = Field(MAX_K, ge=1, le=MAX_K)
    article_ids: list[Id] = Field(min_length=1, max_length=MAX_K)


class Events(Input):
    events: list[Event] = Field(min_length=1, max_length=MAX_BATCH)


class NamedEdit(ArticleEdit):
    article_id: Id


class StockUpdate(Input):
    articles: list[NamedEdit] = Field(min_length=1, max_length=MAX_STOCK_UPDATE)


@dataclass
class BatchReply:
    results: list[Reply]


@dataclass
class Changed:
    articles: int


@dataclass
class Erased:
    degraded: list[str]


def service(request: Request) -> Service:
    found: Service = request.app.state.service
    return found


def send(request: Request, reply: object, status: int = 200) -> Response:
    """Serialised directly: validating our own replies again would cost more than making them."""
    for part in reply.results if isinstance(reply, BatchReply) else [reply]:
        if isinstance(part, Answer):
            part.request_id = request.scope["request_id"]
        if isinstance(part, Answer | Receipt | Erased) and part.degraded:
            request.scope["logged"] = {"degraded": part.degraded}
            for store in part.degraded:
                service(request).tally.count("degraded", store)
    return Response(orjson.dumps(reply), status, media_type="application/json")


def show(request: Request, reply: Reply | OutfitReply | BatchReply) -> Response:
    """Send lists of articles, and log them."""
    if isinstance(reply, OutfitReply):
        lists: list[tuple[Answer, list[Item]]] = [(reply, look.items) for look in reply.outfits]
    else:
        lists = [(part, part.items) for part in (reply.results if isinstance(reply, BatchReply) else [reply])]
    own, request_id, route, now = (
        service(request),
        request.scope["request_id"],
        route_of(request.scope),
        datetime.now(UTC),
    )
    for number, (part, items) in enumerate(lists):
        article_ids = [item.article_id for item in items]
        own.logs.shown.append((request_id, number, now, route, part.release, article_ids, part.degraded))
        own.tally.count("lists", route, "yes" if all(item.sources[0] in WHAT_SELLS for item in items) else "no")
    return send(request, reply)


@router.get(f"{CUSTOMER}/recommendations", response_model=Reply, dependencies=READ, tags=["lists"])
async def recommendations(request: Request, customer_id: PathId, options: Annotated[Options, Query()]) -> Response:
    """What the customer will buy next. An unknown customer gets best sellers."""
    return show(request, service(request).recommender.recommendations(customer_id, options))


@router.get(f"{ARTICLE}/complements", response_model=Reply, dependencies=READ, tags=["lists"])
async def complements(request: Request, article_id: PathId, options: Annotated[ComplementOptions, Query()]) -> Response:
    """What goes with the article."""
    return show(request, await answer(service(request).recommender.complements, article_id, options))


@router.get(f"{ARTICLE}/similar", response_model=Reply, dependencies=READ, tags=["lists"])
async def similar(request: Request, article_id: PathId, options: Annotated[ArticleOptions, Query()]) -> Response:
    """Look-alikes in the same slot."""
    return show(request, await answer(service(request).recommender.similar, article_id, options))


@router.get(f"{ARTICLE}/outfit", response_model=OutfitReply, dependencies=READ, tags=["lists"])
async def outfit(request: Request, article_id: PathId, options: Annotated[OutfitOptions, Query()]) -> Response:
    """Whole looks around the article."""
    return show(request, await answer(service(request).recommender.outfits, article_id, options))


@router.get(f"{ARTICLE}/audience", response_model=AudienceReply, dependencies=ADMIN, tags=["lists"])
async def audience(request: Request, article_id: PathId, options: Annotated[AudienceOptions, Query()]) -> Response:
    """The consenting customers most likely to want the article."""
    return send(request, await answer(service(request).recommender.audience, article_id, options))


@router.post("/v1/photos/complements", response_model=PhotoReply, dependencies=READ, tags=["lists"])
async def photo_complements(request: Request, photo: UploadFile, options: Annotated[PhotoOptions, Query()]) -> Response:
    """What goes with the garment in a picture."""
    return show(request, await answer(service(request).recommender.photo_complements, await photo.read(), options))


@router.post("/v1/photos/similar", response_model=PhotoReply, dependencies=READ, tags=["lists"])
async def photo_similar(request: Request, photo: UploadFile, options: Annotated[PhotoOptions, Query()]) -> Response:
    """Look-alikes of the garment in a picture."""
    return show(request, await answer(service(request).recommender.photo_similar, await photo.read(), options))


@router.post("/v1/recommendations", response_model=BatchReply, dependencies=READ, tags=["lists"])
async def batch(request: Request, body: Batch) -> Response:
    """Recommendations for several customers or anonymous histories, in the order given."""
    return show(request, BatchReply(await asyncio.to_thread(service(request).recommender.batch, body.customers, body)))


@router.post("/v1/rank", response_model=Reply, dependencies=READ, tags=["lists"])
async def rank(request: Request, body: Ranking) -> Response:
    """The caller's own list, in order for the customer."""
    return show(request, service(request).recommender.rank(body, body.article_ids, body))


@router.post("/v1/events", response_model=Receipt, dependencies=WRITE, tags=["changes"])
async def events(request: Request, body: Events) -> Response:
    """Once this answers, the events are on disk and in the customers' next replies."""
    return send(request, await service(request).writer.call("record", body.model_dump()["events"]))


@router.patch("/v1/articles", response_model=Changed, dependencies=WRITE, tags=["changes"])
async def edit_articles(request: Request, body: StockUpdate) -> Response:
    """Change many articles: all of them or, if one is unknown, none."""
    changes = {edit.pop("article_id"): edit for edit in body.model_dump(exclude_unset=True)["articles"]}
    await service(request).writer.call("edit", changes)
    return send(request, Changed(len(changes)))


@router.patch(ARTICLE, response_model=Changed, dependencies=WRITE, tags=["changes"])
async def edit_article(request: Request, article_id: PathId, body: ArticleEdit) -> Response:
    """An edit stands until the shop's file changes that value."""
    await service(request).writer.call("edit", {article_id: body})
    return send(request, Changed(1))


@router.put(ARTICLE, response_model=Changed, responses={201: {"model": Changed}}, dependencies=WRITE, tags=["changes"])
async def add_article(request: Request, article_id: PathId, body: NewArticle) -> Response:
    """Add an article that the shop's files do not list yet. It appears in lists with no rebuild."""
    return send(request, Changed(1), 201 if await service(request).writer.call("add", article_id, body) else 200)


@router.delete(CUSTOMER, response_model=Erased, dependencies=ADMIN, tags=["changes"])
async def erase(request: Request, customer_id: PathId) -> Response:
    """Forget the customer, for good."""
    return send(request, Erased(await service(request).writer.call("erase", customer_id)))
