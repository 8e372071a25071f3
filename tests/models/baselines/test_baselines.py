import numpy as np

from outfitter_models.baselines.personal import Baselines
from outfitter_models.data.history import ENTRY, Histories


def test_own_articles_come_newest_or_most_bought_first_and_then_best_sellers():
    entries = np.zeros(9, ENTRY)
    entries["article"], entries["day"], entries["quantity"] = [0, 1, 0, 4, 4, 2, 3, 3, 3], np.arange(9), 1
    sales = Histories(np.array([0, 6, 9]), entries)
    baselines = Baselines(sales, now=9, allowed=np.arange(5) != 4)
    assert baselines.by_rule("repurchase")(sales, 4)[0].tolist() == [2, 0, 1, 3]
    assert baselines.by_rule("most-bought")(sales, 4)[0].tolist() == [0, 2, 1, 3]
