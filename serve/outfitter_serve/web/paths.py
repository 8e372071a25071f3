"""Ids in URLs. Routes match the path as it was sent, so an escaped slash or newline is always part of an id."""

from typing import Annotated
from urllib.parse import unquote

from fastapi import Path
from pydantic import BeforeValidator

from outfitter.schemas import Id, StoredId

CUSTOMER, ARTICLE = "/v1/customers/{customer_id:path}", "/v1/articles/{article_id:path}"
VISITOR = "/v1/visitors/{visitor_id:path}"


def _unescaped(text: str) -> str:
    return unquote(text, errors="strict")


def _one_segment(text: str) -> str:
    if "/" in text:
        raise ValueError("nothing may follow the id. If the slash is part of it, send it as %2F")
    return _unescaped(text)


PathId = Annotated[StoredId, BeforeValidator(_unescaped), Path()]
# Erasing and adding succeed for any id, so they would take `ID/history` for one and act on the wrong thing.
ErasedId = Annotated[StoredId, BeforeValidator(_one_segment), Path()]
AddedId = Annotated[Id, BeforeValidator(_one_segment), Path()]
