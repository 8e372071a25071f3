"""What other callers notice while something is slow or stuck."""

import itertools
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx
from load import burst, get, post

SECONDS, PER_SECOND, UPDATED = 4, 20, 200_000
FORM = "multipart/form-data; boundary=x"


def beside_trouble(bench):
    bench.serve()
    photo = b'--x\r\nContent-Disposition: form-data; name="photo"; filename="p"\r\n\r\n%b\r\n--x--\r\n' % bytes(
        5 * 2**20
    )
    upload, ids = post("/v1/photos/similar", photo, FORM), itertools.islice(itertools.cycle(bench.view.ids), UPDATED)
    troubles = {
        "nothing": ExitStack(),
        "130 stalled uploads": _sending(bench, [upload[:200]] * 130),
        "50 uploads of 5 MiB": _sending(bench, [upload] * 50),
        "a malformed stock update": _updating(bench, [{"id": "1", "price": "x"}] * UPDATED, 422),
        "a valid stock update": _updating(bench, [{"article_id": name, "price": 9.5} for name in ids], 200),
        "40 outfits of a frozen `search`": _outfits_of_frozen_search(bench),
    }
    others = {
        "personal": bench.personal(),
        "batch": itertools.repeat(post("/v1/recommendations", b'{"customers": [{}]}')),
        "events": bench.events(1),
    }
    for name, trouble in troubles.items():
        with ThreadPoolExecutor(len(others)) as pool:
            bursts = [pool.submit(burst, bench.port, asked, 1, SECONDS, PER_SECOND) for asked in others.values()]
            with trouble:
                found = zip(others, (running.result() for running in bursts), strict=True)
                times = [f"{kind} p50 {its.p50_ms:.1f} ms, slowest {its.slowest_ms:.0f} ms" for kind, its in found]
                ready = httpx.get(f"http://127.0.0.1:{bench.port}/readyz", timeout=60, trust_env=False)
        yield f"beside {name}: {'; '.join(times)}; /readyz {1000 * ready.elapsed.total_seconds():.0f} ms"


@contextmanager
def _sending(bench, requests):
    with ExitStack() as stack:
        for request in requests:
            stack.enter_context(socket.create_connection(("127.0.0.1", bench.port), 60)).sendall(request)
        yield


def _updating(bench, rows, status):
    body, headers = json.dumps({"articles": rows}), {"Content-Type": "application/json"}

    @contextmanager
    def sending():
        url = f"http://127.0.0.1:{bench.port}/v1/articles"
        assert httpx.patch(url, content=body, headers=headers, timeout=120, trust_env=False).status_code == status
        yield

    return sending()


@contextmanager
def _outfits_of_frozen_search(bench):
    (search,) = (found for found in bench.server.children(True) if "".join(found.cmdline()[:1]).endswith(":search"))
    search.suspend()
    try:
        with _sending(bench, [get(f"/v1/articles/{bench.bottoms[0]}/outfit")] * 40):
            yield
    finally:
        search.resume()
