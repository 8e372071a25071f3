import polars as pl

from outfitter.labelling.themes import themes_of
from outfitter.shop import read_shop
from outfitter_models.data.themes import THEMES
from support import write_shop


def test_what_is_only_filed_with_lingerie_is_not_for_indoors(tmp_path):
    rows = [
        "lounge,top,Lingerie",
        "kaftan,top,Lingerie > Beachwear",
        "coat,outerwear,Lingerie",
        "scarf,accessory,Lingerie",
    ]
    articles = read_shop(write_shop(tmp_path, articles="\n".join(["article_id,slot,department", *rows]))).articles
    indoor = themes_of(articles).levels[:, THEMES.index("indoor")]
    assert articles.filter(pl.Series(indoor > 0))["article_id"].to_list() == ["lounge"]
