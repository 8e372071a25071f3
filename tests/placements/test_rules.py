import csv
from collections import Counter
from itertools import permutations
from typing import get_args

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outfitter import Recommender
from outfitter.errors import NotFoundError, OutfitterError
from outfitter.lifecycle.build import build
from outfitter.lifecycle.status import status
from outfitter.placements.definitions import Kind
from outfitter.recommend.exports.lists import export_personal
from small_shop import copy_of
from support import predictions

RULES = st.fixed_dictionaries(
    {},
    optional={
        "filter": st.sampled_from([["-pattern:plain"], ["price:..70"]]),
        "boost": st.just(["brand:elm^50"]),
        "bury": st.just(["brand:acme", "price:90.."]),
        "at_most": st.sampled_from([{"brand": 1}, {"brand": 2, "pattern": 3}]),
        "never_together": st.sampled_from(
            [[["pattern:striped", "pattern:dotted"]], [["on_sale:true", "on_sale:true"]]]
        ),
        "same": st.just(["brand"]),
        "different": st.just(["pattern"]),
        "price_ratio": st.just([0.5, 1.5]),
        "when": st.just([{"article": "on_sale:false", "filter": ["-on_sale:true"]}]),
    },
)
PINS = st.lists(
    st.builds(dict, article_id=st.sampled_from(["a4", "a7", "a9", "a11"]), position=st.integers(1, 8)), max_size=2
)


@pytest.fixture(scope="module")
def shop(boutique_home, tmp_path_factory):
    return Recommender(copy_of(boutique_home, tmp_path_factory.mktemp("rules")))


def ids(reply):
    return [item.article_id for item in reply.items]


def meets_conditions(rules, article, page):
    """Worked out here from the plain values, apart from the code that is tested."""
    filters = {"-pattern:plain": article["pattern"] != "plain", "price:..70": article["price"] <= 70}
    low, high = rules.get("price_ratio", (0, 100))
    return (
        all(filters[text] for text in rules.get("filter", ()))
        and all(page[name] in (None, article[name]) for name in rules.get("same", ()))
        and all(page[name] != article[name] for name in rules.get("different", ()))
        and low * page["price"] <= article["price"] <= high * page["price"]
        and not ("when" in rules and page["on_sale"] == "false" and article["on_sale"] == "true")
    )


def go_together(rules, articles):
    counts = Counter((name, one[name]) for one in articles for name in rules.get("at_most", ()) if one[name])
    tags = [{f"{name}:{value}" for name, value in one.items()} for one in articles]
    pairs = [
        pair
        for pair in rules.get("never_together", ())
        for one, other in permutations(tags, 2)
        if pair[0] in one and pair[1] in other
    ]
    return not pairs and all(count <= rules["at_most"][name] for (name, _), count in counts.items())


def is_buried(rules, article):
    return "bury" in rules and (article["brand"] == "Acme" or article["price"] >= 90)


def in_stock(article, size):
    return article["available"] and (size != "M" or int(article["article_id"][1:]) % 4 > 0)


@pytest.mark.parametrize("kind", get_args(Kind))
@settings(max_examples=25)
@given(rules=RULES, pins=PINS, page=st.integers(0, 119), customer=st.integers(0, 45), size=st.sampled_from("SM"))
def test_every_rule_holds_on_every_kind_of_list(shop, kind, rules, pins, page, customer, size):
    shape = {} if kind == "outfit" else {"k": 8, "pins": pins, "fallback": "best-sellers"}
    shop.writer.editor.save_placement("p", {"kind": kind, **shape, **rules})
    reply = shop.placement("p", article_id=f"a{page}", customer_id=f"c{customer}", size=[size])
    articles = {row["article_id"]: row for row in shop.catalogues.get().articles.iter_rows(named=True)}
    own = articles.pop(f"a{page}")
    for look in reply.outfits:
        pieces = [articles[item.article_id] for item in look.items[1:]]
        assert go_together(rules, [own, *pieces])
        assert all(meets_conditions(rules, piece, own) and in_stock(piece, size) for piece in pieces)
    if kind == "outfit":
        assert reply.outfits or rules
        return
    listed = [articles[name] for name in ids(reply)]
    assert len(set(ids(reply))) == len(listed) <= 8 and go_together(rules, listed)
    assert all(in_stock(article, size) for article in listed)
    assert [item.score for item in reply.items] == sorted((item.score for item in reply.items), reverse=True)
    for position, (item, article) in enumerate(zip(reply.items, listed, strict=True), 1):
        if item.rule == "pin":
            assert {"article_id": item.article_id, "position": position} in pins or len(listed) < 8
        else:
            assert meets_conditions(rules, article, own)
            assert (item.rule == "bury") == is_buried(rules, article)
    if pins and (first := articles.get(pins[0]["article_id"])) and in_stock(first, size):
        assert first in listed
    others = [one for one in articles.values() if one not in listed and in_stock(one, size)]
    assert len(listed) == 8 or not any(
        meets_conditions(rules, one, own) and go_together(rules, [*listed, one]) for one in others
    )


