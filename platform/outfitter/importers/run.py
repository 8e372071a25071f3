"""An import from end to end. Every file is read before anything is written, so one that fails changes nothing."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from outfitter.errors import OutfitterError
from outfitter.importers import history, people
from outfitter.importers.catalogue.corrections import with_corrections
from outfitter.importers.catalogue.listing import Catalogue, listed
from outfitter.importers.catalogue.update import EMPTY, updated
from outfitter.importers.exports import Customers, Events, Orders, Products
from outfitter.importers.folder import Folder
from outfitter.importers.formats import read_export
from outfitter.importers.matching import NAMING, is_known, matched, own_id
from outfitter.importers.options import Options, Report
from outfitter.importers.pictures import with_pictures
from outfitter.importers.reading.text import as_written, with_missing

EXAMPLES = 3


@dataclass
class Exports:
    """Each file's rows as text, oldest file first."""

    catalogues: list[Catalogue] = field(default_factory=list)
    orders: list[pl.DataFrame] = field(default_factory=list)
    events: list[pl.DataFrame] = field(default_factory=list)
    customers: list[pl.DataFrame] = field(default_factory=list)


def import_files(paths: Sequence[Path], shop: Path, options: Options | None = None) -> Report:
    options, report = options or Options(), Report()
    folder = Folder(shop, options)
    folder.refuse_own(paths)
    exports = _read(paths, options, report)
    with folder.held():
        names = people.Pseudonyms(
            os.environ.get(people.KEY_VARIABLE), folder.secret("key"), folder.secret("fingerprint")
        )
        for files in (exports.orders, exports.events, exports.customers):
            files[:] = map(names.hidden, files)
        has_products = bool(exports.catalogues)
        imported, catalogue = _catalogue(folder, exports.catalogues, report)
        transactions, events = _history(folder, exports, catalogue, report)
        customers, registered = _customers(folder, exports, transactions)
        articles = with_pictures(catalogue.articles, shop, options, report)

        tables = {"articles": articles, "variants": catalogue.variants, "customers": customers}
        tables |= {"transactions": transactions, "events": events}
        tables = {name: rows for name, rows in tables.items() if rows.height}
        remembered = imported._asdict() if has_products else {}
        remembered |= {"customers": registered} if exports.customers else {}
        folder.save(tables, remembered, names.to_keep())
    report.tables = {f"{name}.csv": rows.height for name, rows in tables.items()}
    report.left_out = +report.left_out
    return report


def _read(paths: Sequence[Path], options: Options, report: Report) -> Exports:
    exports = Exports()
    for path in sorted(paths, key=lambda path: path.stat().st_mtime if path.exists() else 0):
        form, export = read_export(path, options, report)
        match export:
            case Products():
                exports.catalogues.append(listed(export, form.name, report))
            case Orders(lines):
                exports.orders.append(_about_something(_as_text(lines), "order lines", report))
            case Events(rows):
                events = _about_something(_as_text(rows), "events", report)
                exports.events.append(events.filter(pl.any_horizontal(pl.col(people.PEOPLE).is_not_null())))
                report.left_out["events with no customer or visitor"] += events.height - exports.events[-1].height
            case Customers(rows):
                exports.customers.append(_as_text(rows))
    variants = [catalogue.variants for catalogue in exports.catalogues]
    if not any(map(len, [*variants, *exports.orders, *exports.events, *exports.customers])):
        causes = "; ".join(f"{what}: {count:,}" for what, count in (+report.left_out).items())
        raise OutfitterError(f"Nothing could be imported. Left out were {causes or 'all rows'}.")
    return exports


def _as_text(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(as_written(pl.selectors.float().round(4)), as_written(pl.selectors.boolean()))


def _about_something(rows: pl.DataFrame, what: str, report: Report) -> pl.DataFrame:
    named = with_missing(rows, NAMING).filter(own_id().is_not_null())
    report.left_out[f"{what} that name no product"] += rows.height - named.height
    return named


def _catalogue(folder: Folder, exports: list[Catalogue], report: Report) -> tuple[Catalogue, Catalogue]:
    """The catalogue as the exports have it, and with the owner's corrections. Empties `exports`, to save memory."""
    old = Catalogue(*(folder.remembered(name, empty) for name, empty in EMPTY._asdict().items()))
    new = updated(old, exports, folder.options.whole, report) if exports else old
    exports.clear()
    old = Catalogue(*(table.drop(pl.selectors.starts_with("_")) for table in old))
    articles = with_corrections(new.articles, old.articles, folder.table("articles"), "article_id", report)
    variants = with_corrections(new.variants, old.variants, folder.table("variants"), "variant_id", report)
    return new, Catalogue(articles, variants.filter(pl.col("article_id").is_in(articles["article_id"].implode())))


def _history(
    folder: Folder, exports: Exports, catalogue: Catalogue, report: Report
) -> tuple[pl.DataFrame, pl.DataFrame]:
    lines, events = folder.table("transactions"), folder.table("events")
    for new in exports.orders:
        lines = history.with_orders(lines, new.drop("consent", strict=False), report)
    events = history.with_order_names(events, lines)
    for new in exports.events:
        events = history.with_events(events, history.with_order_names(new, lines), report)
    lines, events = matched(lines, catalogue), matched(events, catalogue)
    if catalogue.articles.is_empty():
        report.notes.append("The shop has no products yet. Import them too, and its history will be matched to them.")
        return lines, events
    for what, rows in {"Order lines": lines, "Events": events}.items():
        unknown = rows.filter(~is_known(rows, catalogue)).select(name=pl.coalesce("prod_name", "article_id"))
        counts = unknown["name"].value_counts().sort("count", "name", descending=[True, False])
        report.note(
            unknown.height,
            f"{what} that match no product, or several. They are kept, but do not count until they match one. "
            f"The commonest: {', '.join(map(repr, counts['name'].head(EXAMPLES)))}.",
        )
    return lines, events


def _customers(folder: Folder, exports: Exports, lines: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The customers, and the ids of those whose consent is from a customer export."""
    customers = folder.table("customers")
    registered = folder.remembered("customers", pl.DataFrame(schema={"customer_id": pl.String}))
    for new in exports.customers:
        customers = people.with_customers(customers, new)
        if "consent" in new:
            registered = pl.concat([registered, new.select("customer_id")]).unique()
    for new in exports.orders:
        chosen = people.checkout_consent(new, lines, registered["customer_id"])
        customers = people.with_customers(customers, chosen) if chosen.height else customers
    return customers, registered
