"""What infra/ must agree with in the code. `infra/validate.py` checks it against the tools that read it."""

import re
from datetime import date
from pathlib import Path

import pytest
import yaml

from outfitter.errors import OutfitterError
from outfitter.home import Home
from outfitter.runtime.workers import scaling
from outfitter_serve.telemetry.logs import prune_logs
from outfitter_serve.telemetry.metrics import COUNTERS, GAUGES, HISTOGRAMS

INFRA = Path(__file__).parents[2] / "infra"


def read(name):
    return yaml.safe_load((INFRA / name).read_text())


def test_kuberay_serves_the_same_config():
    assert yaml.safe_load(read("kuberay/service.yaml")["spec"]["serveConfigV2"]) == read("serve.yaml")


@pytest.mark.parametrize("name", ["prometheus/alerts.yml", "grafana/dashboard.json"])
def test_alerts_and_the_dashboard_name_only_metrics_that_exist(name):
    exported = {*GAUGES, *(f"{metric}_total" for metric in COUNTERS), *(f"{metric}_bucket" for metric in HISTOGRAMS)}
    assert set() < set(re.findall(r"outfitter_(\w+)", (INFRA / name).read_text())) <= exported


def test_compose_publishes_no_store_and_has_no_default_password():
    services = read("compose.yaml")["services"]
    published = {name: service["ports"] for name, service in services.items() if "ports" in service}
    assert published == {"head": ["127.0.0.1:8000:8000"], "grafana": ["127.0.0.1:3000:3000"]}
    assert set(re.findall(r"\$\{\w+(..)", (INFRA / "compose.yaml").read_text())) == {":?"}


@pytest.mark.parametrize(("count", "nodes", "workers", "cores"), [
    (None, [{"CPU": 2}], 2, 1),
    (4, [{"CPU": 2}], 4, 0.5),
    (2, [{"CPU": 15.9}, {"CPU": 15.8}, {}], 2, 15),
    (3, [{"CPU": 16}, {"CPU": 1}], 3, 5),
    (None, [{"CPU": 64}, {"CPU": 8, "GPU": 4}], 4, 2),
])  # fmt: skip
def test_workers_ask_only_for_cores_that_are_free(count, nodes, workers, cores):
    asked = scaling(count, nodes)
    assert (asked["num_workers"], asked["resources_per_worker"]["CPU"]) == (workers, cores)


def test_more_workers_than_gpus_are_refused():
    with pytest.raises(OutfitterError, match="needs 3 GPUs"):
        scaling(3, [{"CPU": 8, "GPU": 2}])


def test_logs_are_kept_for_thirty_days(tmp_path):
    home = Home(tmp_path)
    for day in ("shown/2026-03-01", "requests/2026-03-01", "shown/2026-03-02"):
        (home.logs / day).mkdir(parents=True)
    prune_logs(home, date(2026, 4, 1))
    assert list(home.logs.glob("*/*")) == [home.logs / "shown/2026-03-02"]
