from pathlib import Path

import yaml

from outfitter_serve.launcher import REPLICA_SETTINGS

INFRA = Path(__file__).parents[2] / "infra"


def test_the_image_and_the_serve_config_set_up_replicas_as_the_launcher_does():
    (application,) = yaml.safe_load((INFRA / "serve.yaml").read_text())["applications"]
    assert application["runtime_env"]["env_vars"] == REPLICA_SETTINGS
    lines = (INFRA / "Dockerfile").read_text().splitlines()
    # Only Ray's own: the image also runs `apply`, which needs Feast's type checks.
    assert {f"ENV {name}={value}" for name, value in REPLICA_SETTINGS.items() if name.startswith("RAY_")} <= set(lines)
