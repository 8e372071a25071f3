import os
import subprocess
import sys

import pytest

from outfitter_models.numba_cache import source_digest

FILES = {
    "__init__": "",
    "kernel": "from outfitter_models.arrays import compiled\nfrom shop.inner import derived\nRATE = derived.RATE\n"
    "@compiled\ndef rate():\n    return RATE\n",
    "inner/__init__": "",
    "inner/derived": "from .base import BASE\nRATE = 2 * BASE\n",
    "inner/base": "BASE = 1\n",
    "inner/network": "import shop.kernel\n",
}


@pytest.fixture
def package(tmp_path):
    (tmp_path / "shop" / "inner").mkdir(parents=True)
    for name, text in FILES.items():
        (tmp_path / "shop" / f"{name}.py").write_text(text)
    return tmp_path / "shop"


def test_an_edit_to_a_constant_two_imports_away_is_compiled_in(package):
    def rate():
        command = [sys.executable, "-B", "-c", "from shop.kernel import rate; print(rate())"]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(package.parent / "cache")}
        return int(subprocess.check_output(command, cwd=package.parent, env=environment))

    assert rate() == 2
    (package / "inner" / "base.py").write_text("BASE = 5\n")
    assert rate() == 10


def test_an_edit_to_a_file_that_is_not_imported_keeps_the_cache(package):
    before = source_digest("shop.kernel", {"shop": package})
    (package / "inner" / "network.py").write_text("WIDTH = 3\n")
    assert source_digest("shop.kernel", {"shop": package}) == before
