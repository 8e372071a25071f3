import gzip
import hashlib
import hmac
import io

import pytest
import xlsxwriter

from exports import JEANS, SHIRT, line, variant
from outfitter.errors import OutfitterError
from outfitter.shop import read_shop


def test_colours_become_articles_and_sizes_variants(run):
    first = SHIRT[0] | {"Body (HTML)": "<style>p {}</style><p>Soft &amp; <b>li</b>ght.</p>\n<p>Linen</p>"}
    first |= {"Tags": "new,office , new", "Image Src": "https://x.example/1.jpg", "Google Shopping / Gender": "female"}
    white = SHIRT[2] | {"Variant Image": "https://x.example/w.jpg", "Variant Compare At Price": "30.00"}
    run([first, SHIRT[1], white, {"Handle": "shirt", "Image Src": "https://x.example/2.jpg"}])
    assert run.cells("variants", "variant_id", "article_id", "size") == [
        ("001", "shirt-navy", "S"),
        ("002", "shirt-navy", "M"),
        ("003", "shirt-white", "S"),
    ]
    assert run.cells("articles", "colour", "image_url", "on_sale", "price") == [
        ("Navy", "https://x.example/1.jpg", "false", "20"),
        ("White", "https://x.example/w.jpg", "true", "20"),
    ]
    assert set(run.cells("articles", "product_code", "prod_name", "detail_desc", "tags", "audience")) == {
        ("shirt", "Shirt", "Soft & light. Linen", "new, office", "women")
    }
    assert read_shop(run.shop).variants.height == 3


def test_new_headers_and_metafields(run):
    run(
        "Title,URL handle,Description,Status,SKU,Option1 name,Option1 value,Price,Price / France,Inventory tracker,"
        "Inventory quantity,Continue selling when out of stock,Color (product.metafields.shopify.color-pattern),"
        "Age group (product.metafields.shopify.age-group),Supplier (product.metafields.custom.supplier)\n"
        "Tee,tee,Cotton,Active,T1,Size,2Y,9.50,11,shopify,0,CONTINUE,green; gray,toddlers,Acme\n"
        ",tee,,,T2,,4Y,9.50,11,shopify,0,DENY,,,\n"
    )
    assert run.cells("variants", "variant_id", "size", "price", "available") == [
        ("T1", "2Y", "9.5", "true"),
        ("T2", "4Y", "9.5", "false"),
    ]
    assert run.cells("articles", "article_id", "colour", "audience", "supplier") == [
        ("tee", "green, gray", "children", "")
    ]


@pytest.mark.parametrize(
    ("cells", "available", "stock"),
    [
        ({"stock": "0"}, "false", "0"),
        ({"stock": "-2"}, "false", "-2"),
        ({"stock": "'-2", "Variant_Inventory_Policy": "continue"}, "true", "-2"),
        ({"stock": "0", "Variant_Inventory_Tracker": ""}, "true", ""),
        ({"stock": ""}, "true", ""),
        ({"Published": "FALSE"}, "false", "3"),
        ({"Status": "draft"}, "false", "3"),
        ({"Status": "archived"}, "false", "3"),
    ],
)
def test_availability(run, cells, available, stock):
    run([variant("cap", "Red", "S", "C", title="Cap", **cells)])
    assert run.cells("variants", "available", "stock") == [(available, stock)]
    assert read_shop(run.shop).articles["available"].to_list() == [available == "true"]


@pytest.mark.parametrize(
    ("options", "article", "size"),
    [
        ({"Größe": "M", "Farbe": "Grün"}, "p-grün", "M"),
        ({"Waist": "32", "Length": "34"}, "p", "32 / 34"),
        ({"Title": "Default Title"}, "p", ""),
        ({"Title": "One Size"}, "p", "One Size"),
        ({"Méret": "XL"}, "p", "XL"),
        ({"Material": "Wool", "Colour": "01"}, "p-01-wool", ""),
    ],
)
def test_which_options_are_sizes(run, options, article, size):
    row = {"Handle": "p", "Title": "P", "Variant Price": "1"}
    for number, (name, value) in enumerate(options.items(), 1):
        row |= {f"Option{number} Name": name, f"Option{number} Value": value}
    run([row])
    assert run.cells("variants", "article_id", "size") == [(article, size)]


def test_blank_repeated_and_clashing_ids_are_distinct_in_any_order(run, tmp_path):
    products = [
        JEANS,
        [variant("a", "Red", "S", "SAME", title="A")],
        [variant("b", "Red", "S", "SAME", title="B")],
        [variant("a-red", "Red", "S", "jeans-blue", title="C")],
    ]
    run([row for product in products for row in product])
    forwards = sorted(run.cells("variants", "sku", "size", "variant_id", "article_id"))
    assert len({row[2] for row in forwards}) == 5
    assert read_shop(run.shop).articles.height == 4
    run.shop = tmp_path / "other"
    run([row for product in products[::-1] for row in product])
    assert sorted(run.cells("variants", "sku", "size", "variant_id", "article_id")) == forwards


def test_gift_cards_are_left_out(run):
    card = [variant("card", "$10", "", title="Gift Card", Gift_Card="true"), variant("card", "$25", "")]
    report = run(SHIRT + card, [line("#1", "Gift Card - $10"), line("#1", "Shirt - Navy / S")])
    assert report.left_out == {"gift cards": 2, "order lines for gift cards and tips": 1}
    assert run.cells("transactions", "article_id") == ["001"]


