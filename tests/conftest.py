import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# Threads that spin while they wait would take the other test process's core.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    """Tests use their own cache, and never the stores or cluster that the developer's shell points at."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("OUTFITTER_") or name == "RAY_ADDRESS"]:
            patch.delenv(name)
        patch.setenv("OUTFITTER_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share costly fixtures run in one process. Those of the built sample shop take longest, so go first."""

    def group(item):
        return "built" if "built" in item.fixturenames else item.path.parent.name

    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item)))
        if item.path.parent.name == "cluster":
            item.add_marker(pytest.mark.cluster)
    items.sort(key=lambda item: (group(item) != "built", group(item) != "cluster"))


@pytest.fixture(scope="session")
def small_build(tmp_path_factory):
    from outfitter.home import Home
    from small_shop import rebuild

    rebuild(home := Home(tmp_path_factory.mktemp("small") / "home"))
    return home


@pytest.fixture
def small(small_build, tmp_path):
    """A home of the test's own, built from small_shop.py."""
    from small_shop import copy_of

    return copy_of(small_build, tmp_path)
