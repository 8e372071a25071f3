"""Lists for everyone at once, as CSV."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from outfitter.catalogue.cache import CatalogueCache
from outfitter.catalogue.live import LiveCatalogue
from outfitter.catalogue.sizes import usual
from outfitter.errors import OutfitterError
from outfitter.files import write_csv
from outfitter.home import Home
from outfitter.names import DEFAULT_K, SLOTS, ComplementMethod, Distance, PersonalMethod, Slot
from outfitter.placements import rules
from outfitter.placements.definitions import ABOUT_ARTICLES, Placement
from outfitter.placements.saved import Saved
from outfitter.progress import log
from outfitter.recommend.placement.placing import Placing
from outfitter.recommend.profiles import Asked, Profiles, stored_customers
from outfitter.recommend.recommender import Recommender
from outfitter.schemas import Page, PlacedItem, checked
from outfitter.shop import Shop, values
from outfitter.shop.clean import saved_consent
from outfitter.shop.table import Layout, attribute_name, read_table
from outfitter.stores import erasure, shop_folders
from outfitter_models.arrays import Array


def export_personal(
    home: Home,
    out: Path,
    k: int | None,
    method: PersonalMethod,
    customers: Path | None,
    distance: Distance = "cosine",
    without_consent: bool = False,
    sizes: Sequence[str] = (),
    placement: str | None = None,
    options: Mapping[str, Any] | None = None,
    as_rows: bool = False,
) -> int:
    """Customers who have not consented are listed only if `customers` names them, or `without_consent`.

    `options` are a list's, beyond `k` and `sizes`, and join those of any `placement`.
    """
    saved = (
        _placement(home, placement, {"k": k} | dict(options or {}), as_rows)
        if placement or options or as_rows
        else None
    )
    if saved and method != "outfitter":
        raise OutfitterError("--method takes no placement, list option or --format rows")
    live = CatalogueCache(home).servable(saved.release if saved else None)
    allowed, length = live.stock.in_sizes(live.available, sizes), k or DEFAULT_K
    with shop_folders.reading(home) as folder:
        consents, by_default = saved_consent(folder / "tables")
        shop = None if method == "outfitter" else Shop.load(folder / "tables")
    named, baseline = _customers_named(customers, consents["customer_id"]) if customers else None, None
    wanted = None if named is None else named["known_as"]
    if named is None and not (by_default or without_consent):
        wanted = consents.filter("consent")["customer_id"]
        wanted = wanted.filter(~erasure.erased_among(home, wanted))
        log.info("Leaving out those who have not consented. --without-consent would list them.")
    if shop:
        from outfitter.training.methods import ArticleVectors, PersonalMethods

        if not shop.articles["article_id"].equals(live.release.articles["article_id"]):
            raise OutfitterError("--method reads the last build's tables, and the live release has another catalogue")
        baseline = PersonalMethods(shop, allowed[: shop.articles.height], ArticleVectors(shop), distance).fitted(method)

    def batches() -> Iterator[tuple[pl.Series, Profiles]]:
        done = 0
        for ids, profiles in stored_customers(home, live.view, wanted):
            yield ids if named is None else named["customer_id"][done : done + len(ids)], profiles
            done += len(ids)
            log.info("  %s customers", f"{done:,}")

    def rows() -> Iterator[tuple[str, Array]]:
        for names, profiles in batches():
            asked = profiles.customers(live.view)
            if baseline:
                lists = baseline(asked.histories.purchases(live.release.articles.height), length)
            elif live.stock.has_sizes:
                fits = (live.stock.usual_fit(history, sizes) for history in profiles.histories)
                lists = usual.recommend(live, asked, fits, length, allowed)
            else:
                lists = live.view.personal.recommend(asked, length, allowed, kinds=live.view.themes.kind).article
            yield from zip(names, lists, strict=True)

    if not saved:
        return _write(out, "customer_id", rows(), live)
    lists = _placed(home, live, saved, batches(), sizes)
    if as_rows:
        return _write_rows(out, lists, [attribute_name(name) for name in saved.attributes])
    found = ((name, np.array([live.view.rows[item.article_id] for item in items])) for name, items in lists)
    return _write(out, "customer_id", found, live)


def _placement(home: Home, name: str | None, options: Mapping[str, Any], as_rows: bool) -> Placement:
    """The one that is named, or else a plain personal list. Lists in `options` add to its own."""
    saved: dict[str, Any] = (
        Saved(home).refreshed().placements.get(name).model_dump(exclude_unset=True)
        if name
        else {"kind": "recommendations"}
    )
    if saved["kind"] in ABOUT_ARTICLES:
        raise OutfitterError(f"Placement {name} shows {saved['kind']}, which need an article, not just a customer")
    for option, value in options.items():
        if isinstance(value, list):
            saved[option] = [*saved.get(option, ()), *value]
        elif value is not None:
            saved[option] = value
    # A public placement's items have pictures, and only the attributes that it lists.
    return checked(Placement, saved | {"public": as_rows})


def _placed(
    home: Home,
    live: LiveCatalogue,
    placement: Placement,
    batches: Iterable[tuple[pl.Series, Profiles]],
    sizes: Sequence[str],
) -> Iterator[tuple[str, list[PlacedItem]]]:
    """By the endpoint's own code, outside any experiment. A rule that cannot be met stops it, before a mailing."""
    rules.check_workable(placement, live)
    shop, page = Recommender(home), checked(Page, {"size": sizes})
    for names, profiles in batches:
        customers, fits, _ = profiles.asked(live, sizes or placement.size)
        for i, name in enumerate(names):
            asked = Asked(customers.part(slice(i, i + 1)), [fits[i]], [])
            yield name, Placing(shop, live, placement, page, asked).items()


