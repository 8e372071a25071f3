"""WooCommerce, Magento and Merchant Center."""

import pytest

from exports import SHIRT
from outfitter.errors import OutfitterError
from outfitter.shop import read_shop

WOO_HEADERS = {
    "en": "ID,Type,SKU,Name,Published,Is featured?,Visibility in catalog,Short description,Description,"
    "Date sale price starts,Date sale price ends,Tax status,Tax class,In stock?,Stock,Low stock amount,"
    "Backorders allowed?,Sold individually?,Weight (kg),Length (cm),Width (cm),Height (cm),Allow customer reviews?,"
    "Purchase note,Sale price,Regular price,Categories,Tags,Shipping class,Images,Download limit,Download expiry days,"
    "Parent,Download 1 ID,Download 1 name,Download 1 URL,Attribute 1 name,Attribute 1 value(s),Attribute 1 visible,"
    "Attribute 1 global,Meta: _note1,Attribute 2 name,Attribute 2 value(s),Attribute 2 visible,Attribute 2 global",
    "sv": "ID,Typ,Artikelnr,Namn,Publicerad,Utvald?,Synlighet,Kort beskrivning,Beskrivning,Rea börjar,Rea slutar,"
    "Momsstatus,Momsklass,I lager?,Lagersaldo,Lågt lager,Restnoteringar?,Säljs styckvis?,Vikt (kg),Längd (cm),"
    "Bredd (cm),Höjd (cm),Recensioner?,Köpnotis,Reapris,Ordinarie pris,Kategorier,Etiketter,Fraktklass,Bilder,Gräns,"
    "Dagar,Överordnad,Nedladdning 1 ID,Nedladdning 1 namn,Nedladdning 1 URL,Attribut 1 namn,Attribut 1 värde(n),"
    "Attribut 1 synligt,Attribut 1 globalt,Meta: _note1,Attribut 2 namn,Attribut 2 värde(n),Attribut 2 synligt,"
    "Attribut 2 globalt",
}


def woo(id_, kind, sku, name="", colour="", size="", **cells):
    row = {"ID": id_, "Type": kind, "SKU": sku, "Name": name, "Published": "1", "In stock?": "1"}
    row |= {"Attribute 1 name": "Färg", "Attribute 1 value(s)": colour}
    return row | {"Attribute 2 name": "Storlek", "Attribute 2 value(s)": size} | cells


@pytest.mark.parametrize("language", WOO_HEADERS)
def test_woocommerce_in_any_language(run, language):
    sale = {"Regular price": "29,90", "Sale price": "19,90"}
    described = {"Description": r"<p>Soft</p>\n[gallery ids=1]", "Categories": r"Sale, Men > Tops\, tees"}
    rows = [
        woo(11, "variation", "T-S", "Tee - Red, S", "Red", "S", Parent="id:10", Stock="parent", **sale),
        woo(10, "variable", "", "Tee", "Red, Blue", "S, M", Images="https://x.example/a.jpg, b.jpg", **described),
        woo(12, "variation", "", "", "Red", "M", Parent="id:10", Stock="0", **sale, **{"In stock?": "backorder"}),
        woo(13, "variation", "T-B", "", "Blue", "", Parent="id:10", **sale, **{"In stock?": "0"}),
        woo(20, "simple, virtual", "C", "Cap", "Red", "M", **sale, **{"Date sale price ends": "2020-01-31 23:59:59"}),
        woo(21, "simple", "D", "Draft", Published="'-1", **sale),
        woo(22, "grouped", "G", "Set"),
        woo(23, "variation", "O", Parent="missing"),
    ]
    headers = dict(zip(*(WOO_HEADERS[name].split(",") for name in ("en", language)), strict=True))
    report = run([{header: row.get(english, "") for english, header in headers.items()} for row in rows])
    assert run.cells("variants", "variant_id", "article_id", "size", "price", "available") == [
        ("T-B", "10-blue", "", "19.9", "false"),
        ("T-S", "10-red", "S", "19.9", "true"),
        ("10-red-m", "10-red", "M", "19.9", "true"),
        ("C", "C", "M", "29.9", "true"),
        ("D", "D", "", "19.9", "false"),
    ]
    assert run.cells("articles", "prod_name", "colour", "detail_desc", "category", "product_type_name", "image_url")[
        1
    ] == (*("Tee", "Red", "Soft", "Sale, Men > Tops tees", "Tops tees", "https://x.example/a.jpg"),)
    assert report.left_out == {"groups of other products": 1, "variations whose parent is not in the file": 1}
    run("event_timestamp,event_name,user_pseudo_id,item_id\n1700000000000000,add_to_cart,1.2,12\n")
    assert run.cells("events", "article_id") == ["10-red-m"]


def magento(sku, kind="simple", **cells):
    row = {"sku": sku, "store_view_code": "", "product_type": kind, "name": sku, "product_online": "1", "price": "52"}
    return row | {"qty": "5", "is_in_stock": "1", "use_config_manage_stock": "1", "manage_stock": "0"} | cells


