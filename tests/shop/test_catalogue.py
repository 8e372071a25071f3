"""Feeds' values, and the table of variants."""

import pytest

from outfitter.catalogue.filters import Matcher
from outfitter.errors import OutfitterError
from outfitter.shop import Shop, read_shop
from support import write_shop

FEED = (
    "article_id,price,available,tags,detail_desc\n"
    'a1,32.00 EUR,in stock,"office, new",<p>Soft&nbsp;wool</p>\na2,18.50 EUR,out_of_stock,new,Cotton\n'
)
ARTICLES = "article_id,price,available\nbag,50,\nhidden,,no\nshirt,,\nskirt,30,\n"
VARIANTS = (
    "variant_id,article_id,size,price,available,stock\n"
    "007,shirt,M,21,,3\nshirt-l,shirt,L,19,false,5\nskirt-s,skirt,S,,,-1\nhidden-s,hidden,S,,true,0\nx,unlisted,S,,,\n"
)


def test_a_feeds_values_are_read(tmp_path):
    shop = read_shop(write_shop(tmp_path, articles=FEED))
    assert shop.articles.select("price", "available", "detail_desc").rows() == [
        (32, True, "Soft wool"),
        (18.5, False, "Cotton"),
    ]
    assert Matcher(shop.articles).passing(["tags:new"]).all()
    assert not shop.remarks


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("<ul><li>Wool</li><li>Dry<br/>clean</li></ul>", "Wool Dry clean"),
        ("<style>p {}</style><b class='x'>S</b>oft<!-- <p>old --> &amp; warm &lt;3", "Soft & warm <3"),
        ("Fits  <30 cm or >40, cut&notch", "Fits  <30 cm or >40, cut&notch"),
        ("<p></p>", None),
    ],
)
def test_a_description_is_what_a_browser_would_show(tmp_path, written, read):
    shop = read_shop(write_shop(tmp_path, articles=f'article_id,detail_desc\na,"{written}"\n'))
    assert shop.articles["detail_desc"].to_list() == [read]


@pytest.mark.parametrize(("column", "cell"), [("price", "12-Jan"), ("price", "EUR"), ("available", "soon")])
def test_other_words_are_still_refused(tmp_path, column, cell):
    with pytest.raises(OutfitterError, match=f"line 2: {column} '{cell}' is not"):
        read_shop(write_shop(tmp_path, articles=f"article_id,{column}\na,{cell}\n"))


def test_an_article_takes_its_availability_and_price_from_its_variants(tmp_path):
    shop = read_shop(write_shop(tmp_path, articles=ARTICLES, variants=VARIANTS))
    assert shop.articles.select("available", "price").rows() == [(True, 50), (False, None), (True, 19), (False, 30)]
    assert shop.variants.select("variant_id", "article", "size", "stock").rows() == [
        ("hidden-s", 1, "S", 1),
        ("007", 2, "M", 3),
        ("shirt-l", 2, "L", 0),
        ("skirt-s", 3, "S", 0),
    ]
    assert shop.left_out == {"variants that name no article of the catalogue": 1}


@pytest.mark.parametrize("catalogue", [{"articles": ARTICLES}, {}])
def test_a_variants_id_works_in_every_table(tmp_path, catalogue):
    shop = read_shop(
        write_shop(
            tmp_path,
            variants=VARIANTS.replace("x,unlisted,S,,,\n", ""),
            transactions="t_dat,customer_id,article_id\n2025-03-01,c,7\n2025-03-01,c,shirt\n2025-03-02,c,bag\n",
            events="timestamp,type,customer_id,article_id\n2025-03-02,purchase,d,shirt-l\n",
            outfits="outfit_id,article_id\n1,007\n1,shirt-l\n1,skirt-s\n",
            **catalogue,
        )
    )
    assert shop.articles["article_id"].to_list() == ["bag", "hidden", "shirt", "skirt"]
    assert shop.sales.select("article", "variant").rows() == [(2, -1), (2, 1), (0, -1), (2, 2)]
    assert shop.outfits["article"].to_list() == [2, 3]
    shop.save(tmp_path)
    assert Shop.load(tmp_path).variants.equals(shop.variants)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("bag,shirt,S,,,", "variant_id 'bag' is also the id of another article"),
        ("007,shirt,S,21,,3", "variant_id '007' is listed earlier with other values"),
        (",shirt,S,,,", "variant_id is empty"),
        ("y,shirt,S,,,few", "stock 'few' is not a number"),
    ],
)
def test_a_doubtful_variant_is_refused(tmp_path, row, message):
    with pytest.raises(OutfitterError, match=f"variants.csv, line 7: {message}"):
        read_shop(write_shop(tmp_path, articles=ARTICLES, variants=VARIANTS + row))
