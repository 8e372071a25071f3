"""The index, on Milvus Lite and then on a Milvus server. With OUTFITTER_MILVUS_URI set, on that server instead."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from outfitter.catalogue.cache import CatalogueCache
from outfitter.catalogue.index_upkeep import IndexUpkeep, fill_index, index_vectors
from outfitter.catalogue.retrieval import IndexSearch
from outfitter.recommend.search import Search
from outfitter.releases.shortlists import Prepared, Question
from outfitter.runtime.milvus_lite import milvus_lite
from outfitter.runtime.ports import free_port
from outfitter.stores.index import Index, milvus_uri
from outfitter.stores.journal.edits import changes
from outfitter_models.arrays import closest
from outfitter_models.complements import model, signals
from outfitter_models.data.catalogue import BOTTOM, TOP, WOMEN
from support import eventually, format_1_home, lacking, without_network

# Read before the suite clears the environment. Only collections named after the test's own home are touched.
URI, TOKEN = milvus_uri(), os.environ.get("OUTFITTER_MILVUS_TOKEN", "")
ON_SERVER = "INDEX_TESTS_START_A_SERVER"


@contextmanager
def milvus_server(home):
    port, log = free_port(), home.root / "milvus.log"
    command = [Path(sys.executable).with_name("milvus-server"), "--data", home.root / "m", "--proxy-port", str(port)]
    with log.open("w") as file:
        env = os.environ | {"PYTHONUNBUFFERED": "1"}
        process = subprocess.Popen(command, stdout=file, stderr=file, env=env, start_new_session=True)
    try:
        eventually(lambda: "Welcome to use Milvus" in log.read_text(), 180)
        yield f"http://127.0.0.1:{port}"
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture(scope="module")
def upkeep(tmp_path_factory):
    """Of a release whose slots count as too large to scan, and hold more than a shortlist."""
    home = format_1_home(tmp_path_factory.mktemp("index"))
    start = milvus_server if ON_SERVER in os.environ else milvus_lite
    with pytest.MonkeyPatch.context() as patch, nullcontext(URI) if URI else start(home) as uri:
        patch.setenv("OUTFITTER_MILVUS_TOKEN", TOKEN)
        patch.setattr(model, "SCANNED", 8)
        patch.setattr(model, "SHORTLIST", 6)
        patch.setattr(model, "PER_SAMPLE", 1)
        upkeep = IndexUpkeep(CatalogueCache(home), Index(home, uri))
        upkeep.run()
        yield upkeep
        upkeep.index.drop_all_but(["r99999"])


@pytest.fixture
def view(upkeep):
    return upkeep.catalogues.get().view


def bottoms(view):
    return [view.ids[row] for row in np.flatnonzero(view.catalogue.suiting(WOMEN, BOTTOM))[:5]]


@pytest.mark.parametrize("field", ["content", "target"])
def test_a_collection_is_searched_by_slot_and_audience(upkeep, view, field):
    vectors = index_vectors(view, field, np.arange(view.release.articles.height))
    rows = np.flatnonzero(view.release.state.catalogue.suiting(WOMEN, TOP))
    found = upkeep.index.search(view.release.name, field, vectors[:20], TOP, WOMEN, 5)
    both = found, closest(vectors[:20], vectors[rows], rows, 5)
    assert np.isin(found, rows).all()
    # By distance, since twins tie.
    np.testing.assert_allclose(*(np.linalg.norm(vectors[one] - vectors[:20, None], axis=2) for one in both), atol=1e-3)


def test_complements_from_the_index_are_those_of_exact_search(upkeep, view):
    for article in bottoms(view):
        question = Question(view.release.name, False, article)
        found, exact = (Search(upkeep.catalogues, given).shortlist(question) for given in (upkeep, None))
        assert (found.rows.tolist(), found.degraded) == (exact.rows.tolist(), [])


def test_only_what_the_index_returns_and_what_was_paired_is_scored(upkeep, view, monkeypatch):
    scored, prescores, search = [], signals.Signals.prescores, upkeep.index.search
    only, paired = np.flatnonzero(view.catalogue.suiting(WOMEN, TOP))[3], set()

    def noting(self, places):
        scored.extend(self.pool.rows[places])
        paired.update(self.paired.indices, self.similar_paired.indices)
        return prescores(self, places)

    monkeypatch.setattr(signals, "SIMILAR_SOURCES", 1)
    monkeypatch.setattr(signals.Signals, "prescores", noting)
    monkeypatch.setattr(upkeep.index, "search", lambda *asked: np.full_like(search(*asked), only))
    Search(upkeep.catalogues, upkeep).shortlist(Question(view.release.name, False, bottoms(view)[0], TOP))
    tops = set(np.flatnonzero(view.catalogue.suiting(WOMEN, TOP)))
    added = set(range(view.release.articles.height, view.catalogue.size))
    assert set(scored) == ({only} | paired | added) & tops < tops


def test_an_emptied_collection_is_flagged_and_refilled(upkeep, view):
    search, question = Search(upkeep.catalogues, upkeep), Question(view.release.name, True, bottoms(view)[0])
    whole, name = search.shortlist(question), upkeep.index.collection(view.release.name, "content")
    upkeep.index.client.delete(name, list(range(view.release.articles.height)))
    assert upkeep.index.client.query(name, "row >= 0", limit=1, consistency_level="Strong") == []
    emptied = eventually(lambda: (found := search.shortlist(question)).degraded and found, 20)
    assert (emptied.rows.tolist(), emptied.degraded) == (whole.rows.tolist(), ["index"])
    upkeep.run()
    assert search.shortlist(question).degraded == []


def test_other_layouts_are_replaced_and_only_older_releases_dropped(upkeep, view):
    index, name = upkeep.index, upkeep.index.collection(view.release.name, "content")
    index.client.drop_collection(name)
    for stale in (name, index.prefix + view.release.name):
        index.client.create_collection(stale, 2, primary_field_name="row")
        index.client.insert(stale, [{"row": row, "vector": [0.0, 1.0]} for row in range(view.release.articles.height)])
    fill_index(index, view)
    assert index.search(view.release.name, "content", view.catalogue.content[:1], None, None, 1) == [[0]]
    index.drop_all_but(["r00000"])
    upkeep.run()
    kept = {index.collection(view.release.name, field) for field in ("content", "target", "prescore")}
    assert {name for name in index.client.list_collections() if name.startswith(index.prefix)} == kept


def test_corrected_articles_move_though_the_index_has_them_under_their_old_slots(upkeep, view):
    asked, moved = bottoms(view)[:2]
    question, catalogues = Question(view.release.name, False, asked), upkeep.catalogues
    dropped = Search(catalogues, upkeep).shortlist(question).rows[0]
    catalogues.edits.commit(
        changes(catalogues.get().shop, {moved: {"slot": "top"}, view.ids[dropped]: {"slot": "bag"}})
    )
    now = catalogues.get().view
    found = IndexSearch(upkeep, now).rows("content", now.catalogue.content[[dropped]], TOP, WOMEN, 3)
    assert (view.row(moved) in found, dropped in found) == (True, False)
    assert dropped not in Search(catalogues, upkeep).shortlist(question).rows
    prepared = Prepared.by(view.complements)
    assert prepared.answer(question, view.row(asked))
    assert prepared.after_changes(now.catalogue, now.changed).answer(question, view.row(asked)) is None


@pytest.mark.cluster
def test_all_this_holds_on_a_milvus_server():
    """That server listens on every interface, so it gets a network of its own."""
    if not find_spec("milvus"):
        lacking("milvus")
    command = [*without_network(), sys.executable, "-m", "pytest", "-q", "-m", "not cluster", __file__]
    done = subprocess.run(command, env=os.environ | {ON_SERVER: "1"}, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout
