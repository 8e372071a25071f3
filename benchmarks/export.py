"""Export beside `implicit`. ALS is fitted on some of the customers, which does not change what `recommend` costs."""

import numpy as np

from models import timed
from outfitter.recommend.exports.lists import export_personal
from outfitter.releases.conversion import histories_of
from outfitter.shop import Shop
from outfitter_models.baselines.personal import fit_als, purchase_matrix

ALS_CUSTOMERS, ALS_FITTED_ON = 20_000, 100_000


def against_als(bench):
    home = bench.home
    shop = Shop.load(home.shop / "tables")
    (one := home.root.parent / "one.csv").write_text(f"customer_id\n{next(bench.customers)}\n")
    export_personal(home, home.root.parent / "export.csv", 12, "outfitter", one)  # Compiling is paid only once.
    seconds, count = timed(lambda: export_personal(home, home.root.parent / "export.csv", 12, "outfitter", None))
    purchases = purchase_matrix(histories_of(shop.sales, shop.customers.height).purchases(), shop.articles.height)
    model, users = fit_als(purchases[:ALS_FITTED_ON], 64, 0), np.arange(min(ALS_CUSTOMERS, shop.customers.height))
    theirs = (
        len(users) / timed(lambda: model.recommend(users, purchases[users], 12, filter_already_liked_items=False))[0]
    )
    ours = count / seconds
    yield f"export personal, in {seconds:.0f} s: {ours:,.0f} customers/s; ALS-64 {theirs:,.0f}/s; {ours / theirs:.2f}×"
