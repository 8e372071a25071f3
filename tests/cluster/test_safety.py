import asyncio
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest
from PIL import Image

from support import run


def test_serving_beyond_loopback_needs_keys(built):
    assert "needs API keys" in run("serve", "--home", built.home, "--host", "0.0.0.0", fails=True).stderr


def test_a_busy_port_is_a_message(embedded, built):
    refusal = run("serve", "--home", built.home, "--port", embedded.port, fails=True).stderr
    assert f"Cannot serve on 127.0.0.1:{embedded.port}: Address already in use" in refusal


def test_each_key_opens_only_its_own_routes(production, built):
    event = {"events": [{"event_id": "k", "customer_id": "keyed", "article_id": built.tops[0]}]}
    requests = [
        ("GET", "/v1/customers/keyed/recommendations", None),
        ("POST", "/v1/events", event),
        ("GET", f"/v1/articles/{built.tops[0]}/audience", None),
        ("GET", "/v1/customers/keyed/history", None),
        ("GET", "/v1/customers", None),
        ("DELETE", "/v1/customers/never-seen", None),
        ("GET", "/healthz", None),
    ]

    def statuses(key):
        headers = {"Authorization": f"Bearer {key}"}
        return [
            production.http.request(verb, path, json=body, headers=headers).status_code for verb, path, body in requests
        ]

    assert statuses("wrong") == [401] * 6 + [200]
    assert statuses(production.keys["read"]) == [200, 403, 403, 403, 403, 403, 200]
    assert statuses(production.keys["write"]) == [403, 200, 403, 403, 403, 403, 200]
    assert statuses(production.keys["admin"]) == [200] * 7


def test_keys_and_customer_ids_stay_out_of_the_logs(production):
    production.get("/v1/customers/very-private/recommendations")
    production.record("very-private", "unlisted")
    production.http.get("/v1/customers/very-private/recommendations?filter=wrong")
    opened = [Path(file.path) for process in production.processes() for file in process.open_files()]
    folders = {path.parent for path in opened if path.parent.name == "logs"}
    logs = [
        production.log,
        *(path for folder in (*folders, production.home / "logs") for path in folder.rglob("*") if path.is_file()),
    ]
    assert len(logs) > 10
    for secret in ("very-private", *production.keys.values(), "pa,ss=1", "pa%2Css"):
        assert [path for path in logs if secret.encode() in path.read_bytes()] == []


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_a_page_from_another_origin_can_neither_read_nor_write(embedded, headers):
    event = {"events": [{"event_id": "x", "customer_id": "forged", "article_id": "1"}]}
    assert embedded.http.get("/v1/customers/a/recommendations", headers=headers).status_code == 403
    assert embedded.http.post("/v1/events", json=event, headers=headers).status_code == 403


def test_a_form_cannot_pass_for_json(embedded):
    body = b'{"events": [{"event_id": "x", "customer_id": "forged", "article_id": "1"}]}'
    assert embedded.http.post("/v1/events", content=body, headers={"Content-Type": "text/plain"}).status_code == 415


def test_stated_limits_are_refused(embedded):
    Image.new("1", (8000, 8000)).save(huge := io.BytesIO(), "PNG")
    as_json = {"Content-Type": "application/json"}
    replies = [
        embedded.http.get("/v1/customers/a/recommendations?k=501"),
        embedded.http.post("/v1/recommendations", json={"customers": [{}] * 101}),
        embedded.http.post(
            "/v1/events", json={"events": [{"event_id": "a", "customer_id": "a", "article_id": "a"}] * 1001}
        ),
        embedded.http.post("/v1/photos/similar", files={"photo": huge.getvalue()}),
        embedded.http.post("/v1/photos/similar", files={"photo": b"no picture"}),
        embedded.http.post("/v1/events", content=iter([b" " * 2**20] * 16 + [b"{}"]), headers=as_json),
        embedded.http.post("/v1/events", content=b" " * (16 * 2**20 + 1), headers=as_json),
    ]
    assert [reply.status_code for reply in replies] == [422] * 5 + [413] * 2
    assert {reply.headers["content-type"] for reply in replies} == {"application/problem+json"}


def test_16_mib_pass_between_deployments_and_60_kb_through_the_proxy(embedded, built):
    def filled(body):
        return {"content": body.ljust(16 * 2**20), "headers": {"Content-Type": "application/json"}}

    photo = built.picture(built.tops[0]).ljust(16 * 2**20 - 1000, b"\0")
    assert len(embedded.ask("POST", "/v1/photos/similar", files={"photo": photo})["items"]) == 12
    edit = json.dumps({"articles": [{"article_id": built.tops[0]}]}).encode()
    assert embedded.ask("PATCH", "/v1/articles", **filled(edit)) == {"articles": 1}
    batch = json.dumps({"customers": [{}] * 100, "k": 300, "details": True}).encode()
    assert len(embedded.ask("POST", "/v1/recommendations", **filled(batch))["results"]) == 100
    assert len(embedded.ids("/v1/customers/a/recommendations", exclude=["x" * 50] * 1000)) == 12


def test_an_escaped_id_passes_the_proxy_whole(embedded, built):
    embedded.record(customer := "two\nlines/history", built.tops[0])
    assert embedded.history(customer) == [(built.tops[0], 1)]
    embedded.ask("DELETE", "/v1/customers/two%0Alines%2Fhistory")
    assert embedded.history(customer) == []


def test_replicas_and_the_proxy_run_at_the_servers_own_priority(embedded):
    serving = [p for p in embedded.processes() if re.search("ServeReplica|haproxy$", "".join(p.cmdline()[:1]))]
    assert len(serving) >= 5
    assert {process.nice() for process in serving} == {psutil.Process().nice()}


def test_overload_is_shed_and_passes(embedded, built):
    async def flood():
        limits = httpx.Limits(max_connections=400)
        async with httpx.AsyncClient(base_url=embedded.url, limits=limits, timeout=120, trust_env=False) as client:
            return await asyncio.gather(*(client.get(f"/v1/articles/{built.tops[0]}/outfit") for _ in range(400)))

    replies = asyncio.run(flood())
    assert {reply.status_code for reply in replies} == {200, 503}
    assert {reply.headers["retry-after"] for reply in replies if reply.status_code == 503} == {"1"}
    assert len(embedded.ids("/v1/customers/a/recommendations")) == 12


def test_schemathesis_finds_no_server_error_or_schema_mismatch(production, built, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{production.url}/openapi.json",
        "--checks",
        checks,
    ]
    options = [
        "--phases",
        "fuzzing",
        "--max-examples",
        "25",
        "--seed",
        "1",
        "--header",
        f"Authorization: Bearer {production.keys['admin']}",
    ]
    done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stdout[-6000:]
