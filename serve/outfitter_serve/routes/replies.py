"""Sending replies, and noting what they showed."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

import orjson
from fastapi import Request, Response

from outfitter.schemas import Answer, Item, OutfitReply, Receipt, Reply
from outfitter_serve.replicas.api import replica
from outfitter_serve.web.middleware import route_of

WHAT_SELLS = ("best-seller", "segment")


@dataclass
class BatchReply:
    results: list[Reply]


@dataclass
class Changed:
    articles: int


@dataclass
class Updated(Changed):
    """`unknown` are the ids that name no article or variant, where there are any. The others were changed."""

    unknown: list[str] = field(default_factory=list)


@dataclass
class Erased:
    degraded: list[str]


def send(request: Request, reply: object, status: int = 200) -> Response:
    """Serialised directly: validating our own replies again would cost more than making them."""
    for part in reply.results if isinstance(reply, BatchReply) else [reply]:
        if isinstance(part, Answer):
            part.request_id = request.scope["request_id"]
        if isinstance(part, Answer | Receipt | Erased) and part.degraded:
            request.scope["logged"] = {"degraded": part.degraded}
            for store in part.degraded:
                replica(request).metrics.count("degraded", store)
    return Response(orjson.dumps(reply), status, media_type="application/json")


def show(request: Request, reply: Reply | OutfitReply | BatchReply) -> Response:
    """Send lists of articles, and log them."""
    if isinstance(reply, OutfitReply):
        lists: list[tuple[Answer, list[Item]]] = [(reply, look.items) for look in reply.outfits]
    else:
        lists = [(part, part.items) for part in (reply.results if isinstance(reply, BatchReply) else [reply])]
    own, request_id, route, now = (
        replica(request),
        request.scope["request_id"],
        route_of(request.scope),
        datetime.now(UTC),
    )
    for number, (part, items) in enumerate(lists):
        article_ids = [item.article_id for item in items]
        own.logs.shown.append((request_id, number, now, route, part.release, article_ids, part.degraded))
        own.metrics.count("lists", route, "yes" if all(item.sources[0] in WHAT_SELLS for item in items) else "no")
    return send(request, reply)
