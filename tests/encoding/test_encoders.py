"""Encoders other than the built-in ones. The checkpoints are tiny, with random weights, and made here."""

import json
from functools import partial

import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from timm.models._hub import save_for_hf

from outfitter.encoding.embeddings import embed
from outfitter.encoding.jobs import photo_task, picture_task, text_task
from outfitter.errors import OutfitterError
from outfitter.recommend.photo.encoders import PhotoEncoders
from outfitter.runtime.workers import InProcess
from outfitter.sample.drawing import draw
from outfitter.settings import Encoders, Settings
from outfitter.shop import read_shop
from support import write_shop

TEXTS = ["red dress", "blue coat red blue dress"]
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "red", "blue", "dress", "coat", "query", "passage", ":"]
TOKENIZER = transformers.BertTokenizer(
    {word: number for number, word in enumerate(WORDS)}, model_input_names=["input_ids", "attention_mask"]
)
LAYERS = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
TEXT = LAYERS | {"vocab_size": len(WORDS), "max_position_embeddings": 16, "initializer_range": 0.5}
TOWERS = {
    "text_config": TEXT | {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3},
    "vision_config": LAYERS | {"image_size": 8, "patch_size": 4},
}
T5 = transformers.T5Config(vocab_size=len(WORDS), d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2)


class NoJob:
    def run(self, work):
        pytest.fail("a job was started")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def saved(model, folder):
    model.save_pretrained(folder)
    TOKENIZER.save_pretrained(folder)
    return model.eval().requires_grad_(False)


def bert(folder):
    return saved(transformers.BertModel(transformers.BertConfig(**TEXT)), folder)


def sentence_model(folder, **options):
    bert(folder / "bert")
    parts = [modules.Transformer(str(folder / "bert")), modules.Pooling(16, "cls"), modules.Dense(16, 8)]
    model = SentenceTransformer(modules=[*parts, modules.Normalize()], device="cpu", **options)
    model.save(str(folder), create_model_card=False)
    return model


def shop_with(tmp_path, model, more=""):
    articles = "article_id,detail_desc\n" + "".join(f"{number},{text}\n" for number, text in enumerate(TEXTS))
    return read_shop(write_shop(tmp_path / "shop", articles=articles, toml=f'[encoders]\ntext = "{model}"\n{more}'))


def assert_encodes_as(shop, expected):
    """In the build and in the server alike, to within bf16's rounding."""
    served = [PhotoEncoders().encode_text(shop.settings.encoders, TEXTS[0])]
    for vectors in (embed(shop, InProcess()).texts, served):
        for vector, wanted in zip(vectors, np.asarray(expected), strict=False):
            assert np.linalg.norm(vector - wanted) < 0.06 * np.linalg.norm(wanted)


def means(model, prefix=""):
    return [model(**TOKENIZER(prefix + text, return_tensors="pt")).last_hidden_state[0].mean(0) for text in TEXTS]


def edit_config(folder, **changes):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))


@pytest.mark.parametrize("kind", ["T5ForConditionalGeneration", "T5EncoderModel"])
def test_t5_is_the_mean_of_its_encoder(tmp_path, kind):
    model = saved(getattr(transformers, kind)(T5.from_dict(T5.to_dict())), tmp_path / "t5")
    assert_encodes_as(shop_with(tmp_path, tmp_path / "t5"), means(model.encoder))


@pytest.mark.parametrize(("kind", "padding"), [("CLIP", "longest"), ("Siglip", "max_length")])
def test_a_picture_and_text_model_gives_its_text_features(tmp_path, kind, padding):
    config = getattr(transformers, f"{kind}Config")(**TOWERS)
    model = saved(getattr(transformers, f"{kind}Model")(config), tmp_path / "model")
    tokens = TOKENIZER(TEXTS, padding=padding, max_length=16, return_tensors="pt")
    assert_encodes_as(shop_with(tmp_path, tmp_path / "model"), model.get_text_features(**tokens).pooler_output)


@pytest.mark.parametrize(("default", "prompt"), [(None, "passage: "), ("query", "query: ")])
def test_a_sentence_model_keeps_its_pooling_layers_and_prompt(tmp_path, default, prompt):
    prompts = {"query": "query: ", "passage": "passage: "}
    model = sentence_model(tmp_path / "model", prompts=prompts, default_prompt_name=default)
    assert_encodes_as(shop_with(tmp_path, tmp_path / "model"), model.encode(TEXTS, prompt=prompt))


@pytest.mark.parametrize(("setting", "prefix"), [
    ("", "query: "), ('text_prefix = "passage: "', "passage: "),
    ('text_prefix = ""', ""), ('text_pooling = "mean"', ""),
])  # fmt: skip
def test_e5_gets_its_prefix_unless_the_shop_says_otherwise(tmp_path, setting, prefix):
    model = bert(tmp_path / "e5-small-v2")
    assert_encodes_as(shop_with(tmp_path, tmp_path / "e5-small-v2", setting), means(model, prefix))


def with_own_code(folder, model_type):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    edit_config(folder, model_type=model_type, auto_map={"AutoConfig": "own.Config", "AutoModel": "own.Model"})


