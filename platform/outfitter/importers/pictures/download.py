"""Downloading pictures, several at a time, each within limits."""

import asyncio
import io
import socket
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import aiohttp
from tqdm import tqdm

from outfitter.files import replacing
from outfitter.importers.pictures.addresses import is_public
from outfitter_models.vision.pictures import PictureError, decoding

SUFFIXES = {"JPEG": ".jpg", "MPO": ".jpg"}
BUSY = (429, 500, 502, 503, 504)
PRIVATE = "its address is private or local (--allow-private allows that)"


@dataclass(frozen=True)
class Limits:
    may_reach: Callable[[str], bool] = is_public
    megabytes: float = 20
    seconds: float = 30
    at_once: int = 12
    redirects: int = 5
    # A server that has sent no picture is not asked again after this many timeouts.
    timeouts: int = 24
    # The pause before each further try, where a server is busy.
    pauses: tuple[float, ...] = (1, 4)


class RefusedError(Exception):
    """Says why a picture is not taken."""


def download(targets: Mapping[str, Path], limits: Limits) -> dict[str, str]:
    """Saves each URL's picture at its path, with the suffix of its format. Returns why each of the others failed."""
    return asyncio.run(_download(targets, limits))


async def _download(targets: Mapping[str, Path], limits: Limits) -> dict[str, str]:
    def checked_socket(address: aiohttp.AddrInfoType) -> socket.socket:
        """Every connection is made here, so no redirect, and no name that changes its address, avoids the check."""
        family, kind, protocol, _, target = address
        if not limits.may_reach(str(target[0])):
            raise RefusedError(PRIVATE)
        return socket.socket(family, kind, protocol)

    waiting, failures, timeouts, answered = iter(targets.items()), {}, Counter[str](), set[str]()

    async def work(session: aiohttp.ClientSession) -> None:
        for url, path in waiting:
            server = "/".join(url.split("/")[:3])
            try:
                if timeouts[server] >= limits.timeouts and server not in answered:
                    raise RefusedError("its server does not answer in time")
                await asyncio.to_thread(_save, await _fetch(session, url, limits), path)
                answered.add(server)
            except (RefusedError, PictureError, aiohttp.ClientError, TimeoutError, ValueError) as error:
                failures[url] = _cause(error, limits)
                timeouts[server] += isinstance(error, TimeoutError)
            bar.update()

    with tqdm(total=len(targets), desc="Pictures", unit="", disable=None) as bar:
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(socket_factory=checked_socket, happy_eyeballs_delay=None),
            timeout=aiohttp.ClientTimeout(total=limits.seconds),
            headers={"User-Agent": "Outfitter", "Accept": "image/*", "Accept-Encoding": "identity"},
            cookie_jar=aiohttp.DummyCookieJar(),
        ) as session:
            await asyncio.gather(*(work(session) for _ in range(limits.at_once)))
    return failures


async def _fetch(session: aiohttp.ClientSession, url: str, limits: Limits) -> bytes:
    pauses = iter(limits.pauses)
    while True:
        async with session.get(url, max_redirects=limits.redirects + 1) as reply:
            if reply.status == 200:
                return await _body(reply, limits)
        if reply.status not in BUSY or (pause := next(pauses, None)) is None:
            raise RefusedError(f"the server answered {reply.status}")
        await asyncio.sleep(pause)


async def _body(reply: aiohttp.ClientResponse, limits: Limits) -> bytes:
    body = bytearray()
    async for chunk in reply.content.iter_chunked(1 << 16):
        body += chunk
        if max(len(body), reply.content_length or 0) > limits.megabytes * 1e6:
            raise RefusedError(f"it is over {limits.megabytes:g} MB")
    return bytes(body)


def _save(data: bytes, path: Path) -> None:
    with decoding(io.BytesIO(data)) as picture:
        kind = str(picture.format)
        picture.draft("RGB", (32, 32))
        picture.load()
    with replacing(path.with_suffix(SUFFIXES.get(kind, f".{kind.lower()}"))) as scratch:
        scratch.write_bytes(data)


def _cause(error: Exception, limits: Limits) -> str:
    """The same for every URL that fails in the same way, so that they can be counted."""
    match error:
        case RefusedError():
            return str(error)
        case PictureError():
            return "it is not a readable picture"
        case TimeoutError():
            return f"it took over {limits.seconds:g} s"
        case aiohttp.TooManyRedirects():
            return "it redirects too often"
        case ValueError() | aiohttp.NonHttpUrlClientError():
            return "it is not an HTTP address"
    return "the server could not be reached"
