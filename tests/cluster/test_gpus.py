import os
import subprocess
import sys

from support import NORMAL_PRIORITY

JOB = """
import sys
from pathlib import Path

from outfitter.runtime.workers import RayWorkers

with RayWorkers(Path(sys.argv[1]), 1) as workers:
    print("ran on", workers.run(lambda group: group.device.type))
"""


def test_a_gpu_that_only_ray_sees_leaves_the_work_to_the_cpu(tmp_path):
    absent = NORMAL_PRIORITY | {"RAY_OVERRIDE_RESOURCES": '{"GPU": 1}', "CUDA_VISIBLE_DEVICES": "99"}
    done = subprocess.run(
        [sys.executable, "-c", JOB, tmp_path], env=os.environ | absent, capture_output=True, text=True, timeout=600
    )
    assert "ran on cpu" in done.stdout, done.stderr
    assert "Using the CPU: Ray counts a GPU" in done.stderr
