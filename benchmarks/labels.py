"""How often inferred slots and audiences are right, with the columns that give them away hidden.

    python benchmarks/labels.py --hm SHOP --mango SHOP --shopify PRODUCTS.csv --thelook ORDER_ITEMS.csv

Each data set is split in two by a hash of its product codes. Develop on one part, and score the other only at the end.
"""

import argparse
import tempfile
import zlib
from dataclasses import replace
from pathlib import Path

import polars as pl

from outfitter.labelling.build import embed_and_label
from outfitter.runtime.workers import InProcess
from outfitter.shop import read_shop
from outfitter.shop.clean import ARTICLE_COLUMNS

# The Shopify sample's own types, model-labelled with slots. Those that name no one slot are not scored.
SHOPIFY_TYPES = {
    "top": "tops|shirts?|button.ups|knitwear|knits|cardigans",
    "bottom": "pants|trousers|skirts|shorts|denim",
    "outerwear": "jackets|outerwear",
    "dress": "dresses|jumpsuits",
    "shoes": "shoes",
    "bag": "bags",
    "none": "toiletries|home accessories",
    "accessory": "bracelets|scarves|rings|necklaces|belts|hats|gloves|accessories",
    "underwear": "socks|lingerie|briefs|undergarments",
}
THELOOK_CATEGORIES = {
    "top": "tees|sweaters|sweatshirts",
    "bottom": "jeans|shorts|pants|capris|leggings|skirts",
    "outerwear": "coats|jackets",
    "dress": "dresses|rompers",
    "accessory": "accessories",
    "swimwear": "swim",
    "underwear": "intimates|underwear|socks|hosiery",
    "nightwear": "lounge",
}


def in_part(articles, part):
    halves = pl.Series([zlib.crc32(code.encode()) % 2 for code in articles["product_code"]])
    return articles.filter(halves == ["development", "test"].index(part))


def decided(shop, articles, shown):
    """The decisions from only the columns `shown`, beside the labels that were hidden."""
    hidden = [pl.lit(None, articles[name].dtype).alias(name) for name in ARTICLE_COLUMNS[2:] if name not in shown]
    given = articles.select(ARTICLE_COLUMNS).with_columns(hidden)
    decisions = embed_and_label(replace(shop, articles=given), InProcess()).decisions
    return decisions.with_columns(
        articles.select("prod_name", "detail_desc", pl.col("slot", "audience").name.prefix("true_"))
    )


def report(name, decisions, field, mistakes):
    scored = decisions.drop_nulls(f"true_{field}")
    scored = scored.with_columns(right=pl.col(field).fill_null("none") == pl.col(f"true_{field}"))
    sure = scored.filter(pl.col(f"{field}_confidence") >= 0.9)
    print(
        f"{name}: {scored['right'].mean():.1%} of {scored.height:,} right; "
        f"{sure['right'].mean():.1%} of the {sure.height:,} with a confidence of 0.9 or more"
    )
    if mistakes:
        wrong = scored.filter(~pl.col("right"))
        print(wrong.group_by(f"true_{field}", field).len().sort("len", descending=True).head(12).rows())
        columns = (f"true_{field}", field, f"{field}_from", "prod_name", pl.col("detail_desc").str.head(70))
        for row in (
            wrong.unique("prod_name").sample(fraction=1, shuffle=True, seed=0).head(mistakes).select(columns).rows()
        ):
            print("  ", *row, sep=" | ")


def hm(options):
    shop = read_shop(options.hm)
    articles = in_part(shop.articles, options.part)
    found = decided(shop, articles, ("prod_name", "detail_desc", "image"))
    report("H&M slots, from text and picture", found, "slot", options.mistakes)
    found = embed_and_label(replace(shop, articles=articles), InProcess()).decisions.with_columns(
        articles["prod_name"], articles["detail_desc"].str.head(70)
    )
    changed = found.filter(pl.col("slot") != pl.col("slot_stated"))
    print(f"H&M as it is: {changed.height} of {found['slot_stated'].count():,} stated slots overruled")
    for row in changed.select("article_id", "slot_stated", "slot", "slot_from", "prod_name", "detail_desc").rows():
        print("  ", *row, sep=" | ")


def mango(options):
    shop = read_shop(options.mango)
    articles = in_part(shop.articles, options.part)
    report("Mango slots, from the picture", decided(shop, articles, ("image",)), "slot", options.mistakes)


def slots_of(column, patterns):
    kind = pl.col(column).str.to_lowercase()
    return pl.coalesce(pl.when(kind.str.contains(f"({words})$")).then(pl.lit(name)) for name, words in patterns.items())


def from_titles(products, part):
    with tempfile.TemporaryDirectory() as folder:
        in_part(products.with_columns(product_code="article_id"), part).write_csv(Path(folder, "articles.csv"))
        shop = read_shop(Path(folder))
    return decided(shop, shop.articles, ("prod_name",))


def shopify(options):
    products = pl.read_csv(options.shopify, infer_schema=False).drop_nulls("Title")
    products = products.select(article_id="Handle", prod_name="Title", slot=slots_of("Type", SHOPIFY_TYPES))
    report("Shopify slots, from the title", from_titles(products, options.part), "slot", options.mistakes)


def thelook(options):
    products = pl.read_csv(options.thelook, infer_schema=False).drop_nulls("product_name").unique("product_id")
    products = products.select(
        article_id="product_id",
        prod_name="product_name",
        slot=slots_of("category", THELOOK_CATEGORIES),
        audience=pl.col("department").str.to_lowercase(),
    )
    found = from_titles(products, options.part)
    report("theLook slots, from the title", found, "slot", options.mistakes)
    stating = found.filter(pl.col("prod_name").str.contains(r"(?i)\b(wom[ae]n|m[ae]n|lad(y|ies)|(fe)?male)s?\b"))
    report("theLook audiences, from titles that state one", stating, "audience", options.mistakes)


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (hm, mango, shopify, thelook)}
    parser = argparse.ArgumentParser(description=__doc__)
    for name in measures:
        parser.add_argument(f"--{name}", type=Path)
    parser.add_argument("--part", choices=["development", "test"], default="test")
    parser.add_argument("--mistakes", type=int, default=0)
    options = parser.parse_args()
    for name, measure in measures.items():
        if getattr(options, name):
            measure(options)
