import pytest

from outfitter.labelling import zero_shot
from outfitter.labelling.build import embed_and_label
from outfitter.runtime.workers import InProcess
from outfitter.sample.drawing import draw
from outfitter.shop import read_shop
from support import write_shop


class OneJob(InProcess):
    def run(self, job):
        self.run = lambda _: pytest.fail("a second job was started")
        return super().run(job)


def test_pictures_without_words_get_their_slots_in_the_one_encoding_job(tmp_path, monkeypatch):
    few = {"top": "a t-shirt", "bottom": "trousers", "dress": "a dress", "shoes": "boots"}
    monkeypatch.setattr(zero_shot, "SUBJECTS", few)
    (tmp_path / "images").mkdir()
    for name, kind in {"a": "T-shirt", "b": "Trousers"}.items():
        draw(kind, "navy", "plain", 0).save(tmp_path / "images" / f"{name}.png")
    (tmp_path / "images" / "c.png").write_text("not a picture")
    shop, workers = read_shop(write_shop(tmp_path, articles="article_id\na\nb\nc\nd\n")), OneJob()
    for _ in range(2):
        found = embed_and_label(shop, workers).decisions.select("slot", "slot_from").rows()
        assert found == [("top", "picture"), ("bottom", "picture"), (None, None), (None, None)]
