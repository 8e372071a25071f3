"""The simple rules that a ranker must beat to be served."""

# Each rule lists the customer's own articles, ordered by these of the ranker's features, and then the best sellers.
# "most-bought" is the rule to beat where people restock.
RULES = {"repurchase": ("bought_recency",), "most-bought": ("times_bought", "bought_recency"), "best-sellers": ()}
# Browsing counts under every rule: the visit's own articles lead, and what is viewed with them precedes best sellers.
BROWSING = {"visit_recency": 3e6, "browsed_recency": 1e3, "also-viewed_score": 100.0, "viewers": 1e-3}


def rule_weights(rule: str) -> dict[str, float]:
    """The rule as a linear ranker, which a release serves if it beats the learned one. Later terms only break ties."""
    own = dict(zip(RULES[rule], (1e5, 1e2), strict=False))
    return own | BROWSING | {"sales_last_week": 1.0, "sales_180d": 0.01}
