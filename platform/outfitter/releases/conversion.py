"""A shop's tables as the arrays that the models take."""

import numpy as np
import polars as pl

from outfitter.names import AUDIENCES, SLOTS
from outfitter.releases.vocabulary import Vocabulary
from outfitter.shop import Shop
from outfitter_models.arrays import Array, offsets_of
from outfitter_models.content.space import ContentSpace
from outfitter_models.craft.pairs import Garments, Pairs
from outfitter_models.data.catalogue import NO_SLOT, UNDATED, UNISEX, Catalogue
from outfitter_models.data.history import ENTRY, PURCHASE, VIEW, Customers, Histories, in_time_order

BASKET_SALES = 1_500_000


def catalogue_of(
    articles: pl.DataFrame, pictures: Array, texts: Array, vocabulary: Vocabulary, space: ContentSpace
) -> Catalogue:
    def numbered(column: str, names: tuple[str, ...], missing: int) -> Array:
        return (
            articles[column].cast(pl.Enum(names)).to_physical().cast(pl.Int8).fill_null(missing).to_numpy(writable=True)
        )

    attributes = vocabulary.attributes(articles)
    content = space.content(pictures, texts, attributes)
    return Catalogue(
        product=products_of(articles),
        slot=numbered("slot", SLOTS, NO_SLOT),
        audience=numbered("audience", AUDIENCES, UNISEX),
        attributes=attributes,
        price=articles["price"].fill_null(0).to_numpy(writable=True),
        launched=articles["launched"].to_physical().fill_null(UNDATED).to_numpy(writable=True),
        content=content,
        look=space.looks(content),
    )


def products_of(articles: pl.DataFrame) -> Array:
    """A product is numbered by its first article. An article without a code is a product of its own."""
    row = pl.col("row").cast(pl.Int32)
    product = pl.when(pl.col("product_code").is_null()).then(row).otherwise(row.min().over("product_code"))
    return articles.select("product_code").with_row_index("row").select(product).to_series().to_numpy(writable=True)


def histories_of(sales: pl.DataFrame, customers: int) -> Histories:
    """The known customers; and after them, as customers of their own, each visitor and each other guest's order."""
    if guests := int(np.searchsorted(sales["customer"].to_numpy(), 0)):
        visitor, order = (sales[name].head(guests).to_numpy() for name in ("visitor", "order"))
        alone = np.where(order >= 0, order, -1 - np.arange(guests))
        who = np.unique(np.where(visitor >= 0, visitor + np.int64(2**32), alone), return_inverse=True)[1]
        visitors = sales.head(guests).with_columns(customer=who + customers)
        sales = pl.concat([sales.slice(guests), visitors.cast(sales.schema).sort(sales.columns)])

    # Rows are sorted, so those of one entry are neighbours.
    key = [pl.col("customer", "day", "article", "kind"), pl.col("time").cast(pl.Int64) * (pl.col("kind") >= VIEW)]
    starts = np.flatnonzero(sales.select(pl.any_horizontal(one.diff().fill_null(1) != 0 for one in key)).to_series())
    entries = np.zeros(len(starts), ENTRY)
    for name in ("day", "article", "kind", "price", "channel"):
        entries[name] = sales[name].to_numpy()[starts]
    entries["quantity"] = np.add.reduceat(sales["quantity"].to_numpy(), starts)
    entries["time"] = np.maximum.reduceat(sales["time"].to_numpy(), starts)
    counts = np.bincount(sales["customer"].to_numpy()[starts], minlength=customers)
    return in_time_order(Histories(offsets_of(counts), entries))


def histories_by_variant(shop: Shop) -> Histories:
    """Where a sale names its variant, that stands for the article, numbered after all the articles."""
    sales = shop.sales
    if "variant" in sales:
        variant, time = pl.col("variant"), pl.col("time")
        sales = sales.with_columns(
            article=pl.when(variant >= 0).then(variant + shop.articles.height).otherwise("article"),
            # One day's sizes of an article must stay neighbours.
            time=pl.when(pl.col("kind") >= VIEW)
            .then(time)
            .otherwise(time.max().over("customer", "day", "article", "kind")),
        )
    return histories_of(sales, shop.customers.height)


def customers_of(shop: Shop, vocabulary: Vocabulary) -> Customers:
    """No more of anyone's browsing than a request would read, so that a bot weighs no more than a keen shopper."""
    histories = histories_of(shop.sales, shop.customers.height).latest(all_sales=True)
    traits, segments = vocabulary.all_traits(shop.customers)
    guests = (0, histories.customers - shop.customers.height)
    return Customers(histories, np.pad(traits, (guests, (0, 0))), np.pad(segments, guests))


def outfit_pairs(shop: Shop, garments: Garments) -> Pairs:
    outfit, article = shop.outfits["outfit"].to_numpy(), shop.outfits["article"].to_numpy()
    return Pairs.within(outfit, article, np.full(len(outfit), UNDATED, np.int32), garments)


def baskets_of(sales: pl.DataFrame) -> pl.DataFrame:
    """The latest purchases with their `basket`: an order or, where the shop names none, a customer's day."""
    by_day = sales.group_by("day").len().sort("day", descending=True)
    recent = by_day.filter(pl.col("len").cum_sum() - pl.col("len") < BASKET_SALES)["day"]
    placed = (pl.col("order") >= 0) | (pl.col("customer") >= 0)
    bought = sales.filter(pl.col("day") >= (recent.min() or 0), pl.col("kind") == PURCHASE, placed)
    return bought.with_columns(basket=pl.struct("day", "customer", "order").rank("dense"))


def basket_pairs(baskets: pl.DataFrame, garments: Garments) -> Pairs:
    return Pairs.within(
        baskets["basket"].to_numpy(), baskets["article"].to_numpy(), baskets["day"].to_numpy(), garments
    )
