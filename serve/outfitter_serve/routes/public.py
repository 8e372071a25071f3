"""The routes for lists and changes. Each hands its request to the recommender, or to another deployment."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from outfitter.schemas import (
    ArticleEdit,
    ArticleOptions,
    AudienceOptions,
    AudienceReply,
    Basket,
    ComplementOptions,
    NewArticle,
    Options,
    OutfitOptions,
    OutfitReply,
    PersonalOptions,
    PhotoOptions,
    PhotoReply,
    Receipt,
    Reply,
    Shopper,
)
from outfitter_serve.replicas.api import body_of, replica
from outfitter_serve.replicas.handlers import Changes, Lists
from outfitter_serve.routes.replies import BatchReply, Changed, Erased, Updated, send, show
from outfitter_serve.web.access import ADMIN, READ, WRITE, WRITE_OR_PUBLIC
from outfitter_serve.web.bodies import Batch, Events, Ranking, StockUpdate, parsed, public_events, takes, takes_photo
from outfitter_serve.web.browsers import is_public
from outfitter_serve.web.paths import ARTICLE, CUSTOMER, VISITOR, AddedId, ErasedId, PathId
from outfitter_serve.web.receiving import FORM, SMALL_BODY_BYTES

lists, changes = APIRouter(tags=["lists"]), APIRouter(tags=["changes"])


@lists.get(f"{CUSTOMER}/recommendations", response_model=Reply, dependencies=READ)
async def recommendations(
    request: Request, customer_id: PathId, options: Annotated[PersonalOptions, Query()]
) -> Response:
    """What the customer will buy next. An unknown customer gets best sellers."""
    own = replica(request)
    return show(request, await own.answer(own.recommender.recommendations, customer_id, options))


@lists.get(f"{VISITOR}/recommendations", response_model=Reply, dependencies=READ)
async def for_visitor(request: Request, visitor_id: AddedId, options: Annotated[Options, Query()]) -> Response:
    """What someone who is not logged in will want next, from their visit."""
    own, visitor = replica(request), Shopper(visitor_id=visitor_id, history=[])
    return show(request, (await own.answer(own.recommender.batch, [visitor], options))[0])


@lists.get("/v1/best-sellers", response_model=Reply, dependencies=READ)
async def best_sellers(request: Request, options: Annotated[ArticleOptions, Query()]) -> Response:
    """What has sold most of late."""
    own = replica(request)
    return show(request, await own.answer(own.recommender.best_sellers, options))


@lists.get("/v1/trending", response_model=Reply, dependencies=READ)
async def trending(request: Request, options: Annotated[ArticleOptions, Query()]) -> Response:
    """What more people than usual are choosing or viewing. It follows events within a minute."""
    own = replica(request)
    return show(request, await own.answer(own.recommender.trending, options))


@lists.get("/v1/new-arrivals", response_model=Reply, dependencies=READ)
async def new_arrivals(request: Request, options: Annotated[ArticleOptions, Query()]) -> Response:
    """The latest articles first."""
    own = replica(request)
    return show(request, await own.answer(own.recommender.new_arrivals, options))


@lists.get(f"{ARTICLE}/complements", response_model=Reply, dependencies=READ)
async def complements(request: Request, article_id: PathId, options: Annotated[ComplementOptions, Query()]) -> Response:
    """What goes with the article."""
    own = replica(request)
    return show(request, await own.answer(own.recommender.complements, article_id, options))


@lists.get(f"{ARTICLE}/similar", response_model=Reply, dependencies=READ)
async def similar(request: Request, article_id: PathId, options: Annotated[ArticleOptions, Query()]) -> Response:
    """Look-alikes in the same slot."""
    own = replica(request)
    return show(request, await own.answer(own.recommender.similar, article_id, options))


@lists.get(f"{ARTICLE}/outfit", response_model=OutfitReply, dependencies=READ)
async def outfit(request: Request, article_id: PathId, options: Annotated[OutfitOptions, Query()]) -> Response:
    """Whole looks around the article."""
    own = replica(request)
    return show(request, await own.queues.outfits.on_thread(own.recommender.outfits, article_id, options))


@lists.get(f"{ARTICLE}/audience", response_model=AudienceReply, dependencies=ADMIN)
async def audience(request: Request, article_id: PathId, options: Annotated[AudienceOptions, Query()]) -> Response:
    """The consenting customers most likely to want the article."""
    own = replica(request)
    return send(request, await own.queues.audiences.on_thread(own.recommender.audience, article_id, options))


@lists.post("/v1/photos/complements", response_model=PhotoReply, dependencies=READ, openapi_extra=takes_photo())
async def photo_complements(request: Request, options: Annotated[PhotoOptions, Query()]) -> Response:
    """What goes with the garment in a picture."""
    return await _about_photo(request, Lists.photo_complements, options)


@lists.post("/v1/photos/similar", response_model=PhotoReply, dependencies=READ, openapi_extra=takes_photo())
async def photo_similar(request: Request, options: Annotated[PhotoOptions, Query()]) -> Response:
    """Look-alikes of the garment in a picture."""
    return await _about_photo(request, Lists.photo_similar, options)


async def _about_photo(
    request: Request, query: Callable[[Lists, bytes, str, PhotoOptions], PhotoReply], options: PhotoOptions
) -> Response:
    own = replica(request)
    async with body_of(request, FORM) as form, own.queues.photos.turn():
        return show(request, await own.remote_lists.call(query, form, request.headers["content-type"], options))


@lists.post("/v1/recommendations", response_model=BatchReply, dependencies=READ, openapi_extra=takes(Batch))
async def batch(request: Request) -> Response:
    """Recommendations for several customers or anonymous histories, in the order given."""
    own = replica(request)
    async with body_of(request) as body:
        if len(body) <= SMALL_BODY_BYTES:
            return show(request, BatchReply(await own.queues.batches.on_thread(own.lists.batch, body)))
        async with own.queues.long_requests.turn():
            return show(request, BatchReply(await own.remote_lists.call(Lists.batch, body)))


@lists.post("/v1/rank", response_model=Reply, dependencies=READ, openapi_extra=takes(Ranking))
async def rank(request: Request) -> Response:
    """The caller's own list, in order for the customer."""
    own = replica(request)
    async with body_of(request) as body:
        if len(body) <= SMALL_BODY_BYTES:
            return show(request, await own.answer(own.lists.rank, body))
        async with own.queues.long_requests.turn():
            return show(request, await own.remote_lists.call(Lists.rank, body))


