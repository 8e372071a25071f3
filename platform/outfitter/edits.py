"""The journal's catalogue edits, laid over a release's article table."""

from typing import Any

import orjson
import polars as pl

from outfitter.home import Home
from outfitter.journal import EDIT_SCHEMA

# The field that makes an article exist. Its value holds the encoders' vectors for it.
ADDED = "__added"
# The index and the models were built on these, so only a new build changes them for an article of the shop's file.
STRUCTURAL = ("product_code", "slot", "audience", "image")


def read_edits(home: Home) -> pl.DataFrame:
    return pl.read_parquet(home.edits, glob=False) if home.edits.exists() else pl.DataFrame(schema=EDIT_SCHEMA)


def as_json(value: Any) -> str:
    return orjson.dumps(value).decode()


def file_values(articles: pl.DataFrame, article_ids: pl.Series, field: str) -> list[str]:
    """As JSON, what the shop's file says. Of an article or field that it lacks, it says nothing, or "available"."""
    listed = articles.select("article_id", value=field if field in articles.columns else pl.lit(None))
    values = (
        article_ids.alias("article_id").to_frame().join(listed, "article_id", "left", maintain_order="left")["value"]
    )
    return [as_json(value) for value in (values.fill_null(True) if field == "available" else values)]


def outdated(edits: pl.DataFrame, articles: pl.DataFrame) -> pl.Series:
    """A mask of the edits whose value the shop's file has since changed."""
    stale = pl.repeat(False, edits.height, eager=True)
    for (field,), group in edits.with_row_index("row").group_by("field"):
        listed = group["article_id"].is_in(articles["article_id"].implode())
        changed = group["was"] != pl.Series(file_values(articles, group["article_id"], field), dtype=pl.String)
        stale.scatter(group["row"], listed & (changed | (field in (ADDED, *STRUCTURAL))))
    return stale


def edited(articles: pl.DataFrame, edits: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """The table with the edits that stand, added articles last; and the JSON vectors of those added."""
    edits = edits.filter(~outdated(edits, articles))
    added = edits.filter(field=ADDED)
    table = pl.concat([articles, added.select("article_id", available=True)], how="diagonal")
    rows = table.select("article_id").with_row_index("row")
    for (field,), group in edits.filter(pl.col("field") != ADDED).join(rows, "article_id").group_by("field"):
        column = (
            table[field].clone()
            if field in table.columns
            else pl.repeat(None, table.height, dtype=pl.String, eager=True)
        )
        values = pl.Series([orjson.loads(value) for value in group["value"]], dtype=column.dtype)
        table = table.with_columns(column.scatter(group["row"], values).alias(field))
    return table, added["value"].to_list()
