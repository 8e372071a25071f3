"""Check infra/ with the tools that read it, offline: python infra/validate.py CRDS

CRDS is a folder with KubeRay's ray.io_rayservices.yaml and ray.io_raycronjobs.yaml, gzipped or not.
Needs `docker compose` and `promtool`.
"""

import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import jsonschema
import yaml
from ray.serve.schema import ServeDeploySchema

from outfitter_serve.deployments import Arguments

INFRA = Path(__file__).resolve().parent


def closed(schema):
    """Kubernetes drops a misspelt field without a word, so make one an error."""
    if not isinstance(schema, dict):
        return schema
    inner = {name: closed(part) for name, part in schema.items()}
    return (
        {"additionalProperties": False} | inner if schema.get("type") == "object" and "properties" in schema else inner
    )


def check_kuberay(crds):
    for path in (INFRA / "kuberay").iterdir():
        resource = yaml.safe_load(path.read_text())
        (crd,) = crds.glob(f"ray.io_{resource['kind'].lower()}s.yaml*")
        with (gzip.open if crd.suffix == ".gz" else open)(crd) as file:
            versions = {version["name"]: version for version in yaml.safe_load(file)["spec"]["versions"]}
        jsonschema.validate(resource, closed(versions["v1"]["schema"]["openAPIV3Schema"]))


def check_serve():
    config = ServeDeploySchema.model_validate(yaml.safe_load((INFRA / "serve.yaml").read_text()))
    Arguments.model_validate(config.applications[0].args)


def check_compose():
    compose = INFRA / "compose.yaml"
    placeholders = dict.fromkeys(re.findall(r"\$\{(\w+)", compose.read_text()), "/placeholder")
    subprocess.run(["docker", "compose", "-f", compose, "config", "--quiet"], env=os.environ | placeholders, check=True)


def check_prometheus():
    """The dashboard's queries are checked as if they were rules."""
    panels = json.loads((INFRA / "grafana" / "dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    rules = [{"record": f"query_{number}", "expr": query} for number, query in enumerate(queries)]
    with tempfile.NamedTemporaryFile("w", suffix=".yml") as file:
        yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}, file)
        subprocess.run(["promtool", "check", "rules", INFRA / "prometheus" / "alerts.yml", file.name], check=True)
    subprocess.run(
        ["promtool", "check", "config", "--syntax-only", INFRA / "prometheus" / "prometheus.yml"], check=True
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    check_kuberay(Path(sys.argv[1]))
    check_serve()
    check_compose()
    check_prometheus()
    print("infra/ is valid")