@lists.post("/v1/baskets/complements", response_model=Reply, dependencies=READ, openapi_extra=takes(Basket))
async def basket(request: Request) -> Response:
    """What completes several articles: pieces for the slots that they lack, which suit them all."""
    own = replica(request)
    async with body_of(request) as body:
        if len(body) <= SMALL_BODY_BYTES:
            return show(request, await own.queues.baskets.on_thread(own.lists.basket, body))
        async with own.queues.long_requests.turn():
            return show(request, await own.remote_lists.call(Lists.basket, body))


@changes.post(
    "/v1/events",
    response_model=Receipt,
    dependencies=WRITE_OR_PUBLIC,
    responses={204: {"description": "To a public key"}},
    openapi_extra=takes(Events),
)
async def events(request: Request) -> Response:
    """Once this answers, the events are on disk and in the customers' next replies."""
    own = replica(request)
    if is_public(request):
        customer = request.app.state.browsers.admit(request)
        async with body_of(request, limit=SMALL_BODY_BYTES) as body, own.queues.public_events.turn():
            await own.public_events.submit(public_events(body, customer))
        # Counts would tell a stranger which ids are taken.
        return Response(status_code=204)
    async with body_of(request) as body, own.queues.events.turn():
        return send(request, await own.changes.call(Changes.record, body))


@changes.patch("/v1/articles", response_model=Updated, dependencies=WRITE, openapi_extra=takes(StockUpdate))
async def edit_articles(request: Request) -> Response:
    """Change many articles and variants, in the order given. Unknown ids are passed over, and named in the reply."""
    own = replica(request)
    async with body_of(request) as body, own.queues.stock_updates.turn():
        known, unknown = await own.changes.call(Changes.update_stock, body)
    return send(request, Updated(known, unknown) if unknown else Changed(known))


@changes.patch(ARTICLE, response_model=Changed, dependencies=WRITE, openapi_extra=takes(ArticleEdit))
async def edit_article(request: Request, article_id: PathId) -> Response:
    """An edit stands until the shop's file changes that value."""
    own = replica(request)
    async with body_of(request) as body, own.queues.edits.turn():
        if len(body) <= SMALL_BODY_BYTES:
            await own.edits.submit((article_id, parsed(ArticleEdit, body)))
        else:
            await own.changes.call(Changes.edit, article_id, body)
    return send(request, Changed(1))


@changes.put(
    ARTICLE,
    response_model=Changed,
    responses={201: {"model": Changed}},
    dependencies=WRITE,
    openapi_extra=takes(NewArticle),
)
async def add_article(request: Request, article_id: AddedId) -> Response:
    """Add an article that the shop's files do not list yet. It appears in lists with no rebuild."""
    own = replica(request)
    async with body_of(request) as body, own.queues.additions.turn():
        return send(request, Changed(1), 201 if await own.changes.call(Changes.add, article_id, body) else 200)


@changes.delete(CUSTOMER, response_model=Erased, dependencies=ADMIN)
async def erase(request: Request, customer_id: ErasedId) -> Response:
    """Forget the customer, for good."""
    own = replica(request)
    async with own.queues.erasures.turn():
        return send(request, Erased(await own.changes.call(Changes.erase, customer_id)))
