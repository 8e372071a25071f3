"""The evaluation as one HTML file that needs nothing else."""

import base64
import io
from collections.abc import Iterable, Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure
from scipy.special import expit

from outfitter.evaluation import plots
from outfitter.evaluation.complements import Showcase
from outfitter.evaluation.personal import PersonalEvaluation
from outfitter.evaluation.tables import tables
from outfitter.evaluation.wording import findings, served
from outfitter.recommend.browse import thumbnail
from outfitter.shop import Shop
from outfitter_models.content.density import DENSITIES, density_bins
from outfitter_models.data.catalogue import TOP

PICTURE_SIDE, ROW = 120, 10
CLUSTERS_SHOWN, MAP_POINTS = 8, 1500

Rows = dict[str, list[dict[str, str]]]


def render(
    results: Mapping[str, Any],
    shop: Shop,
    periods: list[range],
    personal: PersonalEvaluation,
    showcase: Showcase | None,
) -> str:
    charts, clusters = list[Figure](), Rows()
    if results["personal"]:
        charts += plots.precision(results["personal"]["methods"], personal.scores.values("outfitter", "map"))
        charts += [plots.sales_over_time(shop, periods), *plots.who_buys_what(shop)]
    if results["importance"]:
        charts.append(plots.importance(results["importance"]))
    if personal.vectors and "clusters" in results["personal"]["methods"]:
        found, pictures = personal.vectors.clusters, personal.vectors.pictures
        charts += plots.cluster_curves(found)
        labels, random = found.assign(pictures), np.random.default_rng(0)
        for label in range(min(CLUSTERS_SHOWN, len(found.centres))):
            members = random.permutation(np.flatnonzero(labels == label))
            clusters[f"cluster {label + 1}: {len(members):,} articles"] = _cards(personal.vectors.shop, members[:ROW])
    template = (resources.files("outfitter.evaluation") / "report.html").read_text("utf-8")
    page: jinja2.Template = jinja2.Template(template, autoescape=True)
    return page.render(
        results=results,
        tables=list(tables(results)),
        findings=list(findings(results)),
        served=served(results),
        charts=[(figure.get_suptitle(), _chart(figure)) for figure in charts],
        clusters=clusters,
        customers=[{title: _cards(shop, rows) for title, rows in sample.items()} for sample in personal.samples],
        galleries=list(_galleries(shop, showcase)) if showcase else [],
    )


def _galleries(shop: Shop, showcase: Showcase) -> Iterator[dict[str, Any]]:
    """Two bottoms of each density: every method's tops, and a t-SNE map of tops coloured by the discriminator."""
    from sklearn.manifold import TSNE

    catalogue, networks, random = showcase.state.catalogue, showcase.model.craft, np.random.default_rng(0)
    assert networks is not None
    targets = networks.targets(
        catalogue.content[random.permutation(np.flatnonzero(catalogue.slot == TOP))[:MAP_POINTS]]
    )
    points = (
        TSNE(perplexity=min(30, len(targets) / 4), max_iter=400, random_state=0).fit_transform(targets)
        if len(targets) > 8
        else None
    )
    bins = density_bins(catalogue, showcase.bottoms)
    for number, density in enumerate(DENSITIES):
        for query in random.permutation(np.flatnonzero(bins == number))[:2]:
            bottom = showcase.bottoms[query]
            chances = expit(
                networks.log_odds(networks.conditions(catalogue.content[bottom, None], TOP), targets[None])[0]
            )
            yield {
                "density": density,
                "query": _cards(shop, [int(bottom)]),
                "map": points is not None and _chart(plots.discriminator_map(points, chances)),
                "rows": {name: _cards(shop, lists[query, :ROW]) for name, lists in showcase.lists.items()},
            }


def _cards(shop: Shop, rows: Iterable[int]) -> list[dict[str, str]]:
    cards = []
    for article in (shop.articles.row(int(row), named=True) for row in rows if row >= 0):
        picture = article["image"] and thumbnail(Path(article["image"]), PICTURE_SIDE)
        cards.append(
            {
                "name": article["prod_name"] or article["article_id"],
                "picture": _inline(picture, "jpeg") if picture else "",
            }
        )
    return cards


def _chart(figure: Figure) -> str:
    figure.savefig(content := io.BytesIO(), format="png", dpi=160)
    return _inline(content.getvalue(), "png")


def _inline(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
