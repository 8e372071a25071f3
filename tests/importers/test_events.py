"""GA4, Amazon Personalize, and logs from no known system."""

import io
import json

import polars as pl
import pytest

from exports import SHIRT, line
from outfitter.errors import OutfitterError
from outfitter.shop import read_shop
from outfitter_models.data.history import PURCHASE


def event(second, name, *items, user=None, order="(not set)"):
    row = {"event_date": "20250301", "event_timestamp": str(1740830400_000000 + second * 10**6), "event_name": name}
    row |= {"user_pseudo_id": "123.4500", "geo": {"city": "Uppsala"}, "ecommerce": {"transaction_id": order}}
    listed = [
        {"item_id": id_, "item_name": "Shirt", "item_variant": v, "price": 20.0, "quantity": 1} for id_, v in items
    ]
    return row | {"user_id": user, "event_params": [{"key": "page", "value": {"int_value": 1}}], "items": listed}


EVENTS = [
    event(0, "page_view"),
    event(1, "view_item", ("shirt", "(not set)")),
    event(2, "add_to_cart", ("shopify_SE_1_2", "White / S")),
    event(3, "purchase", ("001", "Navy / S"), ("003", "White / S"), user="Ann@example.com", order="9001"),
    event(9, "purchase", ("001", "Navy / S"), ("003", "White / S"), user="Ann@example.com", order="9001"),
]


def ga4(form, events):
    if form == "lines":
        return "".join(json.dumps({key: value for key, value in row.items() if value}) + "\n" for row in events)
    if form == "array":
        return json.dumps(events, indent=2)
    rows, file = pl.DataFrame(events), io.BytesIO()
    if form == "parquet":
        rows.write_parquet(file)
    else:
        rows.drop("event_params").explode("items", empty_as_null=True).unnest("geo", "ecommerce", "items").write_csv(
            file
        )
    return file.getvalue()


@pytest.mark.parametrize("form", ["lines", "array", "parquet", "flat"])
def test_ga4_with_an_overlap(run, form):
    run(ga4(form, EVENTS[:3]))
    run(SHIRT, ga4(form, EVENTS[1:]))
    assert run.cells("events", "timestamp", "type", "article_id", "visitor_id", "order_id") == [
        ("2025-03-01T12:00:01Z", "view", "shirt-navy", "123.4500", ""),
        ("2025-03-01T12:00:02Z", "add-to-cart", "003", "123.4500", ""),
        ("2025-03-01T12:00:03Z", "purchase", "001", "123.4500", "9001"),
        ("2025-03-01T12:00:03Z", "purchase", "003", "123.4500", "9001"),
    ]
    assert b"example.com" not in b"".join(run.contents().values())


def test_a_sale_that_is_both_an_order_and_an_event_counts_once(run):
    run(SHIRT, ga4("lines", EVENTS))
    run([line("#1", "Shirt", sku, Id="9001") for sku in ("001", "003")])
    run(ga4("lines", EVENTS))
    assert len(run.rows("events")) == 4
    assert read_shop(run.shop).sales.filter(kind=PURCHASE).height == 2
    assert len({*run.cells("transactions", "customer_id"), *run.cells("events", "customer_id")} - {""}) == 1


def test_personalize(run):
    report = run(
        "ITEM_ID,PRICE,CATEGORY_L1,CATEGORY_L2,GENDER,STYLE,CREATION_TIMESTAMP,DESCRIPTION\n"
        "i1,9.99,Apparel,Shirts,F,casual|office,1570003267,Linen\n",
        "USER_ID,AGE,MEMBERSHIP,FIRST_NAME,CONTACT,REACH\nu1,34,gold|new,Annika,ann@example.com,+46 70 123 45 67\n",
        "USER_ID,ITEM_ID,TIMESTAMP,EVENT_TYPE\nu1,i1,1740830400,View\nu1,i1,1740830400,View\n"
        "u1,i1,1740830460,Purchase\nu1,i1,1740830461,Liked\n",
    )
    assert run.cells("articles", "article_id", "price", "category", "audience", "style", "launched") == [
        ("i1", "9.99", "Apparel > Shirts", "women", "casual, office", "2019-10-02")
    ]
    assert run.rows("customers") == [{"customer_id": "u1", "age": "34", "membership": "gold, new"}]
    assert run.cells("events", "type") == ["view", "view", "purchase", "Liked"]
    assert any("[types]" in note and "Liked" in note for note in report.notes)
    assert read_shop(run.shop).sales.height == 3


def test_events_of_no_type_are_not_guessed(run):
    interactions = "USER_ID,ITEM_ID,TIMESTAMP\nu1,i1,1740830400\n"
    with pytest.raises(OutfitterError, match="--event-type"):
        run(interactions)
    assert not run.shop.exists()
    run(interactions, event_type="purchase")
    assert run.cells("events", "type", "article_id") == [("purchase", "i1")]


def test_logs_with_the_usual_headers(run):
    run(
        "timestamp,visitorid,event,itemid\n1441317687081,15,addtocart,30\n",
        "order_id,product_id,created_at,item_status,user_id,street\n1,30,2023-01-01 06:18:03+00:00,Returned,7,X\n",
    )
    assert run.cells("events", "timestamp", "type", "visitor_id") == [("2015-09-03T22:01:27.081Z", "add-to-cart", "15")]
    assert run.cells("transactions", "t_dat", "status", "street") == [("2023-01-01T06:18:03Z", "returned", "")]
