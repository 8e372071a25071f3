"""Releases that other versions of the code wrote, made by rearranging a copy of the one in format 1."""

import json
from dataclasses import replace

import numpy as np
import pytest

from outfitter.errors import OutfitterError
from outfitter.home import Home
from outfitter.releases.release import Manifest, Release
from outfitter.releases.shortlists import Prepared
from outfitter.releases.signature import Signature
from outfitter.training.methods import complement_lists
from outfitter_models.craft.networks import STYLE_WIDTH
from outfitter_models.data.catalogue import BOTTOM, NO_SLOT, OUTERWEAR, TOP
from outfitter_models.data.history import ENTRY, Customers, Histories
from outfitter_models.personal.sources import SOURCE_NAMES
from support import format_1_home


class Stored:
    """A release's files, to be edited and then loaded."""

    def __init__(self, home, release):
        self.home, self.name, self.folder = home, release.name, home.releases / release.name
        home.create()
        release.save(self.folder)
        self.manifest = json.loads((self.folder / "manifest.json").read_text())
        self.signature, self.inputs = self.manifest["signature"], self.manifest["signature"]["model"]
        self.arrays, self.networks = (dict(np.load(self.folder / f"{name}.npz")) for name in ("arrays", "networks"))

    def rearrange(self, names, order, axis, *arrays):
        """Keep the `order` of the things called `names`. Anything unnamed stays at the end."""
        for name in arrays:
            rest = range(len(self.signature[names]), self.arrays[name].shape[axis])
            self.arrays[name] = self.arrays[name].take([*order, *rest], axis)
        self.signature[names] = [self.signature[names][i] for i in order]

    def load(self):
        (self.folder / "manifest.json").write_text(json.dumps(self.manifest))
        np.savez(self.folder / "arrays.npz", **self.arrays)
        np.savez(self.folder / "networks.npz", **self.networks)
        return Release.load(self.home, self.name)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    home = format_1_home(folder)
    release = Release.load(home, home.live())
    manifest = release.manifest.model_copy(update={"signature": Signature.of(release.model)})
    return replace(release, manifest=manifest, prepared=Prepared.by(release.model.complements(release.state)))


@pytest.fixture
def stored(original, tmp_path):
    return Stored(Home(tmp_path), original)


def personal_lists(release):
    """For customers who each bought one article yesterday."""
    size, model = release.articles.height, release.model
    entries = np.zeros(size, ENTRY)
    entries["article"], entries["day"], entries["quantity"] = np.arange(size), release.state.market.now - 1, 1
    traits = np.ones((size, len(model.vocabulary.traits) + len(model.summary.own_customer_features)), np.float32)
    customers = Customers(Histories(np.arange(size + 1), entries), traits, np.ones(size, np.int32))
    return model.personal(release.state).recommend(customers, 12, np.ones(size, bool))


def complements(release, slot=TOP, method="outfitter"):
    catalogue = release.state.catalogue
    bottoms = np.flatnonzero(catalogue.slot == BOTTOM)
    return complement_lists(release.model, release.state, bottoms, slot, np.ones(catalogue.size, bool), 8, method)


def test_format_1_gets_names_for_all_that_it_stored(original):
    inputs, model = original.model.inputs, original.model
    assert [name.removeprefix("customer.") for name in inputs.ranker_features] == model.summary.features
    assert (len(inputs.ranker_features), len(inputs.blend_features)) == (len(model.ranker.weights), 29)


def test_arrays_stored_in_another_order_give_the_same_lists(original, stored):
    def backwards(names):
        return range(len(stored.signature[names]))[::-1]

    arrays, flags = stored.arrays, len(stored.signature["complement_sources"])
    stored.rearrange("sales_features", backwards("sales_features"), 1, "market.features")
    stored.rearrange("link_tables", backwards("link_tables"), 0, "market.links", "market.link_scores")
    for name in ("catalogue.slot", "prepared.slot"):
        arrays[name] = np.int8([*backwards("slots"), NO_SLOT])[arrays[name]]
    arrays["prepared.sources"] = sum((arrays["prepared.sources"] >> i & 1) << flags - 1 - i for i in range(flags))
    stored.signature["slots"].reverse()
    stored.signature["complement_sources"].reverse()

    release = stored.load()
    np.testing.assert_equal(personal_lists(release), personal_lists(original))
    np.testing.assert_equal(complements(release), complements(original))
    np.testing.assert_equal(release.prepared, original.prepared)


