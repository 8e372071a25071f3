"""Whatever the shop's folder or settings point at is found, or else reported."""

import pytest

from outfitter.errors import OutfitterError
from outfitter.lifecycle import notes
from outfitter.shop import read_shop
from support import write_shop

ARTICLES = "article_id\na1\n"


def test_one_column_may_serve_as_two(tmp_path):
    toml = '[columns.transactions]\nt_dat = "day"\narticle_id = "item"\ncustomer_id = "basket"\norder_id = "basket"'
    sales = "day,basket,item\n2025-03-01,b1,a1\n2025-03-01,b1,a2\n"
    shop = read_shop(write_shop(tmp_path, transactions=sales, toml=toml))
    assert shop.sales.select("customer", "order", "article").rows() == [(0, 0, 0), (0, 0, 1)]


def test_a_column_mapping_that_does_nothing_is_reported(tmp_path):
    with pytest.raises(OutfitterError, match=r"names prize under \[columns.articles\], where the columns are"):
        read_shop(write_shop(tmp_path, articles="article_id,cost\na1,3\n", toml='[columns.articles]\nprize = "cost"'))
    shop = read_shop(write_shop(tmp_path, toml='[columns.outfits]\noutfit_id = "look"'))
    assert "[columns.outfits] in outfitter.toml is not used" in notes.about_shop(shop)[0]


@pytest.mark.parametrize("name", ["outfits.json", "transactions.xls", "articles (1).csv", "Orders.CSV.gz", "ratings"])
def test_a_table_that_is_not_read_is_named(tmp_path, name):
    for file in (name, "README.md", ".articles.csv", "~$articles.xlsx"):
        (tmp_path / file).touch()
    with pytest.raises(OutfitterError, match=r"has no articles.*Not read"):
        read_shop(tmp_path)
    assert notes.about_shop(read_shop(write_shop(tmp_path, articles=ARTICLES)))[0].startswith(f"Not read: {name}. ")


@pytest.mark.parametrize(
    ("cell", "audience"),
    [
        ("Shop/Women/Tops,Shop/Sale", "women"),
        ("Sale | shop > women", "women"),
        ("Shop/Women/Girls/Tops", "children"),
        ("Shop/Women/Tops;Shop/Men/Tops", "unisex"),
        ("Boys, 2-8", "children"),
        ("Shop/Womenswear", None),
        ("Shop", None),
    ],
)
def test_a_category_matches_in_a_list_or_a_path(tmp_path, cell, audience):
    toml = """
        [audiences.categories]
        women = ["Shop/Women"]
        men = ["Shop/Men"]
        children = ["Shop/Women/Girls", "Boys, 2-8"]
    """
    shop = read_shop(write_shop(tmp_path, articles=f'article_id,categories\na1,"{cell}"\n', toml=toml))
    assert shop.articles["audience"].to_list() == [audience]


def test_a_category_that_matches_nothing_is_reported(tmp_path):
    toml = '[slots.type]\ntop = ["Shirts", "Shrits"]\nbag = ["Bags"]'
    shop = read_shop(write_shop(tmp_path, articles="article_id,type\na1,Shirts\n", toml=toml))
    assert notes.about_shop(shop)[0].startswith("No article matches 'Shrits', 'Bags' under [slots.type]")


def test_a_category_with_two_labels_is_refused(tmp_path):
    toml = '[slots.type]\ntop = ["Knits"]\nouterwear = ["knits"]'
    with pytest.raises(OutfitterError, match="both top and outerwear"):
        read_shop(write_shop(tmp_path, articles="article_id,type\na1,Knits\n", toml=toml))


@pytest.fixture
def pictured(tmp_path):
    for name in ("dresses/17.png", "dresses/front.png", "skirts/front.png", "back.png", "skirts/back.png"):
        (tmp_path / "images" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "images" / name).touch()
    return tmp_path


@pytest.mark.parametrize(
    ("written", "found"),
    [
        ("17.png", "images/dresses/17.png"),
        ("17.PNG", "images/dresses/17.png"),
        ("skirts\\front.png", "images/skirts/front.png"),
        ("back.png", "images/back.png"),
        ("missing.png", "missing.png"),
    ],
)
def test_a_picture_is_found_by_the_end_of_its_path(pictured, written, found):
    shop = read_shop(write_shop(pictured, articles=f"article_id,image\na1,{written}\n"))
    assert shop.articles["image"].to_list() == [str(pictured / found)]


def test_a_name_that_two_pictures_have_is_refused(pictured):
    with pytest.raises(OutfitterError, match=r"line 2: image 'front.png' could be images/dresses/front.png or"):
        read_shop(write_shop(pictured, articles="article_id,image\na1,front.png\n"))


ORDER_LINES = (
    "order_id,order_item_id,product_id,item_created_at,item_status,sale_price,order_status,user_id\n"
    "1,28112,6983,2023-01-01 06:18:03+00:00,Returned,29.5,Shipped,15644\n"
)
CLICKS = "timestamp,visitorid,event,itemid,transactionid\n1672552683000,1532,transaction,6983,4\n"


def test_the_proposed_settings_read_tables_that_were_unknown(tmp_path):
    write_shop(tmp_path, articles="Product ID,Title\n6983,Shorts\n", transactions=ORDER_LINES, events=CLICKS)
    with pytest.raises(OutfitterError, match=r"transactions\.csv has no t_dat column") as refusal:
        read_shop(tmp_path)
    shop = read_shop(write_shop(tmp_path, toml=str(refusal.value).partition("outfitter.toml:")[2]))
    assert shop.articles["prod_name"].to_list() == ["Shorts"]
    assert shop.customers["customer_id"].to_list() == ["15644"]
    assert shop.sales.select("customer", "kind", "price").rows() == [(-1, 0, 0), (0, 0, 29.5), (0, 1, 29.5)]


@pytest.mark.parametrize(("text", "table"), [(ORDER_LINES, "transactions"), (CLICKS, "events")])
def test_a_file_of_another_name_is_recognised(tmp_path, text, table):
    remark = read_shop(write_shop(tmp_path, articles=ARTICLES, export=text)).remarks[1]
    assert remark.startswith(f"export.csv looks like {table}. If so, name it {table}.csv")
    assert f"[columns.{table}]" in remark
