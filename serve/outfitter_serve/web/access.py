"""Who may call what."""

import hmac
import ipaddress
import os
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Literal, get_args
from urllib.parse import urlsplit

from fastapi import Depends, Request
from starlette.exceptions import HTTPException

from outfitter.errors import OutfitterError

Role = Literal["read", "write", "admin", "public"]
SECRET_ROLES: tuple[Role, ...] = ("read", "write", "admin")
SHORTEST_KEY = 16


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@dataclass(frozen=True, repr=False)
class Keys:
    """With no keys at all, the server is for this machine alone and anyone on it may do anything."""

    by_role: Mapping[Role, tuple[str, ...]]

    @classmethod
    def from_environment(cls) -> "Keys":
        by_role = {}
        for role in get_args(Role):
            variable = f"OUTFITTER_{role.upper()}_KEYS"
            by_role[role] = tuple(key.strip() for key in os.environ.get(variable, "").split(",") if key.strip())
            if any(len(key) < SHORTEST_KEY for key in by_role[role]):
                raise OutfitterError(f"Each key in {variable} needs at least {SHORTEST_KEY} characters")
        if set(by_role["public"]) & {key for role in SECRET_ROLES for key in by_role[role]}:
            raise OutfitterError("A key in OUTFITTER_PUBLIC_KEYS is for anyone to see, so it may be in no other list")
        return cls(by_role)

    @property
    def required(self) -> bool:
        return any(self.by_role.values())

    def check_for(self, host: str) -> None:
        if not self.required and not is_loopback(host):
            raise OutfitterError(
                f"Serving on {host} needs API keys. Set OUTFITTER_READ_KEYS, OUTFITTER_WRITE_KEYS and "
                "OUTFITTER_ADMIN_KEYS; `openssl rand -hex 24` makes a good one."
            )

    def roles_of(self, authorization: str) -> set[Role]:
        scheme, _, given = authorization.partition(" ")
        return {
            role
            for role, keys in self.by_role.items()
            if scheme.lower() == "bearer" and any(hmac.compare_digest(key.encode(), given.encode()) for key in keys)
        }


def needs(role: Role, *others: Role) -> Callable[[Request], Awaitable[None]]:
    async def check(request: Request) -> None:
        roles = request.scope["roles"]
        if not roles:
            raise HTTPException(401, "Send an API key as `Authorization: Bearer KEY`", {"WWW-Authenticate": "Bearer"})
        if not roles & {role, *others, "admin"}:
            raise HTTPException(403, f"This needs a key for {role}")

    return check


READ, WRITE, ADMIN = ([Depends(needs(role))] for role in SECRET_ROLES)
READ_OR_PUBLIC, WRITE_OR_PUBLIC = ([Depends(needs(role, "public"))] for role in SECRET_ROLES[:2])


def author(request: Request) -> str:
    """Who is making a change: the key that they hold, after the name in any `From` header."""
    key = request.headers.get("authorization", "").partition(" ")[2]
    holder = f"key {sha256(key.encode()).hexdigest()[:8]}" if key else "this machine"
    return f"{name[:100]} ({holder})" if (name := request.headers.get("from")) else holder


def from_another_site(headers: Mapping[str, str]) -> bool:
    """Whether a web page is using the visitor's browser to reach a server that has no keys.

    A page that points its own name at 127.0.0.1 gives itself away by Host; any other, by Origin or Sec-Fetch-Site.
    """
    host = headers.get("host", "")
    try:
        local = is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        local = False
    embedded = (
        headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        and headers.get("sec-fetch-dest") != "document"
    )
    return not local or embedded or headers.get("origin", f"http://{host}") != f"http://{host}"
