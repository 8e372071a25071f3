"""Reading an article's season, occasion, wearer, colour and type from its words."""

import re
import zlib

import numpy as np
import polars as pl

from outfitter.labelling import nouns
from outfitter.shop.clean import ARTICLE_COLUMNS
from outfitter_models.arrays import Array
from outfitter_models.data.themes import LOWER, NO_COLOUR, OPPOSITES, THEMES, UPPER, Themes

WORDS = {
    "cold": """
        winter cold wool woollen woolen merino cashmere alpaca mohair fleece shearling fur flannel tweed corduroy
        thermal insulated puffer parka coat overcoat boot beanie glove mitten turtleneck sweater jumper snow ski chunky
    """,
    "hot": """
        summer beach beachwear linen seersucker sleeveless tank cami camisole shorts sandal espadrille straw raffia swim
        swimsuit swimwear bikini sundress sunglasses tropical resort airy halter strapless flipflop
    """,
    "sport": """
        sport sportswear gym yoga running workout training athletic fitness wicking activewear cycling tennis
        compression
    """,
    "formal": """
        formal evening cocktail party wedding tailored tailoring suit suiting blazer tuxedo office business smart
        elegant silk satin sequin sequined heel heeled pump stiletto loafer brogue derby cufflink clutch
    """,
    "casual": "casual everyday weekend relaxed denim jean tee hoodie sweatshirt sneaker jogger canvas street",
    "outdoor": "outdoor hiking trail camping waterproof windproof rain rugged mountain",
    "indoor": "indoor lounge loungewear nightwear sleepwear pyjama pajama nightdress lingerie slipper robe bathrobe",
    "girls": "girl dress skirt blouse",
    "boys": "boy",
    "babies": "baby babies babywear newborn infant",
    "older children": "kid young youth junior teen school",
    "patterned": """
        print printed pattern patterned floral stripe striped check checked plaid tartan gingham dot dotted leopard camo
        paisley
    """,
}
# These lean towards a theme without settling it: sneakers go to the gym, but also with jeans.
HINTS = {
    "cold": "autumn jacket knit knitted knitwear cardigan scarf hoodie sweatshirt",
    "sport": "sneaker trainer hoodie sweatshirt jogger sweatpant legging backpack",
    "formal": "shirt blouse lace ballerina handbag necklace earring",
}
HINT, IN_DESCRIPTION = 0.4, 0.3
OF_CHILDREN = ("girls", "boys", "babies", "older children")
# Phrases that hold a theme's word and mean something else.
REWORDED = {
    r"\bt[ -]?shirt": "tee",
    r"\bflip[ -]flop": "flipflop",
    r"\bsports? (coat|jacket) ?$": "blazer",
    r"\b(polo|sweat) shirt|\bboot ?cut|\b(body|play|jump|swim|track|romper|snow) suit|\bbaby (blue|pink|doll)": "",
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
# Shops file beachwear and its accessories with lingerie, but none of it is for indoors.
OUTDOOR_SLOTS, BEACH = ("outerwear", "bag", "accessory"), "swimwear beachwear"
# They also file underwear with nightwear, but a vest for wearing under a shirt is not loungewear.
UNDER = "underwear"
TWO_PIECE_SLOTS = ("swimwear", "underwear", "nightwear")
HALVES = {
    UPPER: "top bra bralette bandeau triangle tankini cami camisole shirt tee",
    LOWER: "bottom brief thong tanga hipster brazilian knicker pantie panty short pant trouser",
}
COLOUR_COLUMN = re.compile(r"colou?r(_group)?(_name)?")
PATTERN_COLUMN = re.compile(r"(pattern|print|graphical_appearance)(_name)?")
TYPE_COLUMNS = (re.compile(r"((product|article|item|garment|sub)_?)?type(_name)?"), re.compile(r"(sub_?)?categor\w*"))
DESCRIPTION_LENGTH = 600
# A name that starts more products than both of these is a common word, and names no set.
SERIES_PRODUCTS, SERIES_SHARE = 12, 0.002


def themes_of(articles: pl.DataFrame) -> Themes:
    attributes = [name for name in articles.select(pl.col(pl.String)).columns if name not in ARTICLE_COLUMNS]
    colours, patterns, *types = (
        [name for name in attributes if named.fullmatch(name.lower())]
        for named in (COLOUR_COLUMN, PATTERN_COLUMN, *TYPE_COLUMNS)
    )
    typed = pl.coalesce(pl.lit(None, pl.String), *types[0], *types[1]).str.to_lowercase().str.extract("^([^,;|]+)")
    description = pl.col("detail_desc").str.head(DESCRIPTION_LENGTH)
    texts = articles.select(title=_text("prod_name"), filed=_text(*attributes), description=_text(description))

    family = {word: number for number, words in enumerate(COLOUR_FAMILIES) for word in words.split()}
    halves = {word: half for half, words in HALVES.items() for word in words.split()}
    colour = _text(*colours, "prod_name").str.extract(_any_of(" ".join(family)))
    half = pl.coalesce(_last(_text(part), " ".join(halves)) for part in (typed, "prod_name", description.str.head(40)))
    noun = _last(_text("prod_name"), " ".join(word for listed in nouns.FIRM.values() for word in _single(listed)))
    found = articles.select(
        colour=colour.replace_strict(family, default=NO_COLOUR, return_dtype=pl.Int8),
        half=half.replace_strict(halves, default=0, return_dtype=pl.Int8) * pl.col("slot").is_in(TWO_PIECE_SLOTS),
        kind=pl.concat_str("slot", pl.coalesce(typed, noun, "slot")),
        series=_series(articles.height),
        shade=pl.when(pl.coalesce(pl.lit(None), *colours).is_not_null()).then(_text(*colours, *patterns)),
    )
    numbers = (column.fill_null(0).to_numpy(writable=True) for column in found[:, :2])
    is_child = articles["audience"].eq_missing("children").to_numpy()
    levels = _levels(texts, is_child, articles["slot"].eq_missing("top").to_numpy())
    levels[articles["slot"].is_in(OUTDOOR_SLOTS).fill_null(False).to_numpy(), THEMES.index("indoor")] = 0
    return Themes(levels, *numbers, *map(_hashes, found[:, 2:]))


def _levels(texts: pl.DataFrame, is_child: Array, is_top: Array) -> Array:
    for phrase, meaning in REWORDED.items():
        texts = texts.select(pl.all().str.replace_all(phrase, meaning))

    def mentions(words: str) -> Array:
        title, filed, description = texts.select(pl.all().str.count_matches(_any_of(words))).to_numpy().T
        return np.asarray(title + np.minimum(filed, 2) + IN_DESCRIPTION * description)

    counts = {name: mentions(WORDS[name]) * (is_child if name in OF_CHILDREN else 1) for name in THEMES}
    for name, words in HINTS.items():
        counts[name] = np.maximum(counts[name], HINT * (mentions(words) >= 1))
    counts["indoor"] = np.maximum(counts["indoor"] - mentions(BEACH) - mentions(UNDER) * is_top, 0)
    for first, second in OPPOSITES:
        lead = counts[first] - counts[second]
        counts[first], counts[second] = np.maximum(lead, 0), np.maximum(-lead, 0)
    return np.tanh(np.stack([counts[name] for name in THEMES], axis=1), dtype=np.float32)


def _series(articles: int) -> pl.Expr:
    word = pl.col("prod_name").str.to_lowercase().str.extract(r"(\p{L}{3,})")
    products = pl.coalesce("product_code", "article_id").n_unique().over(word)
    return pl.when(products <= max(SERIES_PRODUCTS, SERIES_SHARE * articles)).then(word)


def _hashes(texts: pl.Series) -> Array:
    """The same in every build, so that articles which arrive later can be compared."""
    hashes = {text: zlib.crc32(text.encode()) for text in texts.drop_nulls().unique()}
    return texts.replace_strict(hashes, default=0, return_dtype=pl.UInt32).cast(pl.UInt32).to_numpy(writable=True)


def _single(listed: str) -> list[str]:
    return [noun.strip() for noun in listed.split(",") if " " not in noun.strip()]


def _text(*parts: str | pl.Expr) -> pl.Expr:
    # The first part gives the text a row for each article.
    return pl.concat_str(pl.col("article_id").str.head(0), *parts, separator=" ", ignore_nulls=True).str.to_lowercase()


def _last(text: pl.Expr, words: str) -> pl.Expr:
    return text.str.extract(f"^.*{_any_of(words)}")


def _any_of(words: str) -> str:
    # ASCII word boundaries keep the search fast in any text.
    return rf"(?-u:\b)({'|'.join(words.split())})(?:e?s)?(?-u:\b)"
