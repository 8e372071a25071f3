import json
import shutil

import polars as pl
import pytest
from PIL import Image

from outfitter.encoding.cache import digest
from outfitter.evaluation.study.answers import Study
from outfitter.home import Home
from support import format_1_home


@pytest.fixture(scope="session")
def pictured_home(tmp_path_factory):
    """The stored home, which needs no build, with a plain picture for each article."""
    root = tmp_path_factory.mktemp("pictured")
    home = format_1_home(root)
    for folder in (home.release_folder(home.live()), home.shop / "tables"):
        articles = pl.read_parquet(folder / "articles.parquet").with_columns(image=pl.col("article_id") + ".jpg")
        articles.write_parquet(folder / "articles.parquet")
    home.added_pictures.mkdir()
    for row, name in enumerate(articles["image"]):
        Image.new("RGB", (30, 40), f"hsl({row * 47 % 360}, 50%, 60%)").save(home.added_pictures / name)
    return home


@pytest.fixture
def home(pictured_home, tmp_path):
    return Home(shutil.copytree(pictured_home.root, tmp_path / "home", symlinks=True))


@pytest.fixture
def study(home):
    """Three trials that share no article. Each has three tops, of which the first was worn."""
    articles = pl.read_parquet(home.release_folder(home.live()) / "articles.parquet")
    bottoms, tops = (articles.filter(slot=slot)["article_id"].to_list() for slot in ("bottom", "top"))
    trials = [
        {"bottom": bottoms[i], "density": "rare", "method": "craft", "tops": tops[i:9:3], "worn": tops[i]}
        for i in range(3)
    ]
    (home.root / "study").mkdir()
    (home.root / "study" / "trials.json").write_text(json.dumps(trials))
    return Study(home)


@pytest.fixture
def store(study):
    """Stores an answer under the name exactly as it was typed, which format 1 allows."""

    def store(rater, trial, accepted):
        folder = study.folder / "answers" / digest(rater.encode())
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{trial}.json").write_text(json.dumps({"rater": rater, "trial": trial, "accepted": accepted}))

    return store


@pytest.fixture
def saved(study):
    """Gives the places accepted in each stored answer."""
    return lambda: sorted(json.loads(path.read_text())["accepted"] for path in study.folder.glob("answers/*/*.json"))
