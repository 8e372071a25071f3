"""How good first looks are: python benchmarks/looks.py HOME [--sheets FOLDER]

The home is of an H&M shop, whose own sections say what is out of place. The sheets show 60 looks to judge by eye.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image, ImageDraw

from outfitter import Recommender

BOTTOMS, EACH_KIND, BASKETS, JUDGED, ON_A_SHEET = 300, 150, 50, 60, 15
TILE = (110, 165)
STARTS = ("top", "bottom", "outerwear", "dress", "shoes", "bag")
section, kind = pl.col("section_name"), pl.col("product_type_name")
indoor = section.str.contains("Nightwear|Lingerie") | kind.is_in(["Slippers", "Robe"])
sport = section.str.contains("Sport")
dressy = section.str.contains("Tailoring|Smart") | kind.str.contains("Blazer|^Shirt|Blouse|Pumps|Heel|Ballerinas")
girls, boys = section.str.contains("Girl"), section.str.contains("Boy")
# For looks that start with an article of the first kind, the pieces that are out of place.
OUT_OF_PLACE = {
    "indoor wear with outdoor": (~indoor, indoor),
    "outdoor wear with indoor": (indoor, ~indoor),
    "dressy with sport": (sport, dressy),
    "sport with dressy": (dressy, sport),
    "boys' with girls'": (girls, boys),
    "girls' with boys'": (boys, girls),
}


def first_looks(shop, articles, count, seed):
    drawn = articles.sample(min(count, articles.height), seed=seed)["article_id"]
    found = (shop.outfits(name, k=1).outfits for name in drawn)
    return [[item.article_id for item in looks[0].items] for looks in found if looks]


def measure(shop, articles, seed):
    started, starts = time.perf_counter(), articles.filter(pl.col("slot").is_in(STARTS))
    looks = first_looks(shop, articles.filter(slot="bottom", audience="women"), BOTTOMS, seed)
    (_, most), *_ = Counter(piece for look in looks for piece in look[1:]).most_common(1)
    print(f"women's bottoms: the commonest piece is in {most / len(looks):.1%} of {len(looks)} first looks")
    print(f"  {1000 * (time.perf_counter() - started) / BOTTOMS:.0f} ms each; pieces: {Counter(map(len, looks))}")
    for name, (first, wrong) in OUT_OF_PLACE.items():
        pieces = [piece for look in first_looks(shop, starts.filter(first), EACH_KIND, seed) for piece in look[1:]]
        print(f"{name}: {pl.Series(pieces).is_in(articles.filter(wrong)['article_id'].implode()).mean():.1%}")


def repeated_slots(shop, articles, seed):
    """For baskets of a woman's top, bottom and shoes, drawn at random."""
    slots, slot_of = ("top", "bottom", "shoes"), dict(articles.select("article_id", "slot").iter_rows())
    drawn = (articles.filter(slot=slot, audience="women").sample(BASKETS, seed=seed)["article_id"] for slot in slots)
    suggested = [slot_of[item.article_id] for basket in zip(*drawn, strict=True) for item in shop.basket(basket).items]
    print(f"baskets: {sum(slot in slots for slot in suggested)} of {len(suggested)} suggestions repeat a slot")


def draw_sheets(shop, articles, folder, seed):
    """Each audience and slot as often as any other."""
    starts = articles.filter(pl.col("slot").is_in(STARTS), pl.col("audience").is_in(["women", "men", "children"]))
    groups = starts.sort("audience", "slot", "article_id").partition_by("audience", "slot")
    groups, random = [part for part in groups if part.height > 20], np.random.default_rng(seed)
    drawn = [groups[number % len(groups)].sample(seed=int(random.integers(2**31))) for number in range(JUDGED)]
    rows = {row["article_id"]: row for row in articles.iter_rows(named=True)}
    folder.mkdir(parents=True, exist_ok=True)
    for start in range(0, JUDGED, ON_A_SHEET):
        pen = ImageDraw.Draw(sheet := Image.new("RGB", (19 * TILE[0], 5 * (TILE[1] + 45)), "white"))
        for place, article in enumerate(drawn[start : start + ON_A_SHEET]):
            (look,) = first_looks(shop, article, 1, 0) or [[article["article_id"][0]]]
            for column, row in enumerate(map(rows.get, look)):
                x, y = int((place % 3 * 6.4 + column) * TILE[0]), place // 3 * (TILE[1] + 45)
                if row["image"]:
                    sheet.paste(Image.open(row["image"]).resize(TILE), (x, y))
                words = [row.get(name) or "" for name in ("product_type_name", "colour_group_name", "section_name")]
                pen.text((x, y + TILE[1]), "\n".join(text[:20] for text in words), "black", spacing=1)
        sheet.save(folder / f"looks-{start // ON_A_SHEET + 1}.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home")
    parser.add_argument("--sheets", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    shop = Recommender.open(options.home)
    articles = pl.read_parquet(max(Path(options.home).glob("releases/*/articles.parquet")))
    if options.sheets:
        draw_sheets(shop, articles, options.sheets, options.seed)
    else:
        measure(shop, articles, options.seed)
        repeated_slots(shop, articles, options.seed)
