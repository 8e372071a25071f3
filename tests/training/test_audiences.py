import numpy as np

from outfitter.evaluation.audiences import AudienceEvaluation
from outfitter.evaluation.plan import Plan
from outfitter_models.data.history import PURCHASE, RETURN, VIEW, Customers, Histories
from outfitter_models.personal import audiences
from outfitter_models.personal.audiences import Buyers, demand
from support import shopper


def together(*shoppers):
    histories, traits, segments = zip(*shoppers, strict=True)
    return Customers(Histories.joined(histories), np.concatenate(traits), np.concatenate(segments))


def test_audiences_beat_both_rules_on_the_planted_structure(fitted):
    evaluation = AudienceEvaluation(Plan())
    evaluation.add(fitted.fold)
    assert [found["interval"][0] > 0 for found in evaluation.results()["against"]["recall"]] == [True, True]


def test_a_regular_comes_before_someone_who_left_and_a_stranger_and_a_returner_never(fitted):
    article, *others = fitted.state.market.by_sales[:9]
    customers = together(
        shopper(fitted, (article, 20, PURCHASE), *((other, 9 - i, PURCHASE) for i, other in enumerate(others))),
        shopper(fitted, (article, 700, PURCHASE)),
        shopper(fitted),
        shopper(fitted, (article, 5, PURCHASE), (article, 3, RETURN)),
    )
    regular, gone, stranger, returner = demand(fitted.model.personal(fitted.state), customers, article)
    assert regular > gone > stranger > returner == -np.inf


def test_a_buyer_is_shortlisted_however_much_they_bought_since(fitted, monkeypatch):
    monkeypatch.setattr(audiences, "SHORTLIST", 0)
    article, *others = fitted.state.market.by_sales[:41]
    since = [(other, 10, PURCHASE) for other in sorted(others)]
    batches = [shopper(fitted, *since).histories] * 5 + [shopper(fitted, (article, 11, PURCHASE), *since).histories]
    personal = fitted.model.personal(fitted.state)
    assert Buyers.of(batches, personal).shortlist(personal, article, 1)[0] == 5


def test_leaving_out_an_articles_buyers_keeps_those_who_only_looked(fitted, monkeypatch):
    monkeypatch.setattr(audiences, "SHORTLIST", 0)
    article, other = fitted.state.market.by_sales[:2]
    personal = fitted.model.personal(fitted.state)
    owners = [shopper(fitted, (article, 1, PURCHASE))] * 5
    customers = together(*owners, shopper(fitted, (article, 30, VIEW)), shopper(fitted, (other, 30, PURCHASE)))
    buyers = Buyers.of([customers.histories], personal)
    assert buyers.shortlist(personal, article, 1).tolist() == [0, 1]
    assert buyers.shortlist(personal, article, 1, exclude_purchased=True).tolist() == [5, 6]
    assert np.flatnonzero(demand(personal, customers, article, exclude_purchased=True) > 0).tolist() == [5, 6]


def test_a_shop_where_nobody_consents_has_no_audience(fitted):
    personal = fitted.model.personal(fitted.state)
    assert Buyers.of([], personal).shortlist(personal, 0, 12).tolist() == []
