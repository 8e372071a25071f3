"""Each limit of docs/api.md from both sides, and what errors look like. The proxy's are in cluster/test_safety.py."""

import base64
import io
import logging

import pytest
from PIL import Image
from pydantic import ValidationError

from outfitter.errors import NotFoundError, UnavailableError
from outfitter.recommend import writer
from outfitter_serve.web.bodies import Batch, Events, Ranking, StockUpdate
from support import eventually

AS_JSON = {"Content-Type": "application/json"}
PROBLEM = "application/problem+json"


def test_lists_in_bodies_may_be_as_long_as_their_limit(local):
    event = {"event_id": "e", "customer_id": "new", "article_id": "a1"}
    for method, path, field, item, limit in [
        ("POST", "/v1/recommendations", "customers", {"customer_id": "c1"}, 100),
        ("POST", "/v1/rank", "article_ids", "a1", 500),
        ("POST", "/v1/baskets/complements", "article_ids", "a1", 100),
        ("POST", "/v1/events", "events", event, 1000),
        ("PATCH", "/v1/articles", "articles", {"article_id": "a1", "available": True, "price": 19.99}, 200_000),
    ]:
        fitting, over = (local.http.request(method, path, json={field: [item] * n}) for n in (limit, limit + 1))
        assert (fitting.status_code, over.status_code) == (200, 422)
        assert f"body.{field}: List should have at most {limit} items" in over.json()["detail"]


def test_lists_may_be_as_long_as_their_limit(local):
    for path, limit in (("/v1/customers/c1/recommendations", 500), ("/v1/articles/a1/outfit", 10)):
        assert [local.http.get(path, params={"k": k}).status_code for k in (limit, limit + 1)] == [200, 422]


def test_a_body_may_have_16_mib_and_is_answered_as_a_short_one_is(local):
    for path, body in (("/v1/rank", b'{"article_ids": ["a1"]}'), ("/v1/recommendations", b'{"customers": [{}]}')):
        short, fitting, over = (
            local.http.post(path, content=iter([body.ljust(size)]), headers=AS_JSON | {"X-Request-Id": "same"})
            for size in (0, 16 * 2**20, 16 * 2**20 + 1)
        )
        assert (fitting.status_code, fitting.json(), over.status_code) == (200, short.json(), 413)


def test_a_picture_may_have_50_million_pixels(local):
    def status(height):
        Image.new("1", (10_000, height)).save(picture := io.BytesIO(), "PNG")
        return local.http.put("/v1/articles/new", json={"picture": base64.b64encode(picture.getvalue()).decode()})

    assert [status(height).status_code for height in (5000, 5001)] == [201, 422]


def test_articles_may_be_added_up_to_their_limit(local, monkeypatch):
    assert writer.MAX_ADDED == 10_000
    monkeypatch.setattr(writer, "MAX_ADDED", 2)
    assert [local.http.put(f"/v1/articles/{name}", json={}).status_code for name in "xyzy"] == [201, 201, 422, 200]


@pytest.mark.parametrize(
    ("kind", "given"),
    [
        (StockUpdate, {"articles": [{"id": "a1"}] * 5000}),
        (StockUpdate, {"articles": [{"article_id": "a1", "attributes": {str(n): n for n in range(5000)}}]}),
        (Events, {"events": [{str(n): n for n in range(5000)}]}),
        (Batch, {"customers": [{"history": [1] * 1000}] * 100}),
        (Ranking, {"article_ids": [1] * 500, "exclude": [1] * 1000}),
    ],
)
def test_validation_stops_at_the_first_faults(kind, given):
    with pytest.raises(ValidationError) as refusal:
        kind.model_validate(given)
    assert refusal.value.error_count() <= 2


def test_malformed_requests_get_their_cause(local):
    form = {"Content-Type": "multipart/form-data; boundary=x"}
    causes = {
        "The body is not JSON: Expecting": local.http.post("/v1/events", content=b"{", headers=AS_JSON),
        "The body is not JSON: maximum recursion": local.http.post("/v1/rank", content=b"[" * 9999, headers=AS_JSON),
        "The body is not a form": local.http.post("/v1/photos/similar", content=b"--x?", headers=form),
        "The form needs a file named `photo`": local.http.post("/v1/photos/similar", files={"picture": b"1"}),
        "The form has over 50 fields": local.http.post("/v1/photos/similar", files=[("photo", b"1")] * 51),
        "The picture cannot be used": local.http.post("/v1/photos/similar", files={"photo": b"1"}),
        "The query names over 50 options": local.http.get("/v1/articles", params={f"o{n}": 1 for n in range(51)}),
    }
    for cause, reply in causes.items():
        assert (reply.status_code, reply.json()["detail"][: len(cause)]) == (422, cause)


def test_an_error_takes_its_kinds_status_and_an_unexpected_one_is_a_problem_too(local, monkeypatch, caplog):
    def status(error):
        def fail(*_):
            raise error

        monkeypatch.setattr(local.replica.recommender, "recommendations", fail)
        reply = local.http.get("/v1/customers/c1/recommendations")
        assert reply.headers["content-type"] == PROBLEM
        return reply.json()["status"], "private" in reply.text

    assert status(type("Full", (UnavailableError,), {})("private")) == (503, True)
    assert status(type("Gone", (NotFoundError,), {})("private")) == (404, True)
    # Ray, if another test has imported it, keeps its own loggers from caplog. The log also follows the reply.
    monkeypatch.setattr("outfitter_serve.web.middleware.log", logging.getLogger(__name__))
    assert status(KeyError("private")) == (500, False)
    eventually(lambda: "KeyError: 'private'" in caplog.text, 30)
