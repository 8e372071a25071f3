"""Every request here goes to this file's own servers on loopback."""

import io
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image

from exports import variant
from outfitter.importers.pictures.addresses import is_public
from outfitter.importers.pictures.download import PRIVATE, Limits, download
from outfitter.shop import read_shop

Image.new("RGB", (8, 8), "red").save(buffer := io.BytesIO(), "PNG")
PICTURE = buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        kind, _, rest = self.path[1:].partition("/")
        is_busy = kind == "busy" and self.server.asked.count(self.path) == 1
        self.send_response(429 if is_busy else {"to": 302, "loop": 302, "missing": 404}.get(kind, 200))
        self.send_header("Location", rest if kind == "to" else self.path)
        self.end_headers()
        with suppress(ConnectionError):
            while kind == "slow" and not self.server.closing.wait(0.02):
                self.wfile.write(b"x")
            self.wfile.write({"page": b"<html>", "large": b"x" * 200_000, "cut": PICTURE[:45]}.get(kind, PICTURE))

    def log_message(self, *_):
        pass


@contextmanager
def serving(host):
    with ThreadingHTTPServer((host, 0), Handler) as server:
        server.asked, server.closing, server.url = [], threading.Event(), f"http://{host}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def server():
    with serving("127.0.0.1") as started:
        yield started


def products(*urls):
    return [variant(f"p{number}", "", "S", title="P", Image_Src=url) for number, url in enumerate(urls)]


def test_which_addresses_are_public():
    private = (
        "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.9 100.64.0.1 192.0.0.99 224.0.0.1 255.255.255.255 "
        ":: ::1 fe80::1%lo fd00::1 fec0::1 ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::"
    )
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, ["93.184.216.34", "2606:2800::1", "::ffff:93.184.216.34", "64:ff9b::5db8:d822"]))


def test_local_addresses_are_refused_unless_allowed(run, server):
    report = run(products(f"{server.url}/a.png"), pictures=True)
    assert server.asked == []
    assert [cause for cause in report.left_out if PRIVATE in cause]


def test_a_redirect_is_checked_like_the_first_address(server, tmp_path):
    with serving("127.0.0.2") as inner:
        url = f"{server.url}/to/{inner.url}/a.png"
        assert download({url: tmp_path / "a"}, Limits(may_reach="127.0.0.1".__eq__)) == {url: PRIVATE}
        assert (len(server.asked), inner.asked) == (1, [])
        assert download({url: tmp_path / "a"}, Limits(may_reach=lambda _: True)) == {}


def test_each_failure_has_its_cause_and_leaves_no_file(server, tmp_path):
    causes = {
        "missing": "the server answered 404",
        "page": "it is not a readable picture",
        "cut": "it is not a readable picture",
        "large": "it is over 0.1 MB",
        "loop": "it redirects too often",
        f"to/file://{tmp_path}/own.png": "it is not an HTTP address",
    }
    targets = {f"{server.url}/{path}": tmp_path / str(number) for number, path in enumerate(["busy", *causes])}
    failures = download(targets, Limits(may_reach="127.0.0.1".__eq__, megabytes=0.1, pauses=(0,)))
    assert failures == {f"{server.url}/{path}": cause for path, cause in causes.items()}
    assert [path.name for path in tmp_path.iterdir()] == ["0.png"]


def test_only_what_is_lacking_is_downloaded_and_own_pictures_come_first(run, server):
    export = products(*(f"{server.url}/{path}" for path in ("a.jpg", "a.jpg", "missing", "own.jpg")))
    (run.shop / "images").mkdir(parents=True)
    (run.shop / "images" / "p3.png").write_bytes(PICTURE)
    for _ in range(2):
        run(export, pictures=True, allow_private=True)
    assert sorted(server.asked) == ["/a.jpg", "/missing", "/missing"]
    (run.shop / "images" / "p1.png").write_bytes(PICTURE)
    run(export)
    downloaded, *others = run.cells("articles", "image")
    assert (run.shop / downloaded).read_bytes() == PICTURE
    assert others == ["images/p1.png", "", "images/p3.png"]
    assert read_shop(run.shop).articles["image"].count() == 3


def test_paths_are_found_in_the_folder_or_under_a_url(run, server):
    (run.shop / "images" / "m").mkdir(parents=True)
    (run.shop / "images" / "m" / "here.png").write_bytes(PICTURE)
    run(products("/m/here.png", "/m/there.png"), pictures=True, pictures_from=f"{server.url}/media", allow_private=True)
    assert server.asked == ["/media/m/there.png"]
    assert read_shop(run.shop).articles["image"].count() == 2


def test_a_server_that_never_answers_in_time_is_given_up(server, tmp_path):
    targets = {f"{server.url}/slow/{number}": tmp_path / str(number) for number in range(50)}
    limits = Limits(may_reach="127.0.0.1".__eq__, seconds=0.1, at_once=1, timeouts=2)
    causes = list(download(targets, limits).values())
    assert causes == ["it took over 0.1 s"] * 2 + ["its server does not answer in time"] * 48
