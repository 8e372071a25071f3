import pytest

from outfitter import Recommender
from outfitter.home import Home
from small_shop import rebuild


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """More articles than a shortlist holds, with ever fewer sales."""
    articles = "".join(f"a{n},{'rare' if n >= 990 else 'slow' if n >= 400 else 'usual'}\n" for n in range(1000))
    sales = "".join(f"2026-03-0{1 + n % 2},c{n % 90},a{n * n % 300}\n" for n in range(2000))
    home = Home(tmp_path_factory.mktemp("boosts") / "home")
    rebuild(home, f"article_id,pace\n{articles}", f"t_dat,customer_id,article_id\n{sales}")
    return Recommender(home)


@pytest.mark.parametrize("query", ["complements", "recommendations"])
@pytest.mark.parametrize(
    ("boost", "paces"),
    [
        (["pace:rare^1000"] * 4, {"rare"}),
        (["pace:slow|rare^2", *["pace:rare^1000"] * 4], {"rare"}),
        (["pace:usual^0.001"] * 4, {"slow", "rare"}),
    ],
)
def test_a_boost_reaches_articles_outside_the_shortlist(shop, query, boost, paces):
    items = getattr(shop, query)("a1", k=10, boost=boost, details=True).items
    assert len(items) == 10
    assert {item.attributes["pace"] for item in items} <= paces
