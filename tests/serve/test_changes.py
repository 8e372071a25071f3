from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from support import eventually

ODD_IDS = ["two\nlines", "ends\n", "a/b", "c1/history", "c1/picture", "100%", "%2F", "..", " ?#+é ", "x" * 256]


def escaped(name):
    return quote(name, safe="").replace(".", "%2E")


def attributes(server, article):
    (item,) = server.ask("POST", "/v1/rank", json={"article_ids": [article], "details": True})["items"]
    return item["attributes"]


def test_a_stock_update_applies_an_articles_edits_in_order(local):
    edits = [
        {"article_id": "a1", "price": 5, "prod_name": "First", "attributes": {"colour": "red", "fit": "slim"}},
        {"article_id": "a2", "available": False},
        {"article_id": "a1", "prod_name": "Second", "attributes": {"Colour": "blue", "sleeve": "long"}},
        {"article_id": "a2", "price": 7},
        {"article_id": "a1", "attributes": {"colour": "green"}},
    ]
    assert local.ask("PATCH", "/v1/articles", json={"articles": edits}) == {"articles": 2}
    expected = {"price": 5, "prod_name": "Second", "colour": "green", "fit": "slim", "sleeve": "long"}
    assert attributes(local, "a1").items() >= expected.items()
    assert "a2" not in local.ids("/v1/customers/c2/recommendations", k=500)


def test_every_id_that_can_be_recorded_can_be_asked_about_and_erased(local):
    stranger = local.ids("/v1/customers/stranger/recommendations")
    for name in ODD_IDS:
        path = f"/v1/customers/{escaped(name)}"
        local.record(name, "a7")
        assert local.ids(f"{path}/history") == ["a7"]
        assert local.ids(f"{path}/recommendations") != stranger
        local.ask("DELETE", path)
        assert local.ids(f"{path}/history") == []
        assert local.record(name, "a7")["ignored"] == 1
    assert local.history("c1")


def test_every_id_that_can_be_added_can_be_asked_about_and_edited(local):
    for name in ODD_IDS:
        path = f"/v1/articles/{escaped(name)}"
        assert local.http.put(path, json={"price": 1}).status_code == 201
        local.ask("PATCH", path, json={"price": 2})
        assert attributes(local, name)["price"] == 2
        assert len(local.ids(f"{path}/complements")) == 12


def test_ids_that_only_the_shops_files_can_hold_work_too(local):
    customer, article = "c" * 300, "a" * 300
    assert local.ids(f"/v1/customers/{customer}/history") == [article]
    assert local.ids(f"/v1/articles/{article}/complements", customer_id=customer)
    local.ask("PATCH", f"/v1/articles/{article}", json={"price": 2})
    local.ask("PATCH", "/v1/articles", json={"articles": [{"article_id": article, "price": 3}]})
    assert attributes(local, article)["price"] == 3
    local.ask("DELETE", f"/v1/customers/{customer}")
    assert local.history(customer) == []


def test_a_path_with_more_than_an_id_changes_nothing(local):
    for suffix in ("/history", "/recommendations", "/events", "/"):
        reply = local.http.delete(f"/v1/customers/c1{suffix}")
        assert (reply.status_code, "send it as %2F" in reply.json()["detail"]) == (422, True)
    assert local.http.delete("/v1/customers/caf%E9").status_code == 422
    assert local.http.put("/v1/articles/a1/picture", json={}).status_code == 422
    assert local.http.patch("/v1/articles/a1/picture", json={"available": False}).status_code == 404
    assert local.http.get("/v1/customers/c1%2Fhistory").status_code == 405
    assert local.history("c1")
    assert len(local.ids("/v1/customers/c1/recommendations", k=500)) == 51


def test_every_body_has_an_example_that_works_and_does_no_harm(local):
    def seen():
        items = local.get("/v1/customers/c1/recommendations", k=500, details=True)["items"]
        return [{name: item["attributes"].get(name) for name in ("article_id", "prod_name", "price")} for item in items]

    before, schema, sent = seen(), local.get("/openapi.json"), 0
    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
                (example,) = schema["components"]["schemas"][body["schema"]["$ref"].rpartition("/")[2]]["examples"]
                local.ask(
                    method, path.format(article_id="new" if method == "put" else "a1", name="api-example"), json=example
                )
                sent += 1
    assert (sent, seen()) == (10, before)


def test_edits_that_are_sent_to_the_writer_together_each_get_their_own_answer(local):
    def reprice(name):
        return local.http.patch(f"/v1/articles/{name}", json={"price": len(name)}).status_code

    with ThreadPoolExecutor() as pool:
        with local.frozen("writer"):
            answers = pool.map(reprice, ["a1", "lost", "a22", "a3"])
            eventually(lambda: local.replica.queues.edits.waiting == 4, 30)
        assert list(answers) == [200, 404, 200, 200]
    assert [attributes(local, name)["price"] for name in ("a1", "a22", "a3")] == [2, 3, 2]


def test_a_view_is_in_the_visitors_next_reply_and_in_what_is_trending(local):
    for name in ODD_IDS:
        local.record(None, "a7", type="click", visitor_id=name)
        items = local.get(f"/v1/visitors/{escaped(name)}/recommendations", k=500)["items"]
        assert [item["article_id"] for item in items if item["reason"].startswith("viewed on")] == ["a7"]
    assert local.ids("/v1/trending", k=1) == ["a7"]
    assert (
        local.get("/v1/articles/a1/similar", visitor_id="a/b")["items"] != local.get("/v1/articles/a1/similar")["items"]
    )
    assert len(local.ids("/v1/best-sellers")) == len(local.ids("/v1/new-arrivals")) == 12
