"""Saying truthfully, in a few words, why an article is in a list."""

from functools import lru_cache

from outfitter.shop import day_of
from outfitter.stock import Stock
from outfitter_models.arrays import Array
from outfitter_models.sales import LAST_WEEK
from outfitter_models.sources import SOURCES

VERBS = ("bought", "returned", "viewed", "added to the cart")
FROM_HISTORY = {
    "colourway": "another colour of the {} {}",
    "also-bought": "chosen by customers who also chose the {} {}",
    "related": "chosen by customers who also chose the style of the {} {}",
    "craft": "goes with the {} {}",
    "look-alike": "resembles the {} {}",
}
FOR_ARTICLE = {
    "paired": "has been worn or bought with the {}",
    "paired-with-similar": "has been worn or bought with articles like the {}",
    "also-bought": "chosen by customers who also chose the {}",
    "look-alike": "resembles the {}",
    "craft": "goes with the {}",
    "match": "goes with the {}",
}


@lru_cache(maxsize=4096)
def named(bits: int, names: tuple[str, ...] = SOURCES) -> tuple[str, ...]:
    return tuple(name for bit, name in enumerate(names) if bits >> bit & 1)


@lru_cache(maxsize=4096)
def done_on(kind: int, day: int) -> str:
    when = day_of(day)
    return f"{VERBS[kind]} on {when.day} {when:%B}"


def for_customer(stock: Stock, article: int, sources: tuple[str, ...], cause: int, history: Array) -> str:
    """`cause` is the history entry behind the first of `sources`."""
    if not sources:
        return "in the list that was given"
    if cause >= 0:
        entry = history[cause]
        done = done_on(int(entry["kind"]), int(entry["day"]))
        return (
            done
            if sources[0] == "repurchase"
            else FROM_HISTORY[sources[0]].format(stock.labels[entry["article"]], done)
        )
    if sources[0] == "taste":
        return "close to the style of earlier choices"
    if sources[0] == "segment":
        return f"popular with customers of similar {stock.release.model.vocabulary.traits[0].name.replace('_', ' ')}"
    return _in_general(stock, article)


def for_article(stock: Stock, article: int, sources: tuple[str, ...], label: str) -> str:
    return next(
        (text.format(label) for name, text in FOR_ARTICLE.items() if name in sources), _in_general(stock, article)
    )


def _in_general(stock: Stock, article: int) -> str:
    market = stock.range.market
    if article >= stock.release.articles.height or stock.range.catalogue.launched[article] >= market.now - 7:
        return "new in"
    return "selling this week" if market.features[article, LAST_WEEK] > 0 else "from the catalogue"
