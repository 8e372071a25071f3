"""The evaluation in plain words: its verdict, and what each measure and method is."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

Outcome = Literal["better", "within chance", "worse"]
MEANINGS = {
    "map": "mean average precision: higher when what was bought is in the list, and near its top",
    "recall": "the share of the right answers that the list holds",
    "ndcg": "like recall, but a hit counts less the lower it stands",
    "hit rate": "the share of lists that hold the right article",
    "mrr": "one over the right article's position, or 0 if it is not listed",
    "coverage": "the share of the articles that appear in any list",
    "novelty": "how little the listed articles sell, in bits",
    "diversity": "how unlike one another the listed articles look, from 0 to about 1",
    "monotony": "the share of lists in which two thirds are of one type",
    "concentration": "the share of lists that start with the commonest first article",
    "new customers": "those with no earlier purchase",
    "returning customers": "those with one",
    "new articles": "counting only articles that had never sold",
    "new to the customer": "counting only what the customer had not bought before",
    "candidates": "how many articles the source proposes for a customer",
    "map without": "MAP@12 without the articles that only this source found",
    "auc": "how often the true top scores above a random one; 0.5 is chance",
    "fill in the blank": "how often an outfit's own top is picked out of four",
    "recall@10": "how often the true top is among the first 10",
    "recall@50": "how often it is among the first 50; also by how common the bottom's style is, or past best sellers",
    "ratio": "Outfitter's score over the rival's",
    "paired 95% interval": "where the difference probably lies. If it spans zero, the difference may be chance",
    "outfitter": "what is served by default",
    "outfitter, diversity 0": "the same in the ranker's own order, with no mixing of types",
    "best-sellers": "what has sold most lately, the same for everyone",
    "repurchase": "the customer's own articles, the latest first",
    "most-bought": "the customer's own articles, the most often bought first",
    "als": "matrix factorisation of who bought what",
    "svd": "a simpler factorisation",
    "tfidf": "articles described in the same words as the customer's",
    "picture": "what looks like the last purchase",
    "picture-text": "what looks like it and is described like it",
    "clusters": "what looks like it, within its cluster of styles",
    "item-knn": "what the people who chose the last article also chose",
    "nearest-visits": "what people with similar histories chose",
    "past-buyers": "the article's own buyers, and then the most active customers",
    "most-active": "the customers who have bought most lately",
    "craft": "CRAFT's generator alone",
    "nn-source": "the tops worn with the most similar bottoms",
    "bought-together": "the tops most often bought with this bottom",
    "incompatible": "what CRAFT thinks goes worst, as a check",
    "random": "tops drawn at random",
}
# Each part of the results, the measure that judges it, and what it is called.
TASKS = (
    ("personal", "map", "Predicting next purchases"),
    ("personal", "new to the customer", "Predicting purchases that are new to the customer"),
    ("next_step", "mrr", "Predicting the next step of a visit"),
    ("last_purchase", "hit_rate", "Predicting a customer's last purchase"),
    ("audiences", "recall", "Finding an article's next buyers"),
    ("outfits", "recall@50", "Finding the top that a stylist chose"),
    ("baskets", "recall@50", "Finding the top that was bought with a bottom"),
)


class Finding(NamedTuple):
    outcome: Outcome
    sentence: str


def outcome_of(comparison: Mapping[str, Any]) -> Outcome:
    low, high = comparison["interval"]
    return "better" if low > 0 else "worse" if high < 0 else "within chance"


def findings(results: Mapping[str, Any]) -> Iterator[Finding]:
    """Outfitter against the strongest rival at each task."""
    for part, measure, task in TASKS:
        for found in (results[part] or {}).get("against", {}).get(measure, [])[:1]:
            outcome, rival = outcome_of(found), f"{found['rival']} ({MEANINGS[found['rival']]})"
            size = f"{abs(found['ratio'] - 1):.0%} " if found["ratio"] is not None else ""
            side = "ahead of" if found["difference"] >= 0 else "behind"
            standing = (
                f"{size}{side} {rival}, which may be chance"
                if outcome == "within chance"
                else f"{size}{outcome} than {rival}"
            )
            yield Finding(outcome, f"{task}: {standing if found['difference'] else f'level with {rival}'}.")


def served(results: Mapping[str, Any]) -> str:
    if not results["folds"]:
        return "With no sales to learn from, a build would serve no personal model."
    if (model := results["folds"][-1]["served"]) == "ranker":
        return "A build would serve the learned ranker."
    return f"A build would serve the rule {model} ({MEANINGS[model]}): the ranker had too little data, or lost to it."