@pytest.mark.parametrize("make", [bert, sentence_model])
@pytest.mark.parametrize(("spoil", "cause"), [
    (partial(with_own_code, model_type="bert"), "code of its own"),
    (partial(with_own_code, model_type="unknown"), "custom code"),
    (partial(edit_config, num_hidden_layers=2), "lacks 16 of the weights"),
    (partial(edit_config, intermediate_size=32), "could not be loaded"),
    (lambda folder: (folder / "model.safetensors").write_bytes(b"cut short"), "could not be loaded"),
    (lambda folder: [path.unlink() for path in folder.glob("tokenizer*")], "could not be loaded"),
], ids=["own code", "own type", "missing weights", "other shapes", "damaged", "no tokenizer"])  # fmt: skip
def test_a_checkpoint_that_does_not_load_whole_is_refused_before_the_job(tmp_path, make, spoil, cause):
    make(tmp_path / "model")
    spoil(tmp_path / "model")
    with pytest.raises(OutfitterError, match=cause):
        embed(shop_with(tmp_path, tmp_path / "model"), NoJob())
    assert not (tmp_path / "model" / "ran").exists()


def test_a_model_that_loads_but_reads_no_text_is_refused_before_the_job(tmp_path):
    saved(transformers.ViTModel(transformers.ViTConfig(**TOWERS["vision_config"])), tmp_path / "model")
    with pytest.raises(OutfitterError, match="could not be loaded"):
        embed(shop_with(tmp_path, tmp_path / "model"), NoJob())


def test_a_release_that_names_no_pooling_keeps_its_vectors_apart_from_a_new_build(tmp_path):
    sentence_model(tmp_path / "model")
    shop = shop_with(tmp_path, tmp_path / "model")
    stored = {
        "picture": Encoders().picture,
        "picture_size": (168, 126),
        "text": str(tmp_path / "model"),
        "parser": None,
    }
    old, new = Encoders(**stored), shop.settings.encoders
    plain = transformers.BertModel.from_pretrained(tmp_path / "model").requires_grad_(False)
    np.testing.assert_allclose(PhotoEncoders().encode_text(old, TEXTS[0]), means(plain)[0], atol=0.1)

    assert old.fingerprint() == f"{old.picture} (168, 126) {old.text}" != new.fingerprint()
    assert text_task(old, {}).cache != text_task(new, {}).cache
    # A daily build keeps the live model only while these are equal.
    assert old.model_dump() == stored != new.model_dump()
    assert Settings.model_validate_json(shop.settings.model_dump_json()).encoders == new


@pytest.mark.parametrize(("toml", "folders"), [
    ("", "pictures-426004fdedf6344a photos-4ea17fc8583dc6be texts-90108f2453fcb528"),
    ('preset = "paper"', "pictures-c9a0300e3e39d549 photos-4f5d9cc1830296da texts-90108f2453fcb528"),
    ('preset = "report"', "pictures-a9ce25331b689973 photos-8fb85e2b0ca561c7 texts-2447b61ae2e15daf"),
])  # fmt: skip
def test_the_built_in_encoders_keep_their_caches(tmp_path, toml, folders):
    encoders = Settings.read(write_shop(tmp_path, toml=toml)).encoders
    assert " ".join(task(encoders, {}).cache.folder.name for task in (picture_task, photo_task, text_task)) == folders


@pytest.mark.parametrize(("name", "size"), [
    ("resnet18", (168, 126)),
    ("vit_tiny_patch16_224", (176, 128)),
    ("convnext_atto", (192, 128)),
    ("mixer_s32_224", (224, 224)),
])  # fmt: skip
def test_the_size_is_one_that_the_model_takes_whole(tmp_path, caplog, name, size):
    encoders = Settings.read(write_shop(tmp_path, toml=f'[encoders]\npicture = "{name}"')).encoders
    assert encoders.picture_size == size
    assert ("Using {} × {}".format(*size) in caplog.text) == (size != (168, 126))


def test_a_transformer_from_a_folder_sees_the_edge_of_the_picture(tmp_path):
    save_for_hf(timm.create_model("test_vit"), tmp_path / "vit", safe_serialization=True)
    toml = f'[encoders]\npicture = "local-dir:{tmp_path / "vit"}"'
    shop = write_shop(tmp_path / "shop", articles="article_id,image\n1,1.png\n2,2.png\n", toml=toml)
    picture = draw("Skirt", "red", "plain", 1)
    picture.save(shop / "1.png")
    picture.paste(Image.new("RGB", (8, picture.height)), (picture.width - 8, 0))
    picture.save(shop / "2.png")
    plain, edged = embed(read_shop(shop), InProcess()).pictures[:, :64]
    assert np.abs(plain - edged).max() > 0.01


def test_a_picture_model_that_lacks_weights_is_refused_before_the_job(tmp_path):
    model = timm.create_model("test_resnet")
    del model.layer2
    save_for_hf(model, tmp_path / "model", safe_serialization=True)
    toml = f'[encoders]\npicture = "local-dir:{tmp_path / "model"}"'
    shop = write_shop(tmp_path / "shop", articles="article_id,image\n1,1.png\n", toml=toml)
    draw("Skirt", "red", "plain", 1).save(shop / "1.png")
    with pytest.raises(OutfitterError, match=r"Missing key.*layer2"):
        embed(read_shop(shop), NoJob())


def test_an_unknown_picture_model_is_named(tmp_path):
    with pytest.raises(OutfitterError, match="resnet19 could not be loaded: timm has no model"):
        Settings.read(write_shop(tmp_path, toml='[encoders]\npicture = "resnet19"'))
