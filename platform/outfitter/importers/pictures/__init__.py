"""An article's `image`: the owner's own picture if there is one, and otherwise the one that `image_url` names."""

from collections import defaultdict
from hashlib import blake2b
from pathlib import Path

import polars as pl

from outfitter.importers.options import Options, Report
from outfitter.importers.pictures.download import Limits, download
from outfitter.importers.reading.text import with_missing
from outfitter.shop import values
from outfitter.shop.articles import picture_files

DOWNLOADS = "images/imported/"
URL = r"^\w+://"


def with_pictures(articles: pl.DataFrame, shop: Path, options: Options, report: Report) -> pl.DataFrame:
    articles = with_missing(articles, dict.fromkeys(("image", "image_url"), pl.String))
    files = pl.Series([path.relative_to(shop).as_posix() for path in picture_files(shop, "images")], dtype=pl.String)
    own_files = files.filter(~files.str.starts_with(DOWNLOADS))
    was_downloaded = articles["image"].str.starts_with(DOWNLOADS)
    own = articles["image"].set(was_downloaded, None).fill_null(_own_pictures(articles, own_files))

    urls = _urls(articles["image_url"], options.pictures_from).set(own.is_not_null(), None)
    # Named after the URL, so that what was downloaded before is found again and a new picture is not.
    names = {url: blake2b(url.encode(), digest_size=10).hexdigest() for url in urls.drop_nulls().unique().sort()}
    if options.pictures:
        saved = _downloaded(shop)
        wanted = {url: shop / DOWNLOADS / name for url, name in names.items() if name not in saved}
        limits = Limits(may_reach=lambda _: True) if options.allow_private else Limits()
        _describe(download(wanted, limits), len(wanted), report)
    saved = _downloaded(shop)
    paths = {url: saved[name] for url, name in names.items() if name in saved}
    image = own.fill_null(urls.replace_strict(paths, default=None, return_dtype=pl.String))
    image = image.fill_null(articles["image"].set(~articles["image"].is_in(files.implode()), None))

    if not options.pictures:
        report.note(
            (image.is_null() & urls.is_not_null()).sum(), "Pictures not downloaded. Give --pictures to get them."
        )
    report.note(
        (image.is_null() & urls.is_null() & articles["image_url"].is_not_null()).sum(),
        "Pictures given by a path, not a URL. Give --pictures-from URL, such as "
        f"https://shop.example/media/catalog/product, or copy the files under {shop / 'images'} and import again.",
    )
    return articles.with_columns(image=image)


def _own_pictures(articles: pl.DataFrame, files: pl.Series) -> pl.Series:
    """A file named after the article, or else one with the name that the export gives."""
    found = pl.repeat(None, articles.height, dtype=pl.String, eager=True)
    if files.is_empty():
        return found
    rows = values.rows_of(files.str.extract(r"([^/]*)\.\w+$"), articles["article_id"])
    found = found.scatter(rows.drop_nulls(), files.filter(rows.is_not_null()))
    by_name = pl.DataFrame({"name": files.str.extract(r"([^/]*)$"), "file": files}).unique("name", keep="none")
    exported = articles["image_url"].str.extract(r"([^/?]*)(\?.*)?$")
    exported = exported.set(articles["image_url"].str.contains(URL), None)
    return found.fill_null(exported.replace_strict(by_name["name"], by_name["file"], default=None))


def _urls(given: pl.Series, base: str | None) -> pl.Series:
    text = pl.lit(given).str.replace(r"^//", "https://")
    under_base = pl.lit(base and base.rstrip("/") + "/", pl.String) + text.str.strip_prefix("/")
    return pl.select(pl.when(text.str.contains(URL)).then(text).otherwise(under_base)).to_series()


def _downloaded(shop: Path) -> dict[str, str]:
    return {path.stem: DOWNLOADS + path.name for path in picture_files(shop, DOWNLOADS)}


def _describe(failures: dict[str, str], asked: int, report: Report) -> None:
    report.found.append(f"{asked - len(failures):,} pictures downloaded")
    by_cause = defaultdict[str, list[str]](list)
    for url, cause in sorted(failures.items()):
        by_cause[cause].append(url)
    for cause, urls in by_cause.items():
        report.left_out[f"pictures such as {urls[0][:200]!r}: {cause}"] += len(urls)
