"""The report's charts."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from outfitter.shop import Shop, day_of
from outfitter_models.arrays import Array
from outfitter_models.content.clusters import Clusters
from outfitter_models.data.history import PURCHASE

INK, ACCENT = "#44506b", "#d9653b"
GROUP_COLUMNS = ("product_group_name", "product_type_name", "slot")


def _chart(title: str, across: str, up: str = "", height: float = 3.0) -> tuple[Figure, Axes]:
    """One to a figure, and as narrow as a phone, so that its text is not shrunk there."""
    figure = Figure((3.9, height), layout="constrained")
    figure.suptitle(title, x=0.01, ha="left", fontsize=10.5, weight="bold", wrap=True)
    panel = figure.subplots()
    panel.set(xlabel=across, ylabel=up)
    panel.spines[["top", "right"]].set_visible(False)
    panel.tick_params(labelsize=9)
    return figure, panel


def sales_over_time(shop: Shop, periods: list[range]) -> Figure:
    figure, panel = _chart("Sales a day", "", "purchases, without returns")
    sales = np.bincount(shop.sales.filter(kind=PURCHASE)["day"].to_numpy() - shop.days.start, minlength=len(shop.days))
    edges: Any = [day_of(day) for day in range(shop.days.start, shop.now + 1)]
    panel.stairs(sales, edges, color=INK)
    first, last = (edges[day - shop.days.start] for day in (periods[0].start, periods[-1].stop))
    panel.axvspan(first, last, color=ACCENT, alpha=0.2, lw=0, label="tested")
    panel.xaxis.set_major_formatter(ConciseDateFormatter(locator := AutoDateLocator(minticks=2, maxticks=5)))
    panel.xaxis.set_major_locator(locator)
    panel.legend(fontsize=9, loc="lower left")
    return figure


def who_buys_what(shop: Shop) -> Iterator[Figure]:
    bought = shop.sales.filter(kind=PURCHASE)
    sales = bought.gather_every(bought.height // 200_000 + 1)
    column = next(name for name in GROUP_COLUMNS if name in shop.articles.columns)
    groups = shop.articles[column].gather(sales["article"]).fill_null("other").alias("group")
    top = groups.value_counts().sort("count", "group").tail(8)
    figure, panel = _chart("Sales by product group", "% of purchases")
    panel.barh(range(top.height), 100 * top["count"] / sales.height, color=INK)
    panel.set_yticks(range(top.height), [name[:22] for name in top["group"]], parse_math=False)
    yield figure
    if len(prices := sales.filter(pl.col("price") > 0)["price"].to_numpy()):
        figure, panel = _chart("Price paid", "price, up to the 99th percentile", "% of purchases")
        panel.hist(
            prices, 20, range=(0, np.quantile(prices, 0.99)), weights=np.full(len(prices), 100 / len(prices)), color=INK
        )
        yield figure
    if "age" in shop.customers:
        ages = (
            shop.customers["age"]
            .cast(pl.Float64, strict=False)
            .gather(sales.filter(pl.col("customer") >= 0)["customer"])
        )
        if len(ages := ages.filter(ages.is_between(0, 120))):
            figure, panel = _chart("Sales by age", "the buyer's age", "% of purchases")
            # Ages are whole numbers, so each bin must span the same number of them.
            panel.hist(
                ages.to_numpy(), np.arange(10, 95, 5).tolist(), weights=np.full(len(ages), 100 / len(ages)), color=INK
            )
            yield figure


def precision(methods: Mapping[str, Any], own: Array) -> Iterator[Figure]:
    figure, panel = _chart("Accuracy by the length of the list", "articles listed", "mean average precision", 4.2)
    for name, values in methods.items():
        style: dict[str, Any] = {"color": "black", "linewidth": 2.5} if name == "outfitter" else {}
        panel.plot(np.arange(len(values["map_at_k"])) + 1, values["map_at_k"], label=name, **style)
    figure.legend(fontsize=9, frameon=False, loc="outside lower center", ncols=2)
    yield figure
    figure, panel = _chart(
        "How well each buyer was predicted", "average precision at 12; 1 is perfect", "buyers (log scale)"
    )
    panel.hist(own, 20, range=(0, 1), log=True, color=INK)
    yield figure


def importance(features: Mapping[str, float]) -> Figure:
    figure, panel = _chart("What the ranker relies on", "loss when shuffled", height=4.2)
    names = sorted(features, key=features.__getitem__)[-18:]
    panel.barh(range(len(names)), [features[name] for name in names], color=INK)
    panel.set_yticks(range(len(names)), [name.replace("_", " ")[:26] for name in names], parse_math=False)
    return figure


def cluster_curves(clusters: Clusters) -> Iterator[Figure]:
    curves = {
        "inertia; look for the bend": clusters.inertia,
        "silhouette; higher is better": clusters.silhouette,
        "Davies-Bouldin; lower is better": clusters.davies_bouldin,
    }
    for measure, values in curves.items():
        figure, panel = _chart("Choosing the number of style clusters", "clusters", measure)
        panel.plot(clusters.ks, values, color=INK)
        panel.axvline(len(clusters.centres), color=ACCENT, label="chosen")
        panel.legend(fontsize=9)
        yield figure


def discriminator_map(points: Array, chances: Array) -> Figure:
    figure = Figure((3.6, 2.8), layout="constrained")
    panel = figure.subplots()
    panel.set_axis_off()
    figure.colorbar(
        panel.scatter(points[:, 0], points[:, 1], 7, chances, cmap="viridis_r", vmin=0, vmax=1),
        label="chance of going with it",
    )
    return figure