def test_no_cell_is_a_formula(run):
    for _ in range(2):
        report = run([variant("p", "Red", "S", title="=1+1", Vendor="@home")])
        assert run.cells("articles", "prod_name", "brand") == [("'=1+1", "'@home")]
        assert not any("you changed" in note for note in report.notes)


def test_workbooks_and_packed_files_are_told_by_their_contents(run):
    run(SHIRT)
    expected = run.rows("variants")
    with xlsxwriter.Workbook(saved := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["Products"], list(SHIRT[0]), *([r.get(h) for h in SHIRT[0]] for r in SHIRT)]):
            sheet.write_row(number, 0, row)
    for name, content in {"book": saved.getvalue(), "packed": gzip.compress(run.file(SHIRT).read_bytes())}.items():
        run.shop = run.folder / name
        run(content)
        assert run.rows("variants") == expected


def test_lines_are_matched_by_sku_or_else_by_name(run):
    shared = [variant("a", "Red", "S", "SAME", title="A"), variant("b", "Red", "S", "SAME", title="B")]
    lines = {
        ("An old name", "002"): "002",
        ("Jeans - Blue / 32", ""): "jeans-blue-32",
        ("Shirt - White / S", "OLD-SKU"): "003",
        ("B - Red / S", "SAME"): "b-red-s",
        ("Jeans - Blue / 40", ""): "jeans-blue",
        ("Shirt", ""): "shirt",
        ("Hat", "H1"): "H1",
    }
    report = run(SHIRT + JEANS + shared, [line("#1", *named) for named in lines])
    assert run.cells("transactions", "article_id") == list(lines.values())
    assert any("match no product, or several: 2." in note for note in report.notes)
    assert read_shop(run.shop).sales.height == 5


@pytest.mark.parametrize(
    ("cells", "shipping", "status"),
    [
        ({"Financial_Status": "pending"}, "pending", "completed"),
        ({"Financial_Status": "partially_refunded"}, "fulfilled", "completed"),
        ({"Financial_Status": "partially_refunded"}, "restocked", "returned"),
        ({"Financial_Status": "refunded"}, "fulfilled", "returned"),
        ({"Financial_Status": "refunded"}, "pending", "cancelled"),
        ({"Financial_Status": "voided"}, "pending", "cancelled"),
        ({"Cancelled_at": "2025-03-02 10:00:00 -0400"}, "pending", "cancelled"),
    ],
)
def test_every_line_takes_its_orders_status(run, cells, shipping, status):
    rest = {"Financial_Status": "", "email": "", "Lineitem_quantity": "2", "Lineitem_discount": "5.00"}
    shipped = {"Lineitem_fulfillment_status": shipping}
    run([line("#1", "A", Currency="EUR", **cells, **shipped), line("#1", "B", **rest, **shipped)])
    assert run.cells("transactions", "t_dat", "status", "currency", "price") == [
        ("2025-03-01T23:30:00-04:00", status, "EUR", price) for price in ("20", "17.5")
    ]
    assert len(set(run.cells("transactions", "customer_id"))) == 1


def test_ambiguous_dates_need_the_option(run):
    orders = run.file([line("#1", "A", Created_at="01/02/2025 9:05")])
    with pytest.raises(OutfitterError, match=r"line 2: .* Give --date-format"):
        run(orders)
    for _ in range(2):
        run(orders, date_format="%d/%m/%Y")
        assert run.cells("transactions", "t_dat") == ["2025-02-01T09:05:00"]


CUSTOMERS = (
    "Customer ID,First Name,Last Name,Email,Accepts Email Marketing,Default Address Address1,"
    "Default Address Country Code,Phone,Note\n"
    "'7001,Annika,Quist,Ann@Example.com,yes,12 Mill Lane,SE,'+46701234567,Knows Bertil\n"
    "'7002,Bertil,Quist,,no,,,,\n"
)


def test_nothing_personal_reaches_the_folder(run):
    run(CUSTOMERS, [line("#1", "A", Billing_Name="Annika Quist", Phone="+46701234567", Notes="12 Mill Lane")])
    stored = b"".join(run.contents().values()).lower()
    assert not [word for word in (b"annika", b"quist", b"example.com", b"mill lane", b"1234567") if word in stored]
    key = run.shop / ".import" / "key"
    assert key.stat().st_mode & 0o077 == 0
    as_documented = hmac.new(key.read_bytes(), b"ann@example.com", hashlib.sha256).hexdigest()[:32]
    assert run.cells("customers", "customer_id", "consent", "country") == [(as_documented, "true", "SE")]
    assert run.cells("transactions", "customer_id") == [as_documented]


def test_a_key_from_the_environment_is_not_stored_and_cannot_change(run, monkeypatch):
    monkeypatch.setenv("OUTFITTER_CUSTOMER_KEY", "a key that is long enough")
    run(CUSTOMERS)
    assert b"long enough" not in b"".join(run.contents().values())
    monkeypatch.delenv("OUTFITTER_CUSTOMER_KEY")
    run(SHIRT)
    with pytest.raises(OutfitterError, match="another key"):
        run([line("#1", "A")])


def test_consent_is_the_customer_exports_or_else_the_latest_orders(run):
    old, new = [line("#1", "A", Accepts_Marketing="yes")], [line("#2", "A", day="2025-04-01", Accepts_Marketing="no")]
    for export, consent in [(new, "false"), (old, "false"), (CUSTOMERS, "true"), (new, "true")]:
        run(export)
        assert run.cells("customers", "consent") == [consent]