def test_magento(run):
    children = (
        "sku=H-S,size=S,color=Black|sku=H-M,size=M,color=Black|sku=H-L,size=L,color=Black|sku=H-G,size=S,color=Gray"
    )
    described = {
        "categories": r"Default Category/Men/Tops/Tees\/Polos,Default Category/Sale,Default Category",
        "additional_attributes": 'has_options=1,care=Wash, then dry,climate="Cool"|"Windy",gender=Men|Women,cost=9',
    }
    report = run(
        [
            magento("H-S", special_price="40", base_image="/h/black.jpg", visibility="Not Visible Individually"),
            magento("H-M", qty="0"),
            magento("H-L", qty="0", allow_backorders="2"),
            magento("H-G", product_online="2"),
            {"sku": "H", "store_view_code": "de", "product_type": "configurable", "name": "Kapuze"},
            magento("H", "configurable", name="Hoodie", qty="0", configurable_variations=children, **described),
            magento("BAG", additional_attributes="color=Tan,size=One Size", qty="0", use_config_manage_stock="0"),
            magento("CARD", "giftcard"),
        ]
    )
    assert run.cells("variants", "variant_id", "article_id", "size", "price", "available") == [
        ("BAG", "BAG-tan", "One Size", "52", "true"),
        ("H-S", "H-black", "S", "40", "true"),
        ("H-M", "H-black", "M", "52", "false"),
        ("H-L", "H-black", "L", "52", "true"),
        ("H-G", "H-gray", "S", "52", "false"),
    ]
    assert run.cells("articles", "prod_name", "category", "care", "climate", "audience", "image_url", "cost")[1] == (
        *("Hoodie", "Men > Tops > Tees/Polos, Sale", "Wash, then dry", "Cool, Windy", "unisex", "/h/black.jpg", ""),
    )
    assert report.left_out == {"rows that repeat a product for a store view": 1, "gift cards": 1}


ITEMS = [
    {"id": "T1", "item_group_id": "T", "title": "Tee - Red / S", "color": "Red", "size": "S", "gender": "male"},
    {"id": "T2", "item_group_id": "T", "title": "Tee - Red / M", "color": "Red", "size": "M", "sale_price": "9.00 EUR"},
    {"id": "K1", "title": "Romper (Size 68)", "size": "68", "age_group": "infant", "availability": "out of stock"},
    {"id": "K2", "title": "Romper (Size 74)", "size": "74", "sale_price": "1.00 EUR", "availability": "preorder"},
]
ITEMS[3]["sale_price_effective_date"] = "2020-02-24T13:00-0800/2020-02-29T15:30-0800"
ITEMS = [{"description": "Soft", "price": "12.00 EUR", "availability": "in_stock"} | item for item in ITEMS]


def xml(outer, element, own):
    def tagged(item):
        tags = (f"<{own.get(name, f'g:{name}')}>{text}</{own.get(name, f'g:{name}')}>" for name, text in item.items())
        return f"<{element}><id>tag:1</id><g:shipping><g:price>4 EUR</g:price></g:shipping>{''.join(tags)}</{element}>"

    return '<?xml version="1.0"?>\n' + outer.format(
        'xmlns:g="http://base.google.com/ns/1.0"', "".join(map(tagged, ITEMS))
    )


def tsv():
    headers = list({name: None for item in ITEMS for name in item})
    rows = [[name.replace("_", " ") for name in headers], *([item.get(name, "") for name in headers] for item in ITEMS)]
    return "\n".join(map("\t".join, rows))


FEEDS = {
    "rss": xml("<rss {}><channel><title>Shop</title>{}</channel></rss>", "item", {"title": "title"}),
    "atom": xml('<feed xmlns="http://www.w3.org/2005/Atom" {}>{}</feed>', "entry", {"description": "summary"}),
    "tsv": tsv(),
}


@pytest.mark.parametrize("form", FEEDS)
def test_merchant_feeds(run, form):
    run(FEEDS[form])
    assert run.cells("variants", "variant_id", "article_id", "size", "price", "available") == [
        ("T1", "T-red", "S", "12", "true"),
        ("T2", "T-red", "M", "9", "true"),
        ("K1", "romper", "68", "12", "false"),
        ("K2", "romper", "74", "12", "true"),
    ]
    assert run.cells("articles", "prod_name", "detail_desc", "audience") == [
        ("Tee - Red", "Soft", "men"),
        ("Romper", "Soft", "children"),
    ]
    assert read_shop(run.shop).articles.height == 2


def test_a_feed_in_two_currencies_is_refused(run):
    with pytest.raises(OutfitterError, match=r"line 3: price '12.00 EUR' is not in USD"):
        run(tsv().replace("EUR", "USD", 1))


def test_a_feed_cannot_read_local_files(run):
    secret = run.file("a secret")
    entity = f'<!DOCTYPE rss [<!ENTITY x SYSTEM "file://{secret}">]><rss'
    with pytest.raises(OutfitterError, match="cannot be read"):
        run(FEEDS["rss"].replace("<rss", entity).replace("Soft", "&x;"))


def test_a_feed_does_not_repeat_the_product_export(run):
    run(SHIRT)
    run(tsv().replace("\tT1", "\t001").replace("\tT2", "\t002"))
    assert run.cells("articles", "article_id") == ["romper", "shirt-navy", "shirt-white"]


def test_woocommerce_with_its_columns_moved_and_its_ids_taken_for_numbers(run):
    row = woo("1,234", "simple", "", "Cap", "Red", "M", **{"Regular price": "9", "Download 1 name": "Guide"})
    run([dict(reversed(row.items()))])
    assert run.cells("articles", "article_id", "colour") == [("1234", "Red")]
