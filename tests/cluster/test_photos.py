"""The parser's commands, and mining pairs from photos. The "people" are a drawn top above a drawn bottom."""

import numpy as np
from PIL import Image

from outfitter.encoding.embeddings import embed
from outfitter.encoding.parsing import parse_photos, train_parser
from outfitter.runtime.workers import InProcess
from outfitter.sample.drawing import BACKDROP, COLOURS, draw
from outfitter.shop import read_shop
from outfitter.training.data import TrainingData
from outfitter_models.data.catalogue import BOTTOM, TOP
from outfitter_models.vision import parser_training
from support import write_shop

PEOPLE = 10


def test_a_trained_head_parses_photos_and_mines_their_pairs(tmp_path, monkeypatch):
    monkeypatch.setattr(parser_training, "ADAPTING_SHARE", 0.075)
    shop = write_shop(tmp_path / "shop", articles="article_id\n1\n", toml='[encoders]\nparser = "head.npz"\n')
    for folder in ("photos", "masks"):
        (shop / folder).mkdir()
    (shop / "labels.txt").write_text("background\npants\nsweater\n")
    for number, (above, below) in enumerate(np.random.default_rng(0).choice(list(COLOURS), (PEOPLE, 2))):
        photo = np.vstack([draw("Sweater", above, "plain", number), draw("Trousers", below, "plain", number)])
        cloth = np.abs(photo.astype(int) - BACKDROP).sum(axis=2) > 20
        Image.fromarray(photo).save(shop / "photos" / f"{number}.png")
        Image.fromarray((cloth * np.repeat([2, 1], 224)[:, None]).astype(np.uint8)).save(
            shop / "masks" / f"{number}.png"
        )
    scores = train_parser(shop, shop / "head.npz", epochs=40, seed=0)
    assert min(scores["top"], scores["bottom"]) > 0.8

    (shop / "photos" / "broken.jpg").write_text("no picture")
    assert parse_photos(shop / "photos", tmp_path / "out", shop / "head.npz") == {"masks": PEOPLE, "skipped": 1}
    mask = np.asarray(Image.open(tmp_path / "out" / "0.png"))
    assert (mask.shape, mask[112, 84], mask[280, 84], mask[0, 0]) == ((448, 168), 1, 2, 0)

    embeddings = embed(read_shop(shop), InProcess())
    data = TrainingData.of(read_shop(shop), embeddings)
    assert list(embeddings.unreadable) == [str(shop / "photos" / "broken.jpg")]
    assert sorted(data.garments.slot[data.pairs.source]) == [TOP] * PEOPLE + [BOTTOM] * PEOPLE
