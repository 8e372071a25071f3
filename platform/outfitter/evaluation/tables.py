"""The results as tables, for the terminal and the report alike."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from outfitter.evaluation.personal import GROUPS

PERSONAL_COLUMNS = ("map", "recall", "ndcg", "coverage", "novelty", "diversity", "monotony")


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def tables(results: Mapping[str, Any]) -> Iterator[Table]:
    if personal := results["personal"]:
        methods = personal["methods"]
        yield _table(
            f"Personal recommendations at 12, for {personal['customers']:,} buyers", "method", methods, PERSONAL_COLUMNS
        )
        yield _table("MAP@12 by group", "method", methods, GROUPS)
        yield _comparisons("MAP@12 against the strongest baselines", personal["against"])
        yield _table("Candidate sources", "source", personal["sources"], ("candidates", "recall", "map_without"))
    for part, title in (("next_step", "The next step of a visit"), ("last_purchase", "Each customer's last purchase")):
        if found := results[part]:
            columns = tuple(found["methods"]["outfitter"])
            yield _table(
                f"{title}, at {found['length']}: {found['cases']:,} cases", "method", found["methods"], columns
            )
            yield _comparisons(f"{title}, against the baselines", found["against"])
    if audiences := results["audiences"]:
        title = f"Audiences of {audiences['size']}, for {audiences['articles']:,} articles"
        yield _table(title, "method", audiences["methods"], tuple(audiences["against"]))
        yield _comparisons("Audiences against the rules", audiences["against"])
    for part, title in (
        ("outfits", "Tops for unseen bottoms, in outfits"),
        ("baskets", "Tops for bottoms, in later baskets"),
    ):
        if found := results[part]:
            yield _table(
                f"{title}: {found['pairs']:,} pairs", "method", found["methods"], tuple(found["methods"]["outfitter"])
            )
            against = dict(found["against"])
            for key, label in (("craft_against_nn_source", "craft alone"), ("naming_the_customer", "customer named")):
                against |= {f"{label}, {measure}": [comparison] for measure, comparison in found.get(key, {}).items()}
            yield _comparisons(f"{title}, against the strongest baselines", against)


def summary(results: Mapping[str, Any]) -> str:
    blocks = ["The shop is synthetic."] if results["synthetic"] else []
    for table in tables(results):
        widths = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (table.header, *table.rows))
        blocks.append("\n".join([table.title, *lines]))
    return "\n\n".join(blocks)


def _table(title: str, first: str, rows: Mapping[str, Mapping[str, Any]], columns: tuple[str, ...]) -> Table:
    cells = [[name, *(_number(values.get(column)) for column in columns)] for name, values in rows.items()]
    return Table(title, [first, *(column.replace("_", " ") for column in columns)], cells)


def _comparisons(title: str, against: Mapping[str, list[dict[str, Any]]]) -> Table:
    rows = [
        [
            measure,
            found["rival"],
            _number(found["ratio"]),
            f"{found['difference']:+.4f}",
            "{:+.4f} to {:+.4f}".format(*found["interval"]),
        ]
        for measure, comparisons in against.items()
        for found in comparisons
    ]
    return Table(title, ["measure", "against", "ratio", "difference", "paired 95% interval"], rows)


def _number(value: float | None) -> str:
    return "–" if value is None else f"{value:.4f}" if abs(value) < 1 else f"{value:.2f}"
