"""Each article's slot and audience: from its own column, from the shop's categories, or from H&M's."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeVar

import polars as pl

from outfitter.errors import OutfitterError
from outfitter.shop.table import Table, attribute_name

Label = TypeVar("Label", bound=str)

LIST_MARK, PATH_MARK = re.compile(r"[,;|]"), re.compile(r"\s*[/>]\s*")


def labels(
    table: Table,
    column: str,
    names: Sequence[Label],
    mapping: Mapping[str, Mapping[Label, list[str]]],
    built_in: Mapping[str, Mapping[Label, list[str]]],
    remarks: list[str],
) -> pl.Series:
    mapping = {attribute_name(source): categories for source, categories in mapping.items()}
    if unknown := set(mapping) - set(table.cells.columns):
        raise OutfitterError(f"outfitter.toml maps [{column}s.{min(unknown)}], but {table.path} has no such column")
    own = _by_value(table, column, {name: [name] for name in names})
    if column not in mapping:
        table.refuse(
            own.is_null() & table.text(column).is_not_null(),
            column,
            f"is not one of {', '.join(names)}. Map it under [{column}s.{column}] in outfitter.toml.",
        )
    found = [_by_category(table, source, f"[{column}s.{source}]", mapping[source], remarks) for source in mapping]
    # A shop that labels its own articles is not H&M, whatever its columns are called.
    if not mapping and own.is_null().all():
        found = [_by_value(table, source, categories) for source, categories in built_in.items()]
    return pl.select(pl.coalesce(own, *found).alias(column)).to_series()


def _by_value(table: Table, source: str, categories: Mapping[Label, list[str]]) -> pl.Series:
    label_of = {value.lower(): label for label, listed in categories.items() for value in listed}
    return table.mapped(
        source, lambda texts: texts.str.to_lowercase().replace_strict(label_of, default=None, return_dtype=pl.String)
    )


def _by_category(
    table: Table, source: str, section: str, categories: Mapping[Label, list[str]], remarks: list[str]
) -> pl.Series:
    """A cell may list several categories, and each may be a path, which takes the label of its deepest mapped part."""
    label_of: dict[tuple[str, ...], str] = {}
    for label, listed in categories.items():
        for value in listed:
            if (other := label_of.setdefault(_path(value), label)) != label:
                raise OutfitterError(f"outfitter.toml maps {value!r} to both {other} and {label} under {section}")
    matched = set[tuple[str, ...]]()

    def label_for(cell: str) -> str | None:
        found = []
        for path in map(_path, [cell] if _path(cell) in label_of else LIST_MARK.split(cell)):
            mapped = [path[:depth] for depth in range(1, len(path) + 1) if path[:depth] in label_of]
            matched.update(mapped)
            found += [label_of[deepest] for deepest in mapped[-1:]]
        return "unisex" if {"women", "men"} <= set(found) else next(iter(found), None)

    result = table.mapped(source, lambda cells: pl.Series([label_for(cell) for cell in cells], dtype=pl.String))
    if unmatched := [value for listed in categories.values() for value in listed if _path(value) not in matched]:
        examples = ", ".join(repr(cell[:60]) for cell in table.distinct(source).head(3)) or "nothing"
        remarks.append(
            f"No article matches {', '.join(map(repr, unmatched))} under {section} in outfitter.toml. "
            f"That column holds, for example, {examples}."
        )
    return result


def _path(category: str) -> tuple[str, ...]:
    return tuple(PATH_MARK.split(" ".join(category.lower().split())))
