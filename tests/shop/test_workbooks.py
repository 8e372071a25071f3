from datetime import date, datetime

import pytest
import xlsxwriter

from outfitter.errors import OutfitterError
from outfitter.shop import day_of, read_shop
from support import write_shop

HEADER = ["t_dat", "Customer ID", "article_id", "price"]
SALES = [HEADER, [date(2020, 9, 2), 7, "0108775015", 1.125], [datetime(2020, 9, 3, 23, 59), 12, 108775044, 3]]


def write_workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy"}) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)


@pytest.mark.parametrize("toml", ["", 'date_format = "%m/%d/%Y"\ndecimal_mark = ","'])
def test_a_workbook_reads_as_the_csv_file_would(tmp_path, toml):
    write_shop(tmp_path, toml=toml)
    write_workbook(tmp_path / "articles.xlsx", a=[["article_id", "available"], ["0108775015", False], ["0108775044"]])
    write_workbook(tmp_path / "transactions.xlsx", notes=[["About"]], empty=[], sales=[[], ["Sales"], *SALES])
    shop = read_shop(tmp_path)
    assert shop.articles["available"].to_list() == [False, True]
    assert shop.customers["customer_id"].to_list() == ["12", "7"]
    assert [(day_of(day), *rest) for day, *rest in shop.sales.select("day", "article", "price").rows()] == [
        (date(2020, 9, 3), 1, 3),
        (date(2020, 9, 2), 0, 1.125),
    ]


REFUSED = {
    "row 5: price 'x' is not a number": {"a": [[], *SALES, ["2020-09-04", 1, 1, "x"]]},
    "row 2: article_id '1.23456789012346e+17' was rounded": {"a": [HEADER, ["2020-09-04", 1, 123456789012345678]]},
    "on the sheets May and June": {"May": SALES, "June": SALES},
    "has no t_dat column; it has day": {"a": [[], ["day"]]},
    "is empty": {"a": []},
    "reaches XFD5004": {"a": [*SALES, *[[]] * 5000, [*[None] * 16383, "stray"]]},
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_doubtful_workbook_is_refused_with_its_cause(tmp_path, message):
    write_workbook(tmp_path / "transactions.xlsx", **REFUSED[message])
    with pytest.raises(OutfitterError) as refusal:
        read_shop(tmp_path)
    assert message in str(refusal.value)


def test_a_file_that_only_has_the_name_of_a_workbook_is_refused(tmp_path):
    (tmp_path / "articles.xlsx").write_text("article_id\na\n")
    with pytest.raises(OutfitterError, match="cannot be read as an Excel workbook"):
        read_shop(tmp_path)
