"""Calls from shoppers' browsers, which hold a key that anyone can read."""

import os
import time
from collections import OrderedDict
from urllib.parse import urlsplit

import jwt
from fastapi import Request
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from outfitter.errors import OutfitterError
from outfitter_serve.web.access import Keys

TOKEN_HEADER = "X-Customer-Token"
SHORTEST_SECRET, LONGEST_TOKEN_LIFE_S, CLOCK_SLACK_S = 32, 3600, 60
# Requests a second and in one burst, on each replica.
EACH_SHOPPER, ALL_SHOPPERS = (10, 100), (500, 2000)
SHOPPERS_REMEMBERED = 50_000


def is_public(request: Request) -> bool:
    return bool(request.scope["roles"] == {"public"})


class RateLimit:
    """A token bucket for each caller."""

    def __init__(self, per_second: float, burst: float) -> None:
        self.per_second, self.burst, self.buckets = per_second, burst, OrderedDict[str, tuple[float, float]]()

    def allows(self, caller: str) -> bool:
        now = time.monotonic()
        left, then = self.buckets.pop(caller, (self.burst, now))
        left = min(left + (now - then) * self.per_second, self.burst)
        self.buckets[caller] = left - (left >= 1), now
        if len(self.buckets) > SHOPPERS_REMEMBERED:
            self.buckets.popitem(last=False)
        return left >= 1


class Browsers:
    def __init__(self, keys: Keys) -> None:
        listed = os.environ.get("OUTFITTER_ORIGINS", "").lower().split(",")
        self.origins = [origin.strip().removesuffix("/") for origin in listed if origin.strip()]
        self.secret = os.environ.get("OUTFITTER_TOKEN_SECRET", "")
        self.each, self.all = RateLimit(*EACH_SHOPPER), RateLimit(*ALL_SHOPPERS)
        if (keys.by_role["public"] and not self.origins) or not all(map(_is_origin, self.origins)):
            raise OutfitterError("OUTFITTER_ORIGINS must list the shop's origins, such as https://shop.example")
        if 0 < len(self.secret) < SHORTEST_SECRET:
            raise OutfitterError(f"OUTFITTER_TOKEN_SECRET needs at least {SHORTEST_SECRET} characters")

    def allowing(self, app: ASGIApp) -> ASGIApp:
        headers = ["Authorization", TOKEN_HEADER]
        return CORSMiddleware(app, self.origins, ["GET", "POST"], headers, max_age=7200) if self.origins else app

    def admit(self, request: Request) -> str | None:
        """Refuse a public request, or return the customer whom its token vouches for, if it has one."""
        headers = request.headers
        # A browser leaves Origin out of a GET to the page's own origin.
        own = "/".join(headers.get("referer", "").split("/", 3)[:3])
        if headers.get("origin", own) not in self.origins:
            raise HTTPException(403, "A public key works only from the origins in OUTFITTER_ORIGINS")
        caller = headers.get("x-forwarded-for", "").partition(",")[0] or request.query_params.get("visitor_id", "")
        if not (self.each.allows(caller[:256]) and self.all.allows("")):
            raise HTTPException(429, "Too many requests with a public key", {"Retry-After": "1"})
        return self._customer(token) if (token := headers.get(TOKEN_HEADER)) else None

    def _customer(self, token: str) -> str:
        if not self.secret:
            raise HTTPException(403, "Customers' tokens need OUTFITTER_TOKEN_SECRET on the server")
        try:
            claims = jwt.decode(token, self.secret, ["HS256"], {"require": ["sub", "exp"]})
        except jwt.PyJWTError as error:
            raise HTTPException(403, f"The customer's token is not valid: {error}") from None
        if int(claims["exp"]) > time.time() + LONGEST_TOKEN_LIFE_S + CLOCK_SLACK_S:
            raise HTTPException(403, "A customer's token must expire within an hour")
        return str(claims["sub"])


def vouched_for(named: str | None, customer: str | None) -> str | None:
    """A public request is for the token's customer, and may name no other."""
    if named not in (None, customer):
        raise HTTPException(403, f"With a public key, a customer_id needs that customer's token in {TOKEN_HEADER}")
    return customer


def _is_origin(text: str) -> bool:
    parts = urlsplit(text)
    return parts.scheme in ("http", "https") and text == f"{parts.scheme}://{parts.netloc}" and "*" not in text
