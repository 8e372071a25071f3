import subprocess
import sys

CHECK = """
import sys
import outfitter_serve.replicas.api
assert "torch" not in sys.modules
from feast.online_response import get_torch
assert get_torch() is sys.modules["torch"]
"""


def test_an_api_replica_imports_no_pytorch_until_feast_is_asked_for_tensors():
    subprocess.run([sys.executable, "-c", CHECK], check=True, timeout=120)
