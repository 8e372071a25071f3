from datetime import UTC, datetime

import pytest

from outfitter.releases.conversion import customers_of, histories_of
from outfitter.releases.vocabulary import Vocabulary
from outfitter.shop import day_of, read_shop
from outfitter_models.data.history import MAX_HISTORY, next_steps
from support import write_shop

HEADER = "timestamp,type,customer_id,visitor_id,article_id\n"
MOMENT = datetime(2026, 3, 4, 13, 5, 9, tzinfo=UTC).timestamp()


def shop_with(folder, *events, **tables):
    return read_shop(write_shop(folder, events=HEADER + "\n".join(events), **tables))


def sequences(shop):
    histories, ids = histories_of(shop.sales, shop.customers.height), shop.articles["article_id"]
    return ["".join(ids[histories.of_customer(i)["article"]]) for i in range(histories.customers)]


@pytest.mark.parametrize(
    ("written", "zone"),
    [
        ("2026-03-04 13:05:09", "UTC"),
        ("2026-03-04T13:05:09.250Z", "Asia/Tokyo"),
        ("2026-03-04 13:05:09 UTC", "Asia/Tokyo"),
        ("2026-03-04T14:05:09+01:00", "UTC"),
        ("2026-03-04 08:35:09 -0430", "UTC"),
        ("2026-03-04 14:05:09", "Europe/Stockholm"),
        ("4 Mar 2026 1:05:09 PM", "UTC"),
        (f"{MOMENT * 1000:.0f}", "Europe/Stockholm"),
    ],
)
def test_a_time_is_read_to_the_second(tmp_path, written, zone):
    shop = shop_with(tmp_path, f"{written},view,,v,a", toml=f'time_zone = "{zone}"')
    assert (shop.sales["time"].item(), str(day_of(shop.now))) == (MOMENT, "2026-03-05")


def test_a_spreadsheets_midnights_are_only_dates(tmp_path):
    assert shop_with(tmp_path, "2026-03-04 00:00:00,view,,v,a").sales["time"].item() == 0


def test_views_keep_their_order_and_repeats_and_precede_a_sale_that_has_only_a_date(tmp_path):
    views = [f"2026-03-04 10:0{minute}:00,view,ann,,{name}" for minute, name in enumerate("cbcd")]
    shop = shop_with(tmp_path, *views[::-1], transactions="t_dat,customer_id,article_id\n2026-03-04,ann,a")
    assert sequences(shop) == ["cbcda"]


def test_a_visit_ends_with_a_long_pause(tmp_path):
    times = ("10:00:00", "10:30:00", "11:00:01", "11:00:01", "11:00:02")
    shop = shop_with(
        tmp_path, *(f"2026-03-04 {time},view,,v,{name}" for time, name in zip(times, "abcde", strict=True))
    )
    assert next_steps(histories_of(shop.sales, 0), 0, shop.now, 9).tolist() == [1, 4]


def test_a_customer_gets_their_own_visits_on_a_shared_device_and_nobody_elses(tmp_path):
    who = ["", "ann", "", "ann", "", "bob", ""]
    events = [f"2026-03-04 10:0{i}:00,view,{name},tablet,{'abcdefg'[i]}" for i, name in enumerate(who)]
    shop = shop_with(tmp_path, *events, "2026-03-04 10:00:00,view,,phone,a")
    assert sequences(shop) == ["abcd", "fg", "a"]
    assert shop.left_out == {"views, clicks and add-to-carts that are nobody's": 1}


def test_training_reads_only_the_end_of_a_bots_views(tmp_path):
    shop = shop_with(tmp_path, *(f"{1_772_600_000 + i},view,,bot,a{i % 50}" for i in range(3 * MAX_HISTORY)))
    assert len(customers_of(shop, Vocabulary.of(shop)).histories.entries) == MAX_HISTORY
