"""`outfitter demo`: a synthetic shop, and requests to try on it."""

import json
import shutil

from outfitter.catalogue.cache import CatalogueCache
from outfitter.errors import OutfitterError
from outfitter.home import Home
from outfitter.recommend import browse
from outfitter.releases.release import Manifest
from outfitter.schemas import checked


def prepare(home: Home) -> None:
    """Draw and build the shop, unless an earlier demo did."""
    home.create()
    if home.release_names() and not Manifest.read(home.releases / home.release_names()[-1]).settings.synthetic:
        raise OutfitterError(f"{home.root} holds a real shop. Give the demo another --home.")
    if not home.promotions():
        from outfitter.lifecycle.build import build
        from outfitter.sample import write_sample

        shutil.rmtree(shop := home.root / "sample", ignore_errors=True)
        write_sample(shop)
        build(shop, home)


def requests_to_try(home: Home, url: str) -> str:
    customer = browse.customers(home, "")[-1]
    bottom = browse.articles(CatalogueCache(home).get(), checked(browse.Search, {"slot": "bottom"})).items[0].article_id
    view = {"event_id": "demo-1", "type": "view", "visitor_id": "me", "article_id": bottom}
    return f"""
Serving a synthetic shop. The console is at {url}/ and the API reference at {url}/docs. Try:

  curl '{url}/v1/customers/{customer}/recommendations?k=5'
  curl '{url}/v1/articles/{bottom}/complements?k=5&customer_id={customer}'
  curl '{url}/v1/articles/{bottom}/outfit'
  curl '{url}/v1/events' --json '{json.dumps({"events": [view]})}'
  curl '{url}/v1/visitors/me/recommendations?k=5'

Ctrl-C stops the server."""
