"""`outfitter check`: what a shop holds and what is wrong with it, without building."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from outfitter.labelling.catalogue import label_by_words
from outfitter.lifecycle import notes
from outfitter.shop import day_of, read_shop
from outfitter_models.vision.pictures import PictureError, open_picture


def check_shop(folder: Path) -> dict[str, Any]:
    shop = label_by_words(read_shop(folder))
    with ThreadPoolExecutor() as pool:
        problems = list(pool.map(_problem, [*shop.articles["image"].drop_nulls(), *shop.photos]))

    def tally(column: str) -> dict[str, int]:
        return dict(sorted(shop.articles[column].drop_nulls().value_counts().iter_rows()))

    return {
        "counts": notes.counts(shop),
        "sales": {"from": str(day_of(shop.days[0])), "to": str(day_of(shop.days[-1]))} if shop.days else {},
        "slots": tally("slot"),
        "audiences": tally("audience"),
        "notes": notes.about_shop(shop),
        "unreadable pictures": [problem for problem in problems if problem],
    }


def _problem(path: str) -> str | None:
    try:
        open_picture(Path(path), at_least=32)
    except PictureError as error:
        return f"{path}: {error}"
    return None