def _write_rows(out: Path, lists: Iterable[tuple[str, list[PlacedItem]]], attributes: list[str]) -> int:
    listed = count()

    def rows() -> Iterator[list[str]]:
        for (name, items), _ in zip(lists, listed, strict=False):
            for position, item in enumerate(items, 1):
                values = [item.reason, item.rule, item.picture_url, *map((item.attributes or {}).get, attributes)]
                yield [name, str(position), item.article_id, *("" if value is None else str(value) for value in values)]

    write_csv(out, ("customer_id", "position", "article_id", "reason", "rule", "picture_url", *attributes), rows())
    return next(listed)


def export_complements(
    home: Home,
    out: Path,
    k: int,
    method: ComplementMethod,
    of: Slot,
    slot: Slot | None,
    diversity: float | None,
    sizes: Sequence[str] = (),
) -> int:
    from outfitter.training.methods import complement_lists

    live = CatalogueCache(home).get()
    catalogue = live.view.catalogue
    slotless = not live.articles["slot"].count()
    articles = np.arange(catalogue.size) if slotless else np.flatnonzero(catalogue.slot == SLOTS.index(of))
    wanted = None if slot is None or slotless else SLOTS.index(slot)
    allowed = live.stock.in_sizes(live.available, sizes)
    lists = complement_lists(live.release.model, live.view.state, articles, wanted, allowed, k, method, diversity)
    return _write(out, "article_id", zip((live.view.ids[row] for row in articles), lists, strict=True), live)


def _customers_named(path: Path, known: pl.Series) -> pl.DataFrame:
    """The file's ids as written, and as the shop writes them."""
    table = read_table(path, Layout("customers", ("customer_id",)), {})
    values.ids(table, "customer_id")
    names = table.text("customer_id").cast(pl.String)
    known_as = known.gather(values.rows_of(names, known))
    return pl.DataFrame({"customer_id": names, "known_as": known_as.fill_null(names)})


def _write(out: Path, key: str, rows: Iterable[tuple[str, Array]], live: LiveCatalogue) -> int:
    ids = live.view.ids
    if spaced := next((name for name in ids if len(name.split()) > 1), None):
        log.warning("Spaces in ids such as %r are written as %%20, because spaces separate the ids of a list.", spaced)
        ids = ["%20".join(name.split()) for name in ids]
    lists = ((name, " ".join([ids[row] for row in articles.tolist() if row >= 0])) for name, articles in rows)
    return write_csv(out, (key, "prediction"), lists)
