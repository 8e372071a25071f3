import pytest

from exports import Importer


@pytest.fixture
def run(tmp_path):
    return Importer(tmp_path)
