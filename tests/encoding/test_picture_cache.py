"""What the cache remembers of pictures that could not be read."""

import polars as pl
import pytest
import timm
from PIL import Image
from timm.models._hub import save_for_hf

from outfitter.encoding.embeddings import embed
from outfitter.encoding.jobs import RESULTS, file_keys, picture_task
from outfitter.runtime.workers import InProcess
from outfitter.shop import read_shop
from support import write_shop


class Disturbed(InProcess):
    """Does something to the files once they have been hashed."""

    def __init__(self, disturb):
        self.disturb = disturb

    def run(self, work):
        self.disturb()
        return super().run(work)


@pytest.fixture
def picture(tmp_path):
    save_for_hf(timm.create_model("test_resnet"), tmp_path / "model", safe_serialization=True)
    toml = f'[encoders]\npicture = "local-dir:{tmp_path / "model"}"\npicture_size = [32, 32]'
    path = write_shop(tmp_path / "shop", articles="article_id,image\n1,1.png\n", toml=toml) / "1.png"
    Image.new("RGB", (40, 40), "red").save(path)
    return path


@pytest.mark.parametrize(
    "disturb",
    [lambda path: path.unlink(), lambda path: path.write_bytes(b""), Image.new("RGB", (40, 40), "blue").save],
    ids=["missing", "half written", "replaced"],
)
def test_a_picture_that_was_briefly_not_itself_is_encoded_by_the_next_build(picture, disturb):
    shop, content = read_shop(picture.parent), picture.read_bytes()
    disturbed = embed(shop, Disturbed(lambda: disturb(picture)))
    assert list(disturbed.unreadable) == [str(picture)]

    picture.write_bytes(content)
    restored = embed(shop, InProcess())
    assert (restored.unreadable, restored.pictures.any()) == ({}, True)
    assert (embed(shop, Disturbed(lambda: pytest.fail("a job was started"))).pictures == restored.pictures).all()


def test_a_failure_already_in_the_cache_is_tried_again(picture):
    shop = read_shop(picture.parent)
    failure = pl.DataFrame({"vector": [None], "slots": [None], "problem": ["Input/output error"]}, RESULTS)
    picture_task(shop.settings.encoders, {}).cache.add(failure.with_columns(key=file_keys([str(picture)])))
    embeddings = embed(shop, InProcess())
    assert (embeddings.unreadable, embeddings.pictures.any()) == ({}, True)


def test_a_picture_that_stays_broken_is_reported_without_another_job(picture):
    picture.write_text("no picture")
    shop = read_shop(picture.parent)
    for workers in (InProcess(), Disturbed(lambda: pytest.fail("a job was started"))):
        assert embed(shop, workers).unreadable == {str(picture): "not a picture in a known format"}