@pytest.mark.parametrize(("ranker", "lists"), [("ranker", personal_lists), ("blend", complements)])
def test_a_ranker_whose_features_are_shifted_scores_the_same(original, stored, ranker, lists):
    names, arrays = stored.inputs[f"{ranker}_features"], stored.arrays
    names.append(names.pop(0))
    arrays[f"{ranker}.weights"] = np.roll(arrays[f"{ranker}.weights"], -1)
    arrays[f"{ranker}.feature"] = (arrays[f"{ranker}.feature"] - 1) % len(names)
    np.testing.assert_allclose(lists(stored.load()), lists(original), atol=1e-4)


def test_a_release_from_before_a_feature_was_added_scores_without_it(original, stored):
    column, ranker = stored.inputs["ranker_features"].index("trend"), original.model.ranker
    ranker = ranker._replace(
        weights=ranker.weights * (np.arange(len(ranker.weights)) != column),
        threshold=np.where(ranker.feature == column, np.float32(np.inf), ranker.threshold),
    )
    del stored.inputs["ranker_features"][column]
    stored.arrays["ranker.weights"], stored.arrays["ranker.threshold"] = (
        np.delete(ranker.weights, column),
        ranker.threshold,
    )
    stored.arrays["ranker.feature"] = ranker.feature - (ranker.feature >= column)
    others = [i for i, name in enumerate(stored.signature["sales_features"]) if name != "trend"]
    stored.rearrange("sales_features", others, 1, "market.features")

    without = replace(original, model=replace(original.model, ranker=ranker))
    np.testing.assert_equal(personal_lists(stored.load()), personal_lists(without))


@pytest.mark.parametrize("source", ["related", "taste"])
def test_a_release_from_before_a_source_was_added_does_not_use_it(original, stored, source):
    stored.inputs["sources"].remove(source)
    others = [i for i, name in enumerate(stored.signature["link_tables"]) if name != source]
    stored.rearrange("link_tables", others, 0, "market.links", "market.link_scores")
    before, after = (np.bitwise_or.reduce(personal_lists(one).sources, None) for one in (original, stored.load()))
    assert before ^ after == 1 << SOURCE_NAMES.index(source)


def test_craft_from_before_a_slot_was_added_serves_as_it_did_and_answers_for_the_new_slot(original, stored):
    slot, networks = stored.inputs["slots"].index("outerwear"), stored.networks
    del stored.inputs["slots"][slot]
    for name in ("matcher.heads.weight", "matcher.heads.bias"):
        networks[name] = np.delete(networks[name], slot * STYLE_WIDTH + np.arange(STYLE_WIDTH), axis=0)
    for name in ("generator.layers.0.weight", "discriminator.layers.0.weight"):
        networks[name] = np.delete(networks[name], STYLE_WIDTH + slot, axis=1)

    release = stored.load()
    for method in ("outfitter", "craft"):
        np.testing.assert_equal(complements(release, TOP, method), complements(original, TOP, method))
    coats, usual = complements(release, OUTERWEAR), complements(original, OUTERWEAR)
    assert (coats >= 0).any()
    np.testing.assert_equal(np.sort(coats), np.sort(usual))


@pytest.mark.parametrize(
    ("names", "what"),
    [
        ("slots", "slot"),
        ("complement_sources", "complement source"),
        ("sources", "source"),
        ("ranker_features", "ranker feature"),
        ("blend_features", "complement feature"),
    ],
)
def test_a_release_that_needs_what_the_code_lacks_is_refused_but_can_be_listed(stored, names, what):
    (stored.inputs | stored.signature)[names].append("novelty")
    with pytest.raises(OutfitterError, match=f"Release {stored.name} needs the {what} novelty, which this version"):
        stored.load()
    assert Manifest.read(stored.folder).name == stored.name


def test_settings_that_name_an_unknown_slot_get_the_same_message(stored):
    stored.signature["slots"].append("hat")
    stored.manifest["settings"]["slots"] = {"category": {"hat": ["Caps"]}}
    with pytest.raises(OutfitterError, match="needs the slot hat"):
        stored.load()
