"""Everything that a home holds about one person."""

from contextlib import closing
from datetime import UTC, datetime
from typing import Any

import polars as pl

from outfitter.home import Home
from outfitter.shop import day_of
from outfitter.stores import erasure, shop_folders
from outfitter.stores.feast.own_features import OURS
from outfitter.stores.feast.store import OnlineStore
from outfitter.stores.journal.interface import VISITOR
from outfitter.stores.journal.opening import open_events

TYPES = ("purchase", "return", "view", "add-to-cart")


def held_about(home: Home, customer_id: str) -> dict[str, Any]:
    found = {"customer_id": customer_id, "erased": erasure.is_erased(home, customer_id)}
    with closing(open_events(home)) as journal:
        visitors = journal.visitors_of([erasure.mark(customer_id)])
        events = journal.entries([customer_id, *visitors])
        outcomes = journal.outcomes.about([erasure.key_of(name) for name in (customer_id, *visitors)])
    return found | {
        **_in_files(home, customer_id),
        "features": _own_features(home, customer_id),
        "visitor_ids": [name.removeprefix(VISITOR) for name in visitors],
        "events": _readable(events),
        "lists_shown": _dated(outcomes["shown"], "request", "placement", "run", "arm", "articles"),
        "experiments": _dated(outcomes["assigned"], "run", "arm", "lists", "clicks", "carts", "orders", "revenue"),
        "counted": _dated(outcomes["credits"], "type", "article_id", "placement", "run", "kept", "price"),
    }


def _in_files(home: Home, customer_id: str) -> dict[str, Any]:
    with shop_folders.reading(home) as folder:
        customers, sales, articles = (
            pl.scan_parquet(folder / "tables" / f"{name}.parquet", glob=False)
            for name in ("customers", "sales", "articles")
        )
        own = customers.with_row_index("customer").filter(customer_id=customer_id).collect()
        rows = sales.filter(pl.col("customer").is_in(own["customer"].cast(pl.Int32).implode())).collect()
        rows = rows.with_columns(article_id=articles.select("article_id").collect().to_series().gather(rows["article"]))
        if "variant" in rows:
            variants = pl.read_parquet(folder / "tables" / "variants.parquet", columns=["variant_id"], glob=False)
            rows = rows.with_columns(variant_id=variants.to_series().gather(rows["variant"].replace(-1, None)))
    return {"attributes": next(iter(own.drop("customer", "customer_id").to_dicts()), {}), "history": _readable(rows)}


def _own_features(home: Home, customer_id: str) -> dict[str, Any]:
    """From every online view that the shop has defined on customers alone."""
    store = OnlineStore(home)
    views = [view for view in store.views.values() if view.join_keys == ["customer_id"] and view.online]
    names = [f"{view.name}:{field.name}" for view in views if view.name not in OURS for field in view.features]
    values = [value for (value,) in store.read(names, [customer_id])] if names else []
    return {
        name: getattr(value, kind)
        for name, value in zip(names, values, strict=True)
        if (kind := value.WhichOneof("val"))
    }


def _readable(rows: pl.DataFrame) -> list[dict[str, Any]]:
    return [
        {"type": TYPES[row["kind"]], "day": str(day_of(row["day"])), "time": _time(row.get("time"))}
        | {name: row[name] for name in ("article_id", "variant_id", "quantity", "price") if name in row}
        for row in rows.iter_rows(named=True)
    ]


def _dated(rows: list[dict[str, Any]], *names: str) -> list[dict[str, Any]]:
    return [{"time": _time(row.get("time") or row["first"])} | {name: row[name] for name in names} for row in rows]


def _time(seconds: float | None) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds") if seconds else None
