"""Statuses, event types and currencies: only what was bought counts as bought, and only once."""

import re
from datetime import date

import pytest

from outfitter.errors import OutfitterError
from outfitter.lifecycle import notes
from outfitter.shop import day_of, read_shop
from support import write_shop

KINDS = ("purchase", "return", "view", "add-to-cart")
LOG = (
    "t_dat,customer_id,article_id,event_type\n2025-03-01,c1,a1,view\n2025-03-01,c1,a1,add_to_cart\n"
    "2025-03-01,c1,a1,purchase\n2025-03-02,c2,a2,favourite\n"
)
ORDERS = (
    "t_dat,customer_id,article_id,status\n2025-03-01,c1,a1,Complete\n2025-03-01,c2,a1,Cancelled\n"
    "2025-03-02,c3,a2,Returned\n"
)
EVENTS = "timestamp,type,customer_id,visitor_id,article_id,order_id\n"


def done(shop):
    customers, articles = [*shop.customers["customer_id"], None], shop.articles["article_id"]
    rows = shop.sales.select("customer", "article", "kind").iter_rows()
    return [(customers[who], articles[what], KINDS[kind]) for who, what, kind in rows]


def test_browsing_is_no_purchase_and_an_unknown_type_is_a_question(tmp_path):
    shop = read_shop(write_shop(tmp_path, transactions=LOG))
    assert done(shop) == [("c1", "a1", "purchase"), ("c1", "a1", "view"), ("c1", "a1", "add-to-cart")]
    assert shop.left_out == {"transactions of a type that is not known": 1}
    assert re.search(r"line 5: type 'favourite' .* mean\? .*\[types\]", shop.remarks[0])
    assert notes.counts(shop).items() >= {"purchases": 1, "views": 1, "add-to-carts": 1}.items()


@pytest.mark.parametrize(("meaning", "last"), [("view", ("c2", "a2", "view")), ("ignore", ("c1", "a1", "add-to-cart"))])
def test_the_settings_answer_the_question(tmp_path, meaning, last):
    shop = read_shop(write_shop(tmp_path, transactions=LOG, toml=f'[types]\n{meaning} = ["Favourite"]'))
    assert (done(shop)[-1], shop.remarks) == (last, [])
    assert day_of(shop.now) == date(2025, 3, 2), "a later view does not move the clock"


@pytest.mark.parametrize("header", ["status", "Item Status", "order_status"])
def test_cancelled_lines_are_left_out_and_returned_ones_were_bought_first(tmp_path, header):
    shop = read_shop(write_shop(tmp_path, transactions=ORDERS.replace("status", header)))
    assert done(shop) == [("c1", "a1", "purchase"), ("c3", "a2", "purchase"), ("c3", "a2", "return")]
    assert shop.left_out == {"transactions that were cancelled": 1}


def test_a_refund_line_is_only_a_return(tmp_path):
    sales = "t_dat,customer_id,article_id,status,quantity\n2025-03-01,c,a,,1\n2025-03-05,c,a,wc-refunded,-1\n"
    assert done(read_shop(write_shop(tmp_path, transactions=sales))) == [("c", "a", "purchase"), ("c", "a", "return")]


def test_a_column_of_mostly_unknown_words_is_refused_until_it_is_explained(tmp_path):
    write_shop(tmp_path, transactions="t_dat,customer_id,article_id,type\n2025-03-01,c,a,Skirt\n")
    with pytest.raises(OutfitterError, match=r'put type = "" under \[columns.transactions\]'):
        read_shop(tmp_path)
    assert done(read_shop(write_shop(tmp_path, toml='[columns.transactions]\ntype = ""'))) == [("c", "a", "purchase")]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"transactions": LOG.replace("favourite", "")}, "line 5: type is empty"),
        ({"events": "timestamp,type,article_id\n2025-03-01,view,a\n"}, "has no customer_id or visitor_id column"),
        ({"transactions": LOG, "toml": '[types]\nview = ["x"]\nclick = ["X"]'}, "both view and click"),
        ({"transactions": LOG, "toml": 'time_zone = "Stockholm"'}, "not the name of a time zone"),
    ],
)
def test_what_cannot_be_told_is_refused(tmp_path, tables, message):
    with pytest.raises(OutfitterError, match=message):
        read_shop(write_shop(tmp_path, **tables))


def test_a_visitors_purchases_on_one_day_are_one_guests_order(tmp_path):
    rows = ["click,c,u,a,", "view,,,a,", "purchase,,v,a,", "purchase,,v,b,", "purchase,,w,b,", "purchase,,x,c,7"]
    shop = read_shop(write_shop(tmp_path, events_march=EVENTS + "".join(f"2025-03-01,{row}\n" for row in rows)))
    assert done(shop) == [*((None, article, "purchase") for article in "abbc"), ("c", "a", "view")]
    assert shop.sales["order"].to_list() == [1, 1, 2, 0, -1]
    assert shop.left_out == {"views, clicks and add-to-carts that are nobody's": 1}


