"""What requests' bodies hold. Routes pass them on as bytes: parsing a large one would stall an `api` replica."""

import json
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError
from pydantic.json_schema import models_json_schema
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import File, create_form_parser
from starlette.exceptions import HTTPException

from outfitter.errors import OutfitterError
from outfitter.names import MAX_K
from outfitter.placements.definitions import Experiment, Placement
from outfitter.schemas import (
    MAX_BATCH,
    MAX_CUSTOMERS,
    MAX_FIELDS,
    MAX_STOCK_UPDATE,
    ArticleEdit,
    Basket,
    Event,
    Input,
    NewArticle,
    Options,
    Page,
    Shopper,
    StoredId,
)
from outfitter_serve.web.browsers import vouched_for
from outfitter_serve.web.problems import first_faults
from outfitter_serve.web.receiving import FORM, JSON, MAX_BODY_BYTES

M = TypeVar("M", bound=BaseModel)
MAX_PUBLIC_EVENTS, PUBLIC_TYPES = 20, ("view", "click", "add-to-cart")
SCHEMAS = "#/components/schemas/"


class Batch(Options):
    customers: list[Shopper] = Field(fail_fast=True, min_length=1, max_length=MAX_CUSTOMERS)


class Ranking(Options, Shopper):
    k: int = Field(MAX_K, ge=1, le=MAX_K)
    article_ids: list[StoredId] = Field(fail_fast=True, min_length=1, max_length=MAX_K)


class Events(Input):
    events: list[Event] = Field(fail_fast=True, min_length=1, max_length=MAX_BATCH)


def public_events(body: bytes, customer: str | None) -> list[Event]:
    """What a browser may say: that its own shopper has just looked at something."""
    events = parsed(Events, body).events
    if len(events) > MAX_PUBLIC_EVENTS:
        raise OutfitterError(f"A public key sends at most {MAX_PUBLIC_EVENTS} events at a time")
    for event in events:
        if event.type not in PUBLIC_TYPES:
            raise HTTPException(403, f"A public key sends only {', '.join(PUBLIC_TYPES)} events")
    # Their ids are kept apart, or anyone could use up that of an order before the shop sends it.
    now = {"timestamp": None, "quantity": 1, "price": None, "order_id": None}
    return [
        event.model_copy(
            update=now | {"event_id": f"\0{event.event_id}", "customer_id": vouched_for(event.customer_id, customer)}
        )
        for event in events
    ]


class Preview(Page):
    placement: Placement


class NamedEdit(ArticleEdit):
    article_id: StoredId


class StockUpdate(Input):
    articles: list[NamedEdit] = Field(fail_fast=True, min_length=1, max_length=MAX_STOCK_UPDATE)


def parsed(kind: type[M], body: bytes) -> M:
    try:
        given = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise OutfitterError(f"The body is not JSON: {error}") from None
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise OutfitterError(first_faults(error.errors(), "body")) from None


def photo_in(form: bytes, content_type: str) -> bytes:
    """The form's `photo` file."""
    parts: list[object] = []

    def keep(part: object) -> None:
        parts.append(part)
        if len(parts) > MAX_FIELDS:
            raise OutfitterError(f"The form has over {MAX_FIELDS} fields, and needs only `photo`")

    try:
        headers = {"Content-Type": content_type.encode("latin-1")}
        parser = create_form_parser(headers, keep, keep, {"MAX_MEMORY_FILE_SIZE": MAX_BODY_BYTES})
        parser.write(form)
        parser.finalize()
    except FormParserError as error:
        raise OutfitterError(f"The body is not a form: {error}") from None
    for part in reversed(parts):
        if isinstance(part, File) and part.field_name == b"photo":
            part.file_object.seek(0)
            return part.file_object.read()
    raise OutfitterError("The form needs a file named `photo`")


def takes(kind: type[BaseModel]) -> dict[str, Any]:
    """A route's JSON body, for OpenAPI."""
    return {"requestBody": {"required": True, "content": {JSON: {"schema": {"$ref": SCHEMAS + kind.__name__}}}}}


def takes_photo() -> dict[str, Any]:
    photo = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}
    form = {"type": "object", "properties": {"photo": photo}, "required": ["photo"]}
    return {"requestBody": {"required": True, "content": {FORM: {"schema": form}}}}


def schemas(article_id: str) -> dict[str, Any]:
    """Those that `takes` refers to. /docs fills its forms with the examples, so sending one must do no harm."""
    shopper, edit = {"customer_id": "api-example"}, {"attributes": {"api_example": "tried"}}
    view = {"article_id": article_id, "type": "view"}
    examples: dict[type[BaseModel], dict[str, Any]] = {
        Batch: {"k": 3, "customers": [shopper, {"history": [view]}]},
        Ranking: shopper | {"article_ids": [article_id]},
        Basket: {"article_ids": [article_id], "k": 6},
        Events: {"events": [{"event_id": "api-example-1"} | shopper | view]},
        StockUpdate: {"articles": [{"article_id": article_id, **edit}]},
        ArticleEdit: edit,
        Placement: {"kind": "best-sellers", "k": 8, "at_most": {"slot": 3}},
        Preview: {"placement": {"kind": "similar", "k": 4}, "article_id": [article_id]},
        Experiment: {"placement": "api-example", "arms": {"a": {"share": 0.5}, "b": {"share": 0.5, "external": True}}},
        NewArticle: {"available": False, "prod_name": "Linen skirt", "slot": "bottom", "audience": "women"},
    }
    _, found = models_json_schema([(kind, "validation") for kind in examples], ref_template=SCHEMAS + "{model}")
    for kind, example in examples.items():
        found["$defs"][kind.__name__]["examples"] = [example]
    return dict(found["$defs"])
