import pytest

from outfitter import Recommender
from outfitter.errors import OutfitterError
from outfitter.lifecycle import promotion
from outfitter.recommend.profiles import stored_profiles
from small_shop import SALES, rebuild


def test_no_promote_leaves_the_live_release_until_it_is_promoted(small):
    live, staged = small.live(), rebuild(small, promote=False).name
    assert Recommender(small).recommendations("ann").release == live
    assert promotion.promote(small) == staged == small.live()


def test_force_takes_an_export_that_has_shrunk_and_gone_back(small):
    sales = "t_dat,customer_id,article_id\n2026-03-01,ann,a\n"
    with pytest.raises(OutfitterError, match="--force"):
        rebuild(small, transactions=sales)
    assert str(rebuild(small, transactions=sales, force=True).now) == "2026-03-02"
    assert Recommender(small).history("bob").items == []


def test_pruning_keeps_the_newest_the_live_the_one_before_and_the_servable(small, monkeypatch):
    monkeypatch.setattr(promotion, "KEPT_RELEASES", 1)
    servable = small.live()
    promotion.set_servable(small, servable, True)
    _, before, live = (rebuild(small).name for _ in range(3))
    _, newest = (rebuild(small, promote=False).name for _ in range(2))
    assert small.release_names() == [servable, before, live, newest]


def test_a_build_leaves_the_snapshots_that_an_export_is_reading(small, monkeypatch):
    monkeypatch.setattr("outfitter.recommend.profiles.BATCH", 1)
    batches, old = stored_profiles(small), small.shop.resolve()
    first = next(batches)
    rebuild(small, transactions=SALES + "2026-03-03,dee,d\n")
    assert (old / "snapshots").exists()
    assert [name for batch in (first, *batches) for name in batch["customer_id"]] == ["ann", "bob", "cy"]
    assert not old.exists()
