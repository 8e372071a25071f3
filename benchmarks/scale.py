"""Time and peak memory on a synthetic shop of H&M's size, or a share of it: python benchmarks/scale.py FOLDER [SHARE]

It leaves FOLDER/home for run.py.
"""

import subprocess
import sys
import time
from pathlib import Path

import psutil
from bench import OUTFITTER, gigabytes

from outfitter.sample.world import LAST_DAY

FULL = {"articles": 105_542, "customers": 1_370_000, "purchases": 31_800_000}


def measure(name, *arguments):
    started, peak, process = time.perf_counter(), 0, psutil.Popen([*OUTFITTER, *map(str, arguments)])
    while process.poll() is None:
        peak = max(peak, gigabytes([process, *process.children(recursive=True)]))
        time.sleep(2)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    print(f"{name}: {time.perf_counter() - started:.0f} s, {peak:.1f} GB", flush=True)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    folder, share = Path(sys.argv[1]), float((sys.argv[2:] or [1])[0])
    shop, home = folder / "shop", f"--home={folder / 'home'}"
    sizes = [f"--{name}={round(share * count)}" for name, count in FULL.items()]
    measure("sample", "sample", shop, *sizes, "--days=734", "--no-pictures")
    measure("first build", "build", shop, home, "--until", LAST_DAY)
    measure("daily build", "build", shop, home)
