"""Adding articles to a built catalogue. Each is expected to sell like the selling articles that it resembles."""

import numpy as np

from outfitter_models.arrays import Neighbours, nearest
from outfitter_models.data.catalogue import LINKS, Catalogue
from outfitter_models.market.sales import PRICE, SALES_7D, borrowed
from outfitter_models.market.state import Market, colourway_index
from outfitter_models.personal.sources import LINK_TABLES

LOOK_ALIKE = LINK_TABLES.index("look-alike")


def with_arrivals(old: Catalogue, market: Market, arrivals: Catalogue) -> tuple[Catalogue, Market]:
    """`arrivals` take the rows after the last, and their `product` numbers must already say so."""
    catalogue = Catalogue(*map(np.concatenate, zip(old, arrivals, strict=True)))
    rows = np.arange(old.size, catalogue.size, dtype=np.int32)
    alike, selling_alike = Neighbours.none(len(rows), LINKS), Neighbours.none(len(rows), LINKS)
    for slot, audience in {*zip(arrivals.slot, arrivals.audience, strict=True)}:
        these = (arrivals.slot == slot) & (arrivals.audience == audience)
        same_kind = np.flatnonzero(old.suiting(audience, slot))
        selling = np.intersect1d(same_kind, market.selling)
        for found, among in ((alike, same_kind), (selling_alike, selling if len(selling) else market.by_sales[:LINKS])):
            found.article[these], found.score[these] = nearest(arrivals.look[these], old.look, among, LINKS)

    features = np.concatenate([market.features, borrowed(market.features, selling_alike)], dtype=np.float32)
    features[rows[arrivals.price > 0], PRICE] = np.log(arrivals.price[arrivals.price > 0])
    place = np.searchsorted(
        -np.minimum.accumulate(market.features[market.by_sales, SALES_7D]), -features[rows, SALES_7D]
    )
    by_sales = np.insert(market.by_sales, place, rows)
    colourway_offsets, colourways = colourway_index(catalogue.product, by_sales)

    links = np.pad(market.links, ((0, 0), (0, len(rows)), (0, 0)), constant_values=-1)
    link_scores = np.pad(market.link_scores, ((0, 0), (0, len(rows)), (0, 0)))
    links[LOOK_ALIKE, rows], link_scores[LOOK_ALIKE, rows] = alike
    for row, neighbours, scores in zip(rows, *alike, strict=True):
        found_rows = neighbours[neighbours >= 0]
        for table, values in ((links, row), (link_scores, scores[neighbours >= 0])):
            table[LOOK_ALIKE, found_rows, 1:] = table[LOOK_ALIKE, found_rows, :-1]
            table[LOOK_ALIKE, found_rows, 0] = values

    sequence = market.sequence.extended(arrivals.look, alike)
    return catalogue, market._replace(
        sequence=sequence,
        sequence_index=market.sequence_index.extended(sequence, rows),
        features=features,
        freshness=np.pad(market.freshness, (0, len(rows)), constant_values=1),
        by_sales=by_sales,
        selling=np.concatenate([market.selling, rows]),
        selling_look=np.concatenate([market.selling_look, arrivals.look]),
        segment_lift=np.pad(market.segment_lift, ((0, 0), (0, len(rows)))),
        colourway_offsets=colourway_offsets,
        colourways=colourways,
        level_share=np.pad(
            market.level_share, (0, max(catalogue.attributes.max(initial=0) + 1 - len(market.level_share), 0))
        ),
        links=links,
        link_scores=link_scores,
    )
