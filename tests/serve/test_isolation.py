"""Work that is slow or stuck holds up only its own kind."""

import socket
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPResponse

import pytest

from outfitter_serve.web import receiving
from support import eventually

FORM = "multipart/form-data; boundary=x"
PHOTO = b'--x\r\nContent-Disposition: form-data; name="photo"; filename="p"\r\n\r\nno picture\r\n--x--\r\n'


@contextmanager
def sent(server, count, request, body=b"", media_type="application/json", missing=0):
    """Connections on which the request is sent, all but the `missing` bytes of its body."""
    head = f"{request} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: {media_type}\r\n"
    with ExitStack() as stack:
        connections = [
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 60)) for _ in range(count)
        ]
        for connection in connections:
            connection.sendall(f"{head}Content-Length: {len(body) + missing}\r\n\r\n".encode() + body)
        yield connections


def status(connection):
    with closing(HTTPResponse(connection)) as reply:
        reply.begin()
        return reply.status


def assert_reads_are_answered(server):
    assert len(server.ids("/v1/customers/c1/recommendations")) == 12
    assert len(server.ask("POST", "/v1/recommendations", json={"customers": [{}]})["results"]) == 1
    assert server.ids("/v1/articles", q="a49") == ["a49"]
    assert "no readable picture" in server.http.get("/v1/articles/a1/picture").text
    assert server.get("/readyz")["release"]


@pytest.mark.parametrize(
    ("deployment", "queue", "asked", "answer"),
    [
        ("search", "outfits", ["GET /v1/articles/a1/outfit"], 200),
        ("photos", "photos", ["POST /v1/photos/similar", PHOTO, FORM], 422),
        ("photos", "additions", ["PUT /v1/articles/new", b'{"picture": "AAAA"}'], 422),
        # Only the writer can know that this is malformed, because `api` parses no change.
        ("writer", "stock_updates", ["PATCH /v1/articles", b'{"articles": [1]}'], 422),
    ],
)
def test_128_requests_of_a_kind_may_wait_and_hold_up_no_other_kind(local, deployment, queue, asked, answer):
    with ExitStack() as stack:
        with local.frozen(deployment):
            waiting = stack.enter_context(sent(local, 128, *asked))
            eventually(lambda: getattr(local.replica.queues, queue).waiting == 128, 30)
            with sent(local, 1, *asked) as (one_more,):
                assert status(one_more) == 503
            assert_reads_are_answered(local)
            if deployment != "writer":
                assert local.record("c1", "a1")["accepted"] == 1
        assert {status(connection) for connection in waiting} == {answer}


def test_stalled_uploads_hold_up_nobody_and_the_oldest_give_way(local):
    with sent(local, 1, "POST /v1/events", missing=100) as (oldest,):
        eventually(lambda: any(receiver.arriving for receiver in list(local.replica.receivers.values())), 30)
        with sent(local, receiving.MAX_ARRIVING, "POST /v1/events", missing=100):
            assert status(oldest) == 408
            assert_reads_are_answered(local)
            assert local.record("c1", "a1")["accepted"] == 1


def test_a_body_has_a_deadline(local, monkeypatch):
    monkeypatch.setattr(receiving, "DEADLINE_S", 0.1)
    with sent(local, 1, "POST /v1/photos/similar", PHOTO[:20], FORM, missing=100) as (stalled,):
        assert status(stalled) == 408


def test_large_bodies_take_bounded_memory_and_small_ones_still_pass(local, monkeypatch):
    monkeypatch.setattr(receiving, "MAX_HELD_BYTES", 2**20)
    body, headers = b'{"article_ids": ["a1"]}', {"Content-Type": "application/json"}

    def ranked(size):
        return local.http.post("/v1/rank", content=body.ljust(size), headers=headers).status_code

    with local.frozen("photos"), sent(local, 1, "POST /v1/rank", body.ljust(2**20)):
        eventually(lambda: local.replica.queues.long_requests.waiting, 30)
        assert [ranked(2**19), ranked(0)] == [503, 200]
    eventually(lambda: ranked(2**20) == 200, 30)
