"""CRAFT as a source of personal recommendations: for each recently sold article, complements that are selling."""

import numpy as np

from outfitter_models.arrays import Array, Neighbours, nearest, unit
from outfitter_models.craft.networks import Networks
from outfitter_models.data.catalogue import LINKS, NO_SLOT, Catalogue
from outfitter_models.data.queries import queries_for, usual_partner


def craft_links(networks: Networks, catalogue: Catalogue, articles: Array, offered: Array) -> Neighbours:
    """For each of `articles`, those of `offered` that lie nearest to the generator's samples."""
    links, targets = Neighbours.none(catalogue.size, LINKS), networks.targets(catalogue.content[offered])
    for _, queries in queries_for(catalogue, articles[catalogue.slot[articles] != NO_SLOT]):
        slot = usual_partner(catalogue, queries.slot, queries.audience)
        places = np.flatnonzero(catalogue.suiting(queries.audience, slot)[offered])
        samples = networks.samples(networks.conditions(queries.content, slot), count=4)
        found = nearest(unit(samples.mean(axis=1)), unit(targets), places, LINKS)
        links.article[queries.article] = np.where(found.article >= 0, np.append(offered, -1)[found.article], -1)
    links.score[:] = (links.article >= 0) / np.sqrt(1 + np.arange(LINKS))
    return links
