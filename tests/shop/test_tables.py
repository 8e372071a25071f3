import gzip
import io
from datetime import date

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outfitter.errors import OutfitterError
from outfitter.releases.vocabulary import Vocabulary
from outfitter.shop import day_of, read_shop
from support import write_shop

ARTICLES = "article_id,slot,price,colour\n0108775015,top,9.5,red\n0108775044,bottom,1200.25,blue\n85123A,,3,red\n"
SALES = (
    "t_dat,customer_id,article_id,price\n"
    "2020-09-02,007,0108775015,9.5\n2020-09-13,007,0108775044,1200.25\n2020-09-14,12,85123A,3\n"
)
EXPECTED = [
    ("007", date(2020, 9, 2), "0108775015", 9.5),
    ("007", date(2020, 9, 13), "0108775044", 1200.25),
    ("12", date(2020, 9, 14), "85123A", 3),
]


def sales_of(folder):
    shop = read_shop(folder)
    return [
        (
            shop.customers["customer_id"][who] if who >= 0 else None,
            day_of(day),
            shop.articles["article_id"][what],
            price,
        )
        for who, day, what, price in shop.sales.select("customer", "day", "article", "price").iter_rows()
    ]


def with_dates(*dates):
    text = SALES
    for old, new in zip(("2020-09-02", "2020-09-13", "2020-09-14"), dates, strict=True):
        text = text.replace(old, new)
    return text