def test_browsing_alone_sets_the_clock(tmp_path):
    shop = read_shop(write_shop(tmp_path, events=EVENTS + "2025-03-01,view,c,,a,\n"))
    assert (done(shop), str(day_of(shop.now))) == ([("c", "a", "view")], "2025-03-02")


@pytest.mark.parametrize(
    ("filed", "events", "purchases", "returns"),
    [
        (["01,c,a,#7,"], ["02,purchase,,v,a,7", "02,purchase,,v,b,7"], 1, 0),
        (["01,c,a,7,cancelled", "01,d,b,8,"], ["01,purchase,c,,a,7"], 1, 0),
        (["01,c,a,7,"], ["01,purchase,c,,a,8"], 2, 0),
        (["01,c,a,7,"], ["01,purchase,c,,a,"], 1, 0),
        (["01,c,a,,"], ["01,purchase,c,,a,7", "01,purchase,c,,a,8"], 2, 0),
        (["01,c,a,,"], ["01,purchase,d,,a,", "02,purchase,c,,a,"], 3, 0),
        (["01,c,a,,"], ["01,purchase,,v,a,7"], 1, 0),
        (["01,c,a,,"], ["01,purchase,c,,a,", "01,purchase,,v,a,"], 2, 0),
        (["01,c,a,7,returned"], ["01,purchase,c,,a,7", "09,return,c,,a,7"], 1, 1),
        (["01,c,a,7,"], ["09,return,c,,a,7"], 1, 1),
    ],
)
def test_what_is_in_both_transactions_and_events_counts_once(tmp_path, filed, events, purchases, returns):
    write_shop(
        tmp_path,
        transactions="t_dat,customer_id,article_id,order_id,status\n" + "".join(f"2025-03-{row}\n" for row in filed),
        events=EVENTS + "".join(f"2025-03-{row}\n" for row in events),
    )
    counts = notes.counts(read_shop(tmp_path))
    assert (counts["purchases"], counts["returns"]) == (purchases, returns)


@pytest.mark.parametrize(
    ("ending", "toml", "first"),
    [("", "", 1), (".25", "", 1), ("000", 'date_format = "%d/%m/%Y"', 1), ("000000", "", 1),
     ("", 'time_zone = "Pacific/Auckland"', 2)],
)  # fmt: skip
def test_unix_times_are_dates(tmp_path, ending, toml, first):
    sales = f"t_dat,customer_id,article_id\n1740830400{ending},c1,a1\n1740916800{ending},c2,a2\n"
    days = read_shop(write_shop(tmp_path, transactions=sales, toml=toml)).sales["day"]
    assert list(map(day_of, days)) == [date(2025, 3, first), date(2025, 3, first + 1)]


@pytest.mark.parametrize("written", ["2025030112", "1.74083E+12", "45717"])
def test_other_numbers_are_not_taken_for_unix_times(tmp_path, written):
    with pytest.raises(OutfitterError, match="is not a date"):
        read_shop(write_shop(tmp_path, transactions=f"t_dat,customer_id,article_id\n{written},c,a\n"))


@pytest.mark.parametrize(
    ("cells", "more", "prices", "left"),
    [
        (["30,EUR", "330,SEK", "31,eur"], {}, [30, 0, 31], "1 in SEK"),
        (["€30,", "330 kr,", "31 EUR,", "32,"], {}, [30, 0, 31, 32], "1 in KR"),
        (["$30,", "$31,", "US$32,", "£9,"], {}, [30, 31, 32, 0], "1 in GBP"),
        (["$30,USD", "$31,USD", "$40,CAD"], {}, [30, 31, 0], "1 in CAD"),
        (["30,EUR", "330,SEK", "31,EUR"], {"toml": 'currency = "SEK"'}, [0, 330, 0], "2 in EUR"),
        (["30,EUR", "330,SEK", "31,EUR"], {"articles": "article_id,price\na,300 SEK\n"}, [0, 330, 0], "2 in EUR"),
    ],
)
def test_currencies_are_never_pooled(tmp_path, cells, more, prices, left):
    rows = "".join(f"2025-03-01,c{number},a,{cell}\n" for number, cell in enumerate(cells))
    shop = read_shop(write_shop(tmp_path, transactions="t_dat,customer_id,article_id,price,currency\n" + rows, **more))
    assert shop.sales["price"].to_list() == prices
    assert f"the others ({left}) count as unknown" in shop.remarks[0]


def test_a_cancelled_purchase_among_events_is_left_out(tmp_path):
    events = "timestamp,customer_id,article_id,type,status\n2025-03-01,c,a,purchase,\n2025-03-02,c,a,purchase,cancelled"
    assert read_shop(write_shop(tmp_path, events=events)).sales.height == 1
