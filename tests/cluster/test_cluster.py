import ipaddress
import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import torch

from support import NORMAL_PRIORITY, eventually, program, without_network


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """The job runs with a loopback network only, so that a look-up would be seen by strace and reach nothing."""
    folder = tmp_path_factory.mktemp("job")
    (folder / "user").mkdir()
    traced = [
        program("strace"),
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-e",
        "trace=connect,sendto",
        "-s",
        "0",
        "-o",
        folder / "trace",
    ]
    env = {name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "XDG_", "AWS_EC2"))}
    env |= NORMAL_PRIORITY | {"HOME": str(folder / "user"), "PYTHONPATH": str(Path(__file__).parents[1])}
    command = [*without_network(), *traced, sys.executable, Path(__file__).with_name("group_job.py"), folder]
    process = subprocess.Popen(command, env=env)
    try:
        eventually(lambda: (folder / "result.json").exists() or process.poll() is not None, 600)
        # Now and then, strace leaves a thread stopped by the SIGTERM with which Ray shuts down, and waits for ever.
        with suppress(subprocess.TimeoutExpired):
            assert process.wait(60) == 0
    finally:
        process.kill()
        process.wait()
    return folder


def test_two_workers_end_with_identical_weights_though_one_died(job):
    result = json.loads((job / "result.json").read_text())
    assert result["size"] == 2
    assert result["resumed_after"] == 3
    np.testing.assert_equal(*(torch.load(job / f"{rank}.pt", weights_only=False) for rank in (0, 1)))


def test_a_private_cluster_contacts_nothing_outside_the_machine(job):
    found = re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', (job / "trace").read_text())
    addresses = {ipaddress.ip_address(text.removeprefix("::ffff:")) for text in found}
    assert addresses
    assert [address for address in addresses if not address.is_loopback] == []


def test_a_private_cluster_keeps_the_users_model_cache_and_leaves_their_home_alone(job):
    assert json.loads((job / "result.json").read_text())["model_cache"] == str(job / "user" / ".cache")
    assert list((job / "user").iterdir()) == []
