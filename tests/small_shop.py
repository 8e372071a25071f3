"""A shop that builds without Ray or an encoder."""

import shutil

from outfitter.home import Home
from outfitter.lifecycle.build import build
from support import write_shop

ARTICLES = "article_id,price,available,colour\na,1,true,red\nb,2,true,red\nc,3,true,blue\nd,4,true,blue\n"
SALES = "t_dat,customer_id,article_id\n2026-03-01,ann,a\n2026-03-02,bob,b\n2026-03-02,cy,c\n"


def rebuild(home, articles=ARTICLES, transactions=SALES, customers=None, variants=None, **options):
    shutil.rmtree(folder := home.root.with_name("shop"), ignore_errors=True)
    tables = {"articles": articles, "transactions": transactions, "customers": customers, "variants": variants}
    return build(write_shop(folder, **{name: text for name, text in tables.items() if text}), home, **options)


def copy_of(home, folder):
    return Home(shutil.copytree(home.root, folder / "home", symlinks=True))


def offered(recommender, customer="stranger", **options):
    """Each article's price."""
    items = recommender.recommendations(customer, k=500, details=True, **options).items
    return {item.article_id: item.attributes.get("price") for item in items}


def history(recommender, customer):
    return sorted((item.article_id, item.score, item.reason) for item in recommender.history(customer).items)


def event(customer, article, number=0, **fields):
    return {"event_id": f"{customer}-{article}-{number}", "customer_id": customer, "article_id": article} | fields


def files_holding(folder, text):
    return [path.name for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]
