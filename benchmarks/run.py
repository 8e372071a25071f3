"""Outfitter beside its baselines, in one run: python benchmarks/run.py HOME [ROW ...]

The home is copied first. Needs redis-server. Load stays on loopback, and each burst lasts a few seconds.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import batch
import serving

from outfitter.home import Home

ROWS = {"serving": serving.measure, "export": batch.export, "encoding": batch.encoding}

if __name__ == "__main__":
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(ROWS):
        sys.exit(f"{__doc__}\nRows: {', '.join(ROWS)}")
    for name in [name for name in os.environ if name.startswith("OUTFITTER_") or name == "RAY_ADDRESS"]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as folder:
        home = Home(shutil.copytree(sys.argv[1], Path(folder, "home"), symlinks=True))
        for row in sys.argv[2:] or ROWS:
            for line in ROWS[row](home):
                print(line, flush=True)
