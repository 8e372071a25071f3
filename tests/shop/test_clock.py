from datetime import date, timedelta

import pytest

from outfitter.lifecycle import notes
from outfitter.shop import day_of, read_shop
from support import write_shop

TODAY = date.today()


def daily(first, days):
    return [first + timedelta(day) for day in range(days)]


def shop_selling_on(folder, days):
    rows = "".join(f"{day},c{i % 4},a{i % 3}\n" for i, day in enumerate(days))
    return read_shop(write_shop(folder, transactions="t_dat,customer_id,article_id\n" + rows))


MARCH = daily(date(2020, 3, 1), 30)
MISTAKES = {
    "decades ahead": (MARCH, [date(2502, 3, 20)]),
    "next week": (daily(TODAY - timedelta(20), 21), [TODAY + timedelta(7)]),
    "in the future, in a tiny shop": (MARCH[:1], [TODAY + timedelta(400)]),
    "a year late, yet past": (MARCH, [date(2021, 3, 2)]),
    "a year late, a season after the rest": (daily(date(2020, 1, 1), 250), [date(2021, 1, 10)]),
    "a year early": (MARCH, [date(2019, 3, 20)]),
    "at both ends": (MARCH, [date(1970, 1, 1), date(2002, 3, 5), date(2022, 3, 5), date(2024, 3, 5)]),
    "after a real gap": (MARCH + daily(date(2020, 10, 1), 30), [date(2024, 10, 5)]),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistyped_year_is_named_and_does_not_move_the_clock(tmp_path, mistake):
    right, wrong = MISTAKES[mistake]
    shop = shop_selling_on(tmp_path, right + wrong)
    assert (day_of(shop.days.start), day_of(shop.now - 1), shop.sales.height) == (right[0], right[-1], len(right))
    assert shop.left_out == {"transactions with a date that cannot be right": len(wrong)}
    for line, day in enumerate(wrong, len(right) + 2):
        assert any(f"transactions.csv, line {line}: t_dat '{day}'" in note for note in notes.about_shop(shop))


REAL = {
    "an old export": MARCH,
    "closed for two years": MARCH + daily(date(2022, 3, 1), 6),
    "one sale after a quiet summer": [*MARCH, date(2020, 9, 1)],
    "open again since yesterday": [*MARCH, TODAY - timedelta(1)],
    "a sale every year or so": [date(2001, 1, 1) + timedelta(400 * i) for i in range(20)],
    "tomorrow, in another time zone": daily(TODAY - timedelta(20), 22),
    "all in the future": daily(TODAY + timedelta(100), 30),
}


@pytest.mark.parametrize("history", REAL)
def test_a_real_gap_loses_no_sales(tmp_path, history):
    shop = shop_selling_on(tmp_path, REAL[history])
    assert (shop.sales.height, day_of(shop.now - 1)) == (len(REAL[history]), REAL[history][-1])


def test_dates_are_judged_over_all_files(tmp_path):
    write_shop(tmp_path, transactions_late="t_dat,customer_id,article_id\n2023-03-01,c1,a1\n")
    shop = shop_selling_on(tmp_path, MARCH)
    assert day_of(shop.now - 1) == MARCH[-1]
    assert shop.remarks[0].startswith("transactions_late.csv, line 2")
