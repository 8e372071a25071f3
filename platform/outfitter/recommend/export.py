"""Lists for everyone at once, as CSV in Kaggle's format."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from outfitter.catalogue.cache import CatalogueCache
from outfitter.catalogue.live import LiveCatalogue
from outfitter.catalogue.sizes import usual
from outfitter.errors import OutfitterError
from outfitter.files import write_csv
from outfitter.home import Home
from outfitter.names import SLOTS, ComplementMethod, Distance, PersonalMethod, Slot
from outfitter.progress import log
from outfitter.recommend.profiles import stored_customers
from outfitter.shop import Shop, values
from outfitter.shop.clean import saved_consent
from outfitter.shop.table import Layout, read_table
from outfitter.stores import erasure, shop_folders
from outfitter_models.arrays import Array


def export_personal(
    home: Home,
    out: Path,
    k: int,
    method: PersonalMethod,
    customers: Path | None,
    distance: Distance = "cosine",
    without_consent: bool = False,
    sizes: Sequence[str] = (),
) -> int:
    """Customers who have not consented are listed only if `customers` names them, or `without_consent`."""
    live = CatalogueCache(home).get()
    allowed = live.stock.in_sizes(live.available, sizes)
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

    def rows() -> Iterator[tuple[str, Array]]:
        done = 0
        for ids, profiles in stored_customers(home, live.view, wanted):
            asked = profiles.customers(live.view)
            if baseline:
                lists = baseline(asked.histories.purchases(live.release.articles.height), k)
            elif live.stock.has_sizes:
                fits = (live.stock.usual_fit(history, sizes) for history in profiles.histories)
                lists = usual.recommend(live, asked, fits, k, allowed)
            else:
                lists = live.view.personal.recommend(asked, k, allowed, kinds=live.view.themes.kind).article
            names = ids if named is None else named["customer_id"][done : done + len(ids)]
            yield from zip(names, lists, strict=True)
            done += len(ids)
            log.info("  %s customers", f"{done:,}")

    return _write(out, "customer_id", rows(), live)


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
