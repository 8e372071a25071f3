"""The results as tables, for the terminal and the report alike."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from outfitter.evaluation.personal import GROUPS
from outfitter.evaluation.wording import MEANINGS, findings, outcome_of, served

PERSONAL_COLUMNS = ("map", "recall", "ndcg", "coverage", "novelty", "diversity", "monotony")


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]

    def terms(self) -> dict[str, str]:
        """What the measures and methods in it mean. A source may share a method's name, and is not one."""
        names = [] if self.header[0] == "source" else [cell for row in self.rows for cell in row[:2]]
        return {term: MEANINGS[term] for term in (*self.header, *names) if term in MEANINGS}

    def text(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (self.header, *self.rows))
        return "\n".join([self.title, *lines])


def tables(results: Mapping[str, Any]) -> Iterator[Table]:
    if personal := results["personal"]:
        methods = personal["methods"]
        yield _table(
            f"Personal recommendations at 12, for {personal['customers']:,} buyers", "method", methods, PERSONAL_COLUMNS
        )
        groups = _table("MAP@12 by group", "method", methods, GROUPS)
        yield groups._replace(rows=[*groups.rows, ["buyers", *(f"{personal['sizes'][name]:,}" for name in GROUPS)]])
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
    """The verdict comes last, where a terminal leaves it in view."""
    verdict = [*["The shop is synthetic."] * results["synthetic"], *(found.sentence for found in findings(results))]
    return "\n\n".join([*(table.text() for table in tables(results)), "\n".join([*verdict, served(results)])])


def study_table(report: Mapping[str, Any]) -> str:
    rows = [
        [
            method,
            part,
            f"{one['mean']:.0f}%",
            f"{one['low']:.0f}% to {one['high']:.0f}%",
            f"{one['bottoms']:,}",
            f"{one['tops']:,}",
        ]
        for method, parts in report.items()
        if isinstance(parts, Mapping)
        for part, one in parts.items()
    ]
    title = "Tops accepted, where 100% is as often as the same rater accepts those that were really worn"
    counts = (f"{name.capitalize()}: {count}" for name, count in report.items() if isinstance(count, int))
    header = ["method", "style of bottom", "accepted", "95% interval", "bottoms", "tops judged"]
    return "\n".join([*counts, "", Table(title, header, rows).text()])


def _table(title: str, first: str, rows: Mapping[str, Mapping[str, Any]], columns: tuple[str, ...]) -> Table:
    cells = [[name, *(_number(values.get(column)) for column in columns)] for name, values in rows.items()]
    return Table(title, [first, *(column.replace("_", " ") for column in columns)], cells)


def _comparisons(title: str, against: Mapping[str, list[dict[str, Any]]]) -> Table:
    rows = [
        [
            measure.replace("_", " "),
            found["rival"],
            outcome_of(found),
            _number(found["ratio"]),
            f"{found['difference']:+.4f}",
            "{:+.4f} to {:+.4f}".format(*found["interval"]),
        ]
        for measure, comparisons in against.items()
        for found in comparisons
    ]
    return Table(title, ["measure", "against", "outfitter is", "ratio", "difference", "paired 95% interval"], rows)


def _number(value: float | None) -> str:
    return "–" if value is None else f"{value:.4f}" if abs(value) < 1 else f"{value:.2f}"