@settings(max_examples=8)
@given(rules=RULES, pins=PINS, kind=st.sampled_from(["recommendations", "trending"]))
def test_the_export_and_the_endpoint_agree(shop, tmp_path_factory, rules, pins, kind):
    shop.writer.editor.save_placement("mail", {"kind": kind, "k": 8, "pins": pins, "exclude_purchased": True, **rules})
    out = tmp_path_factory.mktemp("export") / "out.csv"
    export_personal(shop.home, out, None, "outfitter", None, sizes=["M"], placement="mail")
    assert predictions(out) == {
        f"c{n}": ids(shop.placement("mail", customer_id=f"c{n}", size=["M"])) for n in range(40)
    }


def test_an_export_takes_list_options_and_writes_a_row_for_each_item(shop, tmp_path):
    options = {"filter": ["slot:top"], "exclude_purchased": True, "boost": ["brand:elm^9"]}
    assert export_personal(shop.home, tmp_path / "out.csv", 3, "outfitter", None, options=options, as_rows=True) == 40
    with (tmp_path / "out.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["customer_id"] == "c7"]
    expected = shop.recommendations("c7", k=3, **options).items
    assert [(row["position"], row["article_id"], row["reason"]) for row in rows] == [
        (str(place), item.article_id, item.reason) for place, item in enumerate(expected, 1)
    ]


def test_a_placement_without_rules_is_the_plain_list(shop):
    shop.writer.editor.save_placement("plain", {"kind": "complements"})
    assert ids(shop.placement("plain", article_id="a1-S", customer_id="c3")) == ids(
        shop.complements("a1", customer_id="c3")
    )
    with pytest.raises(NotFoundError):
        shop.placement("plain", article_id="lost")
    with pytest.raises(OutfitterError, match="needs an article_id"):
        shop.placement("plain")


def test_a_pin_holds_only_between_its_start_and_end_and_a_boost_is_named(shop):
    spans = {
        "a1": {"end": "2020-01-01T00:00:00Z"},
        "a2": {"start": "2999-01-01T00:00:00"},
        "a3": {"start": "2020-01-01T00:00:00Z"},
    }
    pins = [{"article_id": name, "position": 2} | span for name, span in spans.items()]
    shop.writer.editor.save_placement(
        "p", {"kind": "best-sellers", "k": 2, "pins": pins, "boost": ["article_id:a50^1000"]}
    )
    assert [(item.article_id, item.rule) for item in shop.placement("p").items] == [
        ("a50", "boost article_id:a50^1000"),
        ("a3", "pin"),
    ]


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"at_most": {"color": 2}}, "at_most: There is no attribute 'color'"),
        ({"same": ["maker"]}, "no attribute 'maker'"),
        ({"never_together": [["pattern:plain", "fit:slim"]]}, "'fit:slim'"),
        ({"when": [{"article": "sale:true", "filter": []}]}, "'sale:true'"),
        ({"boost": ["brand:elm"]}, "A boost is"),
        ({"pins": [{"article_id": "lost", "position": 1}]}, "no article 'lost'"),
        ({"pins": [{"article_id": "a1", "position": 13}]}, "beyond k"),
        ({"release": "r9"}, "no release"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(shop, rules, cause):
    with pytest.raises(OutfitterError, match=cause):
        shop.writer.editor.save_placement("wrong", {"kind": "similar"} | rules)


def test_a_rule_that_a_later_catalogue_breaks_is_passed_over_and_reported(boutique, boutique_home, tmp_path, caplog):
    boutique.writer.editor.save_placement("p", {"kind": "best-sellers", "at_most": {"pattern": 1, "brand": 1}})
    assert len(boutique.placement("p").items) == 3
    folder = boutique_home.root.with_name("shop")
    (tmp_path / "shop").mkdir()
    pl.read_csv(folder / "articles.csv").drop("pattern").write_csv(tmp_path / "shop" / "articles.csv")
    (tmp_path / "shop" / "transactions.csv").symlink_to(folder / "transactions.csv")
    build(tmp_path / "shop", boutique.home)
    reply = boutique.placement("p")
    assert reply.degraded == ["rules"] and len(reply.items) > 3
    assert "p, at_most: There is no attribute 'pattern'" in caplog.text
    assert len(status(boutique.home)["broken rules"]) == 1


def test_every_version_is_kept_and_any_can_be_brought_back(boutique):
    editor, other = boutique.writer.editor, Recommender(boutique.home)
    for k in (3, 5):
        editor.save_placement("p", {"kind": "trending", "k": k}, by=f"editor {k}")
        assert len(other.placement("p").items) == k
    editor.revert_placement("p")
    assert len(other.placement("p").items) == 3
    editor.delete_placement("p")
    with pytest.raises(NotFoundError):
        other.placement("p")
    editor.revert_placement("p", 2)
    assert len(Recommender(boutique.home).placement("p").items) == 5
    assert [version.by for version in editor.saved.refreshed().placements.history("p")][:2] == ["editor 3", "editor 5"]
