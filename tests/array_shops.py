"""Shops that are written out by hand, as the arrays that the models take. Days are counted back from NOW."""

import numpy as np

from outfitter_models.arrays import Neighbours, offsets_of, unit
from outfitter_models.data.catalogue import LINKS, TOP, UNDATED, WOMEN, Catalogue
from outfitter_models.data.history import ENTRY, KINDS, PURCHASE, Customers, Histories
from outfitter_models.market.state import market_on
from outfitter_models.personal.model import Personal
from outfitter_models.personal.sources import LINK_FINDERS
from outfitter_models.ranking.ranker import Ranker
from outfitter_models.sequence.model import AGES, CONTEXT, HIDDEN, WIDTH, Network, Sequence

NOW = 20_000


def entry(article, days_ago, kind=PURCHASE, price=0, quantity=1, channel=0, time=0):
    return article, NOW - days_ago, quantity, price, kind, channel, time


def customers_of(*histories, segments=None):
    """Each history is a list of `entry`. A customer's one trait is ten times their segment."""
    entries = [
        done for history in histories for done in sorted(history, key=lambda done: (done[1], done[6], done[0], done[4]))
    ]
    segments = np.array(segments or [0] * len(histories), np.int32)
    offsets = offsets_of([len(history) for history in histories])
    return Customers(Histories(offsets, np.array(entries, ENTRY)), np.float32(10 * segments[:, None]), segments)


def catalogue_of(product, level, look, price=0):
    """Women's tops with one attribute."""
    size = len(product)
    return Catalogue(
        product=np.array(product, np.int32),
        slot=np.full(size, TOP, np.int8),
        audience=np.full(size, WOMEN, np.int8),
        attributes=np.array(level, np.int32).reshape(size, 1),
        price=np.full(size, price, np.float32),
        launched=np.full(size, UNDATED, np.int32),
        content=unit(np.array(look)),
        look=unit(np.array(look)),
    )


def personal_of(catalogue, everyone, sequence=None):
    """In place of CRAFT, each article is said to go with the next."""
    complements = Neighbours.none(catalogue.size, LINKS)
    complements.article[:, 0], complements.score[:, 0] = np.roll(np.arange(catalogue.size), -1), 1
    finders = LINK_FINDERS.values()
    market = market_on(everyone, catalogue, NOW, catalogue.look_alikes(), lambda *_: complements, finders, sequence)
    return Personal(catalogue, market, Ranker.linear(np.zeros(0)))


def untrained_sequence(catalogue):
    """Its vectors follow the looks, and an intent is the plain mean of a history's."""
    shapes = CONTEXT, AGES, KINDS, (WIDTH, WIDTH), (HIDDEN, 2 * WIDTH), HIDDEN, (WIDTH, HIDDEN)
    from_look = np.eye(catalogue.look.shape[1], WIDTH, dtype=np.float32)
    network = Network(*(np.zeros(shape, np.float32) for shape in shapes), from_look)
    return Sequence(network, catalogue.look @ from_look)
