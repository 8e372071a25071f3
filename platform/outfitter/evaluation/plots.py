"""The report's charts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from outfitter.shop import Shop, day_of
from outfitter_models.arrays import Array
from outfitter_models.content.clusters import Clusters
from outfitter_models.data.history import PURCHASE

INK, ACCENT = "#44506b", "#d9653b"
GROUP_COLUMNS = ("product_group_name", "product_type_name", "slot")
POINTS = 4000


def _panels(*titles: str, height: float = 3.0) -> tuple[Figure, list[Axes]]:
    figure = Figure((11, height), layout="constrained")
    panels = list(figure.subplots(1, len(titles), squeeze=False)[0])
    for panel, title in zip(panels, titles, strict=True):
        panel.set_title(title, loc="left", fontsize=11)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


def sales_over_time(shop: Shop, periods: list[range]) -> Figure:
    figure, (panel,) = _panels("Sales a day, with the test folds shaded")
    sales = np.bincount(shop.sales.filter(kind=PURCHASE)["day"].to_numpy() - shop.days.start, minlength=len(shop.days))
    edges: Any = [day_of(day) for day in range(shop.days.start, shop.now + 1)]
    panel.stairs(sales, edges, color=INK)
    for number, days in enumerate(periods):
        panel.axvspan(
            edges[days.start - shop.days.start],
            edges[days.stop - shop.days.start],
            color=ACCENT,
            alpha=0.15 + number % 2 / 8,
            lw=0,
        )
    return figure


def who_buys_what(shop: Shop) -> Figure:
    figure, (by_group, by_age, by_price) = _panels("Sales by product group", "Sales by age", "Price paid")
    bought = shop.sales.filter(kind=PURCHASE)
    sales = bought.gather_every(bought.height // 200_000 + 1)
    column = next(name for name in GROUP_COLUMNS if name in shop.articles.columns)
    groups = shop.articles[column].gather(sales["article"]).fill_null("other").alias("group")
    top = groups.value_counts().sort("count", "group").tail(8)
    by_group.barh(range(top.height), top["count"] / sales.height, color=INK)
    by_group.set_yticks(range(top.height), [name[:30] for name in top["group"]], parse_math=False)
    prices = sales["price"].to_numpy()
    if "age" in shop.customers.columns and shop.customers.height:
        customer = sales["customer"].to_numpy()
        ages = np.where(
            customer >= 0, shop.customers["age"].cast(pl.Float64, strict=False).to_numpy()[customer], np.nan
        )
        by_age.hist(ages[np.isfinite(ages)], 30, color=INK)
        shown = slice(None, None, sales.height // POINTS + 1)
        by_price.scatter(ages[shown], prices[shown], 4, groups.rank("dense").to_numpy()[shown], cmap="tab20", alpha=0.6)
        by_price.set(xlabel="age; coloured by product group", ylim=(0, np.quantile(prices, 0.995) + 1e-9))
    else:
        by_age.set_visible(False)
        by_price.hist(prices, 40, range=(0, np.quantile(prices, 0.99) + 1e-9), color=INK)
    return figure


def precision(methods: Mapping[str, Any], own: Array) -> Figure:
    figure, (curves, histogram) = _panels("MAP@k", "Outfitter's AP@12, by buyer", height=3.8)
    for name, values in methods.items():
        style: dict[str, Any] = {"color": "black", "linewidth": 2.5} if name == "outfitter" else {}
        curves.plot(np.arange(len(values["map_at_k"])) + 1, values["map_at_k"], label=name, **style)
    curves.legend(fontsize=8, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    histogram.hist(own, 20, range=(0, 1), log=True, color=INK)
    return figure


def importance(features: Mapping[str, float]) -> Figure:
    figure, (panel,) = _panels("What the ranker relies on: the rise in its loss when a feature is shuffled", height=5.5)
    names = sorted(features, key=features.__getitem__)[-25:]
    panel.barh(names, [features[name] for name in names], color=INK)
    return figure


def cluster_curves(clusters: Clusters) -> Figure:
    figure, panels = _panels(
        "Inertia, with its elbow", "Silhouette (higher is better)", "Davies-Bouldin (lower is better)"
    )
    for panel, values in zip(panels, (clusters.inertia, clusters.silhouette, clusters.davies_bouldin), strict=True):
        panel.plot(clusters.ks, values, color=INK)
        panel.axvline(len(clusters.centres), color=ACCENT)
        panel.set_xlabel("clusters")
    return figure


def discriminator_map(points: Array, chances: Array) -> Figure:
    figure = Figure((4.2, 3.4), layout="constrained")
    panel = figure.subplots()
    panel.set_axis_off()
    figure.colorbar(panel.scatter(points[:, 0], points[:, 1], 7, chances, cmap="YlOrRd", vmin=0, vmax=1))
    return figure