AS_SAVED = {
    "clean": SALES,
    "byte-order mark and CRLF": "\ufeff" + SALES.replace("\n", "\r\n"),
    "CR": SALES.replace("\n", "\r"),
    "tabs": SALES.replace(",", "\t"),
    "semicolons and decimal commas": SALES.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "thousands and currency": SALES.replace("1200.25", '"$1,200.25"'),
    "title and empty rows": 'Sales export, "September"\n\n' + SALES.replace("9.5\n", "9.5\n,,,\n\n"),
    "other header styles": SALES.replace("t_dat,customer_id,article_id,price", "tDat, Customer ID ,articleId,PRICE"),
    "index and extra columns": "".join(
        f'{i - 1 if i else ""},{line},"a\nnote"\n' for i, line in enumerate(SALES.splitlines())
    ),
    "lost zeros": SALES.replace("0108775015", "108775015").replace("0108775044", "108775044.0"),
    "times and zones": with_dates("2020-09-02T23:59:00-05:00", "2020-09-13 00:01", "2020-09-14T10:00:00Z"),
    "day first": with_dates("02/09/2020", "13/09/2020", "14.9.2020"),
    "month first": with_dates("9/2/2020 8:26", "9/13/2020 8:26 PM", "9/14/2020"),
    "month names": with_dates("2 Sep 2020", '"September 13, 2020"', "20200914"),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_file_as_really_saved_reads_as_the_clean_one(tmp_path, form):
    assert sales_of(write_shop(tmp_path, articles=ARTICLES, transactions=AS_SAVED[form])) == EXPECTED


def test_transactions_may_be_split_over_formats(tmp_path):
    header, *rows = SALES.splitlines(keepends=True)
    write_shop(tmp_path, articles=ARTICLES, transactions_1=header + rows[0], transactions_empty=header)
    (tmp_path / "transactions_2.csv.gz").write_bytes(gzip.compress((header + rows[2]).encode()))
    typed = pl.read_csv(io.StringIO(header + rows[1]), try_parse_dates=True)
    typed.write_parquet(tmp_path / "transactions_3.parquet")
    assert sales_of(tmp_path) == EXPECTED


REFUSED = {
    "is empty. It needs": "\n",
    "has no customer_id column": SALES.replace("customer_id", "buyer"),
    "line 3: article_id '1.09E+08' was rounded": SALES.replace("0108775044", "1.09E+08"),
    "line 2: t_dat '02/09/2020' could be day first": with_dates("02/09/2020", "03/09/2020", "04/09/2020"),
    "line 4: t_dat 'soon' is not a date": SALES.replace("2020-09-14", "soon"),
    "line 3: t_dat is empty": SALES.replace("2020-09-13", ""),
    "line 4: price 'three' is not a number": SALES.replace(",3\n", ",three\n"),
    "line 3: price '1,200' could be a decimal or thousands": SALES.replace("9.5", "9").replace("1200.25", '"1,200"'),
    "line 6: price 'x'": AS_SAVED["index and extra columns"]
    .replace("1200.25", "1")
    .replace('"a\nnote"', "n", 1)
    .replace(",3,", ",x,"),
    "two columns that both mean price": SALES.replace("price\n", "price,Price\n"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_doubtful_file_is_refused_with_its_line_and_cause(tmp_path, message):
    with pytest.raises(OutfitterError) as refusal:
        read_shop(write_shop(tmp_path, articles=ARTICLES, transactions=REFUSED[message]))
    assert message in str(refusal.value)
    assert "transactions.csv" in str(refusal.value)


def test_settings_name_columns_dates_and_categories(tmp_path):
    toml = """
        date_format = "%d/%m/%Y"
        [columns.transactions]
        t_dat = "InvoiceDate"
        [slots.Colour]
        bag = ["RED"]
    """
    sales = with_dates("02/09/2020 10:00", "03/09/2020", "04/09/2020").replace("t_dat", "InvoiceDate")
    write_shop(tmp_path, articles=ARTICLES, transactions=sales, toml=toml)
    assert [day for _, day, *_ in sales_of(tmp_path)] == [date(2020, 9, day) for day in (2, 3, 4)]
    assert read_shop(tmp_path).articles["slot"].to_list() == ["top", "bottom", "bag"]


def test_an_unknown_setting_is_named(tmp_path):
    with pytest.raises(OutfitterError, match=r"encoders\.pictur"):
        read_shop(write_shop(tmp_path, articles=ARTICLES, toml="[encoders]\npictur = 'x'"))


def test_what_is_left_out_is_counted(tmp_path):
    sales = (
        "t_dat,customer_id,article_id,quantity\n2020-09-01,,85123A,2\n2020-09-01,a,unlisted,1\n"
        "2020-09-02,a,85123A,-1\n2020-09-02,a,85123A,0\n"
    )
    shop = read_shop(write_shop(tmp_path, articles=ARTICLES + "85123A,,3,red\n", transactions=sales))
    assert shop.left_out == {
        "repeated rows in articles.csv": 1,
        "transactions that name no article of the catalogue": 1,
        "transactions with a quantity of zero": 1,
    }
    assert shop.sales.select("customer", "kind", "quantity").rows() == [(-1, 0, 2), (0, 1, 1)]


def test_contradicting_article_rows_are_refused(tmp_path):
    with pytest.raises(OutfitterError, match="line 5: article_id '85123A' is listed earlier"):
        read_shop(write_shop(tmp_path, articles=ARTICLES + "85123A,,4,red\n"))


@pytest.mark.parametrize("footer", ["Total,,1212.75,", "```", "(3 rows)"])
def test_a_footer_is_not_taken_for_an_article(tmp_path, footer):
    with pytest.raises(OutfitterError, match=r"articles.csv, line 5: .* looks like a footer"):
        read_shop(write_shop(tmp_path, articles=ARTICLES + footer))


def test_ids_that_differ_only_by_zeros_in_one_file_stay_apart(tmp_path):
    sales = "t_dat,customer_id,article_id\n2020-09-01,1,01\n2020-09-01,01,1\n"
    assert [(who, what) for who, _, what, _ in sales_of(write_shop(tmp_path, transactions=sales))] == [
        ("01", "1"),
        ("1", "01"),
    ]


def test_hm_categories_are_built_in(tmp_path):
    articles = (
        "article_id,product_type_name,product_group_name,index_group_name,section_name\n"
        "1,Skirt,Garment Lower body,Divided,Divided Basics\n2,T-shirt,Garment Upper body,Sport,Kids Sports\n"
        "3,Boots,Shoes,Menswear,Men Shoes\n4,Bra,Underwear,Ladieswear,Womens Lingerie\n"
    )
    assert read_shop(write_shop(tmp_path, articles=articles)).articles.select("slot", "audience").rows() == [
        ("bottom", "women"),
        ("top", "children"),
        ("shoes", "men"),
        ("underwear", "women"),
    ]


def test_a_numeric_attribute_may_have_decimal_commas_and_gaps(tmp_path):
    def traits(customers):
        shop = read_shop(write_shop(tmp_path, transactions=SALES, customers=customers))
        vocabulary = Vocabulary.of(shop)
        return vocabulary, vocabulary.all_traits(shop.customers)[0].ravel().tolist()

    as_saved = traits("customer_id;size\n007;38,5\n12;N/A\na;40\nb;41,25\n")
    assert as_saved == traits("customer_id,size\n007,38.5\n12,\na,40\nb,41.25\n")
    assert as_saved[1] == [38.5, 0, 40, 41.25]


def test_a_no_break_space_in_an_attribute_is_a_space(tmp_path):
    shop = read_shop(write_shop(tmp_path, articles="article_id,colour\na\xa01,light\xa0blue\n"))
    assert shop.articles.select("article_id", "colour").rows() == [("a\xa01", "light blue")]


def test_consent_is_assumed_only_where_the_shop_records_none(tmp_path):
    write_shop(tmp_path, transactions=SALES, customers="customer_id,age\n7,30\n")
    assert read_shop(tmp_path).customers.select("customer_id", "consent").rows() == [("12", True), ("7", True)]
    write_shop(tmp_path, customers="customer_id,consent\n7,yes\n8,\n")
    assert read_shop(tmp_path).customers["consent"].to_list() == [False, True, False]


@pytest.mark.parametrize("path", ["../outside.jpg", "/etc/hostname", "link.jpg"])
def test_a_picture_path_may_not_leave_the_shop(tmp_path, path):
    shop = write_shop(tmp_path / "shop", articles=f"article_id,image\n1,{path}\n")
    (shop / "link.jpg").symlink_to(tmp_path / "outside.jpg")
    with pytest.raises(OutfitterError, match=r"line 2: image .* is not a path inside the shop"):
        read_shop(shop)


def test_pictures_are_found_by_id_whatever_the_zeros_or_case(tmp_path):
    folder = write_shop(tmp_path, articles=ARTICLES) / "images" / "010"
    folder.mkdir(parents=True)
    for name in ("108775015.JPG", "85123A.webp", "0108775044.txt"):
        (folder / name).touch()
    assert read_shop(tmp_path).articles["image"].to_list() == [
        str(folder / "108775015.JPG"),
        None,
        str(folder / "85123A.webp"),
    ]


NAMES = st.text(st.sampled_from('ab ,;"\n\tü=<'), max_size=6).map(lambda text: f"x{text}y")


@given(
    rows=st.lists(st.tuples(st.dates(date(2000, 1, 1), date(2025, 1, 1)), NAMES, NAMES), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t"),
)
def test_any_ids_survive_any_separator(tmp_path_factory, rows, separator):
    folder = tmp_path_factory.mktemp("shop")
    pl.DataFrame(rows, ["t_dat", "customer_id", "article_id"], orient="row").write_csv(
        folder / "transactions.csv", separator=separator
    )
    assert sorted((day, who, what) for who, day, what, _ in sales_of(folder)) == sorted(rows)
