from types import SimpleNamespace

import pytest

from outfitter.sample import write_sample
from outfitter.shop import read_shop
from support import drop_words, first_fold


@pytest.fixture(scope="session")
def fitted(tmp_path_factory):
    """A sample shop known by its attributes alone, and models fitted on all but its last week."""
    folder = tmp_path_factory.mktemp("sample")
    write_sample(folder, articles=450, customers=300, purchases=4000, days=42, pictures=False)
    drop_words(folder)
    (folder / "outfits.csv").unlink()
    (folder / "outfitter.toml").write_text("[craft]\nsteps = 90\n")
    shop = read_shop(folder)
    fold = first_fold(shop)
    return SimpleNamespace(folder=folder, shop=shop, fold=fold, model=fold.model, state=fold.state)
