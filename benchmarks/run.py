"""Outfitter beside its baselines, in one run: python benchmarks/run.py HOME [ROW ...]

The home is copied first. Needs redis-server. Load stays on loopback, and each burst lasts a few seconds.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import edits
import export
import serving
import stalls
from bench import Bench

import placements
from outfitter.home import Home

ROWS = {
    "export": export.against_als,
    "stock": serving.against_stock,
    "wide": serving.wide,
    "edits": edits.beside_reads,
    "visits": placements.visits,
    "placements": placements.ten_rules,
    "stalls": stalls.beside_trouble,
    "soak": serving.soak,
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(ROWS):
        sys.exit(f"{__doc__}\nRows: {', '.join(ROWS)}. By default, all but the last.")
    for name in [name for name in os.environ if name.startswith("OUTFITTER_") or name == "RAY_ADDRESS"]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as folder:
        derived = shutil.ignore_patterns("online.db*", "milvus")
        with Bench(Home(shutil.copytree(sys.argv[1], Path(folder, "home"), symlinks=True, ignore=derived))) as bench:
            for row in sys.argv[2:] or list(ROWS)[:-1]:
                for line in ROWS[row](bench):
                    print(line, flush=True)
