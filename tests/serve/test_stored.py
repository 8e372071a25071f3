"""A synthetic home in format 1, with the replies that it gave when it was written. It must never be rewritten.

It holds a release with CRAFT, a customer view of the shop's own, events, edits, an added article and an erasure.
The networks' weights were rounded before they were saved, so that it compresses.
"""

import json

from local_server import LocalServer
from support import eventually, format_1_home


def test_a_home_in_format_1_serves_what_it_served_then(tmp_path):
    format_1_home(tmp_path)
    expected = json.loads((tmp_path / "replies.json").read_text())
    with LocalServer(tmp_path / "home") as server:
        # `serve` loads an upgraded home's online store before it answers. Here the writer does, a moment later.
        eventually(lambda: not server.replica.recommender.degraded(), 60)
        replies = {path: server.ask("GET", path) for path in expected}
    assert {path: [item["article_id"] for item in reply["items"]] for path, reply in replies.items()} == expected
    assert [reply["degraded"] for reply in replies.values()] == [[]] * len(expected)
