"""What every source of personal candidates must do. A new source is tested by being in SOURCES."""

from string import Formatter

import numpy as np
import pytest

from array_shops import catalogue_of, customers_of, entry, personal_of, untrained_sequence
from outfitter_models.data.history import RETURN, VIEW
from outfitter_models.personal.sources import SOURCE_NAMES, SOURCES, SeededSource, quotas_of

ARTICLES, BUYERS = 600, 300
EVERYTHING = np.ones(ARTICLES, bool)
RANDOM = np.random.default_rng(0)
CATALOGUE = catalogue_of(np.arange(ARTICLES) // 3 * 3, 1 + np.arange(ARTICLES) % 7, RANDOM.normal(size=(ARTICLES, 8)))
HISTORIES = [
    [entry(article, RANDOM.integers(1, 60), price=10) for article in RANDOM.choice(ARTICLES, 8, replace=False)]
    + [entry(article, 2, VIEW) for article in RANDOM.choice(ARTICLES, 3, replace=False)]
    for _ in range(BUYERS)
]
# Among them: a stranger, one who only browsed, one who has everything, and one in a segment that no buyer was in.
ASKED = [*HISTORIES[:4], [], [entry(5, 0, VIEW)], [entry(article, 3) for article in range(ARTICLES)], HISTORIES[4]]
SEGMENTS = [1, 2, 1, 0, 0, 1, 2, 9]


@pytest.fixture(scope="module")
def everyone():
    return customers_of(*HISTORIES, segments=[1, 2] * (BUYERS // 2))


@pytest.fixture(scope="module")
def personal(everyone):
    return personal_of(CATALOGUE, everyone, untrained_sequence(CATALOGUE))


@pytest.fixture(params=SOURCES, ids=SOURCE_NAMES)
def source(request):
    return request.param


def candidates(personal, names, histories=ASKED, segments=SEGMENTS, allowed=EVERYTHING, k=1):
    """For each customer: the articles, their sources and their causes."""
    found = personal._replace(quotas=quotas_of(names)).candidates(
        customers_of(*histories, segments=segments), k, allowed
    )
    spans = map(slice, found.offsets, found.offsets[1:])
    return [(found.article[span], found.sources[span], found.cause[span]) for span in spans]


def articles_from(source, personal, **options):
    return [articles.tolist() for articles, _, _ in candidates(personal, [source.name], **options)]


def test_it_gives_distinct_articles_up_to_its_quota(personal, source):
    lists = articles_from(source, personal)
    assert lists[0]
    assert all(len(set(found)) == len(found) <= source.quota for found in lists)
    assert set().union(*lists) <= set(range(ARTICLES))


def test_it_gives_only_what_is_allowed(personal, source):
    even = articles_from(source, personal, allowed=np.arange(ARTICLES) % 2 == 0)
    assert {article % 2 for found in even for article in found} == {0}
    assert not any(articles_from(source, personal, allowed=~EVERYTHING))


def test_it_never_gives_what_was_returned(personal, source):
    article = articles_from(source, personal)[0][0]
    assert (
        article
        not in articles_from(source, personal, histories=[[*ASKED[0], entry(article, 0, RETURN)]], segments=[1])[0]
    )


def test_it_gives_a_customer_the_same_alone_as_in_a_batch(personal, source):
    alone = [
        articles_from(source, personal, histories=[history], segments=[segment])[0]
        for history, segment in zip(ASKED, SEGMENTS, strict=True)
    ]
    assert alone == articles_from(source, personal)


def test_it_is_credited_with_the_same_articles_among_the_others(personal, source):
    flag = 1 << SOURCE_NAMES.index(source.name)
    credited = [set(articles[sources & flag > 0]) for articles, sources, _ in candidates(personal, SOURCE_NAMES)]
    # Ties for a quota's last places go to the article that any source proposed first.
    for among_others, alone in zip(credited[:6], articles_from(source, personal), strict=False):
        assert len(among_others) == len(alone)
        assert len(among_others - set(alone)) <= 2


def test_its_reason_names_only_what_is_known_of_its_candidates(personal, source):
    seeded = isinstance(source, SeededSource)
    named = {field for _, field, _, _ in Formatter().parse(source.reason or "") if field is not None}
    assert named <= ({"article", "done"} if seeded else {"trait"})
    for history, (_, _, causes) in zip(ASKED, candidates(personal, [source.name]), strict=True):
        assert set(causes) <= (set(range(len(history))) if seeded else {-1})


def test_it_sees_nothing_from_today(personal, source):
    today = [[*history, entry(1, 0), entry(500, 0)] for history in HISTORIES]
    later = personal_of(CATALOGUE, customers_of(*today, segments=[1, 2] * (BUYERS // 2)), personal.market.sequence)
    assert articles_from(source, later) == articles_from(source, personal)


def test_together_they_fill_a_list_of_any_length_and_each_has_a_name_and_a_bit(personal):
    assert all(len(articles) == ARTICLES for articles, _, _ in candidates(personal, SOURCE_NAMES, k=ARTICLES))
    assert len(set(SOURCE_NAMES)) == len(SOURCES) < 64
