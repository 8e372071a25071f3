"""Reading an article's season, use and colour from its words. Complements go by these where no pairs teach them."""

import re

import numpy as np
import polars as pl

from outfitter.shop.clean import ARTICLE_COLUMNS
from outfitter_models.arrays import Array
from outfitter_models.data.themes import NO_COLOUR, USES, Themes

COLD = """
    winter autumn cold wool woollen woolen merino cashmere alpaca mohair fleece shearling fur flannel tweed corduroy
    thermal insulated puffer parka coat overcoat boot beanie glove mitten turtleneck sweater snow ski chunky heavyweight
"""
HOT = """
    summer hot beach linen seersucker sleeveless tank cami camisole shorts sandal espadrille straw raffia swim swimsuit
    bikini sundress sunglasses tropical resort holiday vacation airy halter strapless
"""
USE_WORDS = {
    "sport": "sport gym yoga running workout training athletic fitness wicking activewear cycling tennis compression",
    "formal": """
        formal evening cocktail party wedding tailored suit blazer tuxedo office business elegant silk satin sequin
        heel pump stiletto loafer brogue derby cufflink clutch
    """,
    "casual": "casual everyday weekend relaxed denim jean tee t-shirt hoodie sweatshirt sneaker jogger canvas lounge",
    "outdoor": "outdoor hiking trail camping waterproof windproof rain rugged mountain",
}
# The first are neutral, and go with anything.
COLOUR_FAMILIES = (
    "black white grey gray charcoal navy beige cream ivory ecru sand stone tan camel brown taupe khaki natural silver",
    "red burgundy wine maroon bordeaux crimson",
    "pink rose blush fuchsia magenta",
    "orange rust coral peach terracotta",
    "yellow mustard gold ochre",
    "green olive mint sage emerald lime",
    "blue indigo cobalt teal turquoise aqua",
    "purple violet lilac lavender plum mauve",
)
PATTERNED = "print printed floral stripe striped check checked plaid tartan gingham dot dotted leopard camo paisley"
COLOUR_COLUMN = re.compile(r"colou?r(_group)?(_name)?")
DESCRIPTION_LENGTH = 600


def themes_of(articles: pl.DataFrame) -> Themes:
    attributes = [name for name in articles.select(pl.col(pl.String)).columns if name not in ARTICLE_COLUMNS]
    colours = [name for name in attributes if COLOUR_COLUMN.fullmatch(name)]
    title, details, colour = articles.select(
        title=_text("prod_name"),
        details=_text(*attributes, pl.col("detail_desc").str.head(DESCRIPTION_LENGTH)),
        colour=_text(*colours, "prod_name"),
    )

    def mentions(words: str) -> Array:
        """A word in the title says more than one elsewhere."""
        in_title, elsewhere = (texts.str.count_matches(_any_of(words)).to_numpy() for texts in (title, details))
        return np.asarray(in_title + 0.4 * elsewhere, np.float32)

    family = {word: number for number, words in enumerate(COLOUR_FAMILIES) for word in words.split()}
    named = colour.str.extract(_any_of(" ".join(family)))
    return Themes(
        warmth=np.tanh(mentions(COLD) - mentions(HOT)),
        uses=np.tanh(np.stack([mentions(USE_WORDS[use]) for use in USES], axis=1)),
        colour=named.replace_strict(family, default=NO_COLOUR, return_dtype=pl.Int8).to_numpy(writable=True),
        patterned=mentions(PATTERNED) > 0.5,
    )


def _text(*parts: str | pl.Expr) -> pl.Expr:
    return pl.concat_str(pl.lit(""), *parts, separator=" ", ignore_nulls=True).str.to_lowercase()


def _any_of(words: str) -> str:
    # ASCII word boundaries keep the search fast in any text.
    return rf"(?-u:\b)({'|'.join(words.split())})s?(?-u:\b)"
