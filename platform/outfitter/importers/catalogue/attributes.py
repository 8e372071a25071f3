"""What a shop's options and attributes mean: a size, a colour, who it is for, or something else."""

import polars as pl

from outfitter.importers.reading.text import slug
from outfitter.shop.clean import ARTICLE_COLUMNS
from outfitter.shop.table import attribute_name

SIZE = (
    "size|gr(ö|oe|o)(ß|ss)e|taille|pointure|talla|taglia|maat|tama(ñ|nh)o|"
    "storlek|størrelse|rozmiar|velikost|размер|サイズ|尺"
)
NAMES = {
    "colour": r"colou?r|farbe|couleur|coloris|kleur|färg|farve|farge|kolor|barva|цвет|カラー|色|^(cor|renk|väri)$",
    "size": f"^(pa_)?({SIZE})s?$",
    "gender": r"^(target_)?(gender|geschlecht|género|genere)$",
    "age_group": r"^age_group$",
}
SIZE_NAME = (
    rf"{SIZE}|waist$|inseam|weite|"
    r"^((leg_|inside_leg_)?(length|länge|longueur)|(shoe_)?width|leg|cup|band|age|koko|beden)$"
)
SIZE_VALUE = (
    r"(?i)^((\d?x*[ -]?|extra )(s|l|small|large)|m|medium|one[ -]?size|o/?s|"
    r"(eu|uk|us|w)? ?\d{1,3}([.,]5)? ?([a-h]{1,2}|[lmrsty]|cm)?)([/-](x*[sml]|l?\d{1,3}[my]?))?$"
)
COLOUR_VALUE = r"(?i)\b(black|white|gr[ae]y|navy|blue|red|green|yellow|pink|purple|brown|beige|orange)$"
RESERVED = {*ARTICLE_COLUMNS, "variant_id", "sku", "alias", "stock", "sale_price", "on_sale", "is_published", "row"}
MOST_ATTRIBUTES = 24
AUDIENCES = {
    "children": r"\b(newborn|infants?|toddlers?|kids?|bab(y|ies)|child(ren)?|boys?|girls?|kinder)\b",
    "women": r"\b(female|wom[ae]n'?s?|ladies|damen|mujer|donna|f)\b",
    "men": r"\b(male|m[ae]n'?s?|herren|hombre|uomo|m)\b",
    "adults": r"\b(adults?|all.ages)\b",
}


def named(pairs: pl.DataFrame) -> pl.DataFrame:
    """With the names that the shop folder uses: `Farbe` becomes `colour`, and `Sleeve Length` `sleeve_length`."""
    names = {name: attribute_name(name) for name in pairs["name"].unique()}
    name = pl.col("name").replace_strict(names, return_dtype=pl.String)
    meanings = (pl.when(pl.col("name").str.contains(pattern)).then(pl.lit(ours)) for ours, pattern in NAMES.items())
    return pairs.with_columns(name).with_columns(name=pl.coalesce(*meanings, "name"))


def split_options(options: pl.DataFrame, product_codes: pl.Series) -> tuple[pl.DataFrame, pl.DataFrame]:
    """For each row of variants, its `size`, its `look` and its `title`; and the options that make the look.

    Every option but the size changes how a product looks, and so makes another article.
    """
    name, value = pl.col("name"), pl.col("value")
    options = named(options).with_columns(product=product_codes.gather(options["row"]))
    is_nameless = name.is_in(["title", "option", "variant", ""])
    mostly_sizes = value.str.contains(SIZE_VALUE).mean().over("product", "name") > 0.5
    is_look = name.str.contains("^(colour|pattern|material|style|design|print|gender|age_group)$")
    options = options.with_columns(
        is_size=name.str.contains(SIZE_NAME) | (mostly_sizes & ~is_look),
        name=pl.when(~is_nameless)
        .then(name)
        .when(value.str.contains(COLOUR_VALUE))
        .then(pl.lit("colour"))
        .otherwise(pl.lit("option")),
    )
    # Sorted, so that ids do not depend on the order of a product's options.
    looks = options.filter(~pl.col("is_size")).sort(name != "colour", "name", maintain_order=True)

    def per_row(pairs: pl.DataFrame, column: str) -> pl.Series:
        texts = pairs.group_by("row").agg(value).select("row", value.list.join(" / "))
        return pl.repeat(None, len(product_codes), dtype=pl.String, eager=True).scatter(*texts).alias(column)

    rows = pl.DataFrame([per_row(options.filter("is_size"), "size"), per_row(looks, "look"), per_row(options, "title")])
    return rows.with_columns(look=slug(pl.col("look"))), looks.select("row", "name", "value")


def as_columns(pairs: pl.DataFrame, height: int) -> dict[str, pl.Series]:
    """The commonest attributes. A shop may have hundreds, each of a few products."""
    pairs = pairs.filter(~pl.col("name").is_in([*RESERVED, ""])).unique(["row", "name"], keep="first")
    counts = pairs["name"].value_counts().sort(~pl.col("name").is_in(list(NAMES)), -pl.col("count").cast(int), "name")
    return {
        name: pl.repeat(None, height, dtype=pl.String, eager=True).scatter(*pairs.filter(name=name).drop("name"))
        for name in counts["name"].head(MOST_ATTRIBUTES)
    }


def audience(gender: pl.Expr, age_group: pl.Expr) -> pl.Expr:
    """Null unless the export says."""
    text = pl.concat_str(gender, age_group, separator=" ", ignore_nulls=True).str.to_lowercase()
    children, women, men, adults = (text.str.contains(pattern) for pattern in AUDIENCES.values())
    is_for_adults = adults | gender.str.contains(r"(?i)\b(wo)?men\b").fill_null(False)
    return (
        pl.when(children & ~is_for_adults)
        .then(pl.lit("children"))
        .when(text.str.contains("unisex") | (women & men))
        .then(pl.lit("unisex"))
        .when(women)
        .then(pl.lit("women"))
        .when(men)
        .then(pl.lit("men"))
    )
