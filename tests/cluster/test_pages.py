"""The console, and the examples in the API's manual."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from browsers import chromium
from support import program

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = (DOCS / "api.md").read_text()


@pytest.fixture
def page():
    with chromium() as browser:
        yield browser.new_page()


def panel(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))


def test_a_walk_through_the_console(embedded, built, page, tmp_path):
    faults, requested, markup = [], [], '<img src=x onerror="throw 1">'
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: requested.append(request.url))
    embedded.ask("PATCH", f"/v1/articles/{built.bottoms[3]}", json={"prod_name": markup})
    page.goto(embedded.url)
    page.get_by_role("searchbox").fill("<img")
    page.get_by_role("button", name="Search").click()
    expect(page.locator(".card")).to_have_text([markup])
    page.locator(".card a").click()
    expect(panel(page, "Goes with it").locator(".card")).to_have_count(12)
    expect(panel(page, "Whole outfits").locator(".look")).to_have_count(3)
    expect(page.locator(".look img").first).to_have_js_property("naturalWidth", 168)

    panel(page, "Goes with it").get_by_role("button", name="Copy as curl").click()
    line = panel(page, "Goes with it").locator("pre").inner_text()
    program("curl")
    assert len(json.loads(subprocess.check_output(line, shell=True, stderr=subprocess.DEVNULL))["items"]) == 12

    page.locator("input[type=file]").set_input_files(built.shop / "images" / f"{built.tops[0]}.jpg")
    expect(panel(page, "Your photo")).to_be_visible()
    expect(panel(page, "Look-alikes").locator(".card")).to_have_count(12)
    page.get_by_role("combobox", name="Audience").select_option("men")
    expect(panel(page, "Your photo")).to_contain_text("top, men")
    panel(page, "Look-alikes").get_by_role("button", name="Copy as curl").click()
    line = panel(page, "Look-alikes").locator("pre").inner_text()
    reply = subprocess.check_output(line, shell=True, stderr=subprocess.DEVNULL, cwd=built.shop / "images")
    assert json.loads(reply)["garment"]["audience"] == "men"
    Image.new("RGB", (200, 300), "white").save(tmp_path / "blank.png")
    page.locator("input[type=file]").set_input_files(tmp_path / "blank.png")
    expect(panel(page, "Look-alikes")).to_contain_text("The picture is blank")
    expect(page.locator("canvas")).to_have_js_property("width", 200)

    page.get_by_role("link", name="Customers").click()
    page.locator(".ids a").first.click()
    expect(panel(page, "History").locator("small").first).to_contain_text(" on ")
    expect(panel(page, "Recommended").locator("small")).to_have_count(18)

    page.get_by_role("link", name="Trial").click()
    page.get_by_role("button", name="Buy").first.click()
    expect(panel(page, "Bought").locator(".card")).to_have_count(1)
    expect(panel(page, "Recommended")).to_contain_text("bought on 21 September")
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375

    page.get_by_role("link", name="Releases").click()
    expect(page.locator(".release")).to_contain_text([f"{built.report['name']} · live"])
    assert faults == []
    assert [url for url in requested if not url.startswith((embedded.url, "blob:", "data:"))] == []


def test_the_api_reference_takes_a_key_and_loads_nothing_from_elsewhere(production, page):
    elsewhere = []
    page.route(
        lambda url: not url.startswith(production.url),
        lambda route: (elsewhere.append(route.request.url), route.abort()),
    )
    page.goto(f"{production.url}/docs")
    expect(page.get_by_text("/v1/events", exact=True)).to_be_visible()
    expect(page.get_by_role("button", name="Authorize", exact=True)).to_be_visible()
    assert elsewhere == []


def test_the_manuals_shell_examples_run(embedded, built, tmp_path):
    program("curl")
    (tmp_path / "photo.jpg").write_bytes(built.picture(built.bottoms[0]))
    setup, *examples = re.findall(r"```sh\n(.*?)```", MANUAL + (DOCS / "placements.md").read_text(), re.DOTALL)
    names = {"URL": embedded.url, "CUSTOMER": built.buyers[-1], "ARTICLE": built.bottoms[-1]}
    assert set(re.findall(r"(\w+)=", setup)) == set(names)
    assert len(examples) > 5
    for example in examples:
        script = f'set -e; curl() {{ command curl --silent --fail-with-body "$@"; echo; }}\n{example}'
        output = subprocess.check_output(["bash", "-c", script], env=os.environ | names, cwd=tmp_path, text=True)
        assert all(json.loads(line) for line in output.splitlines())


def test_the_manuals_python_example_runs_without_a_warning(built):
    (example,) = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    command = [sys.executable, "-c", example.replace(".outfitter-demo", str(built.copy()))]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr, len(done.stdout.splitlines())) == (0, "", 5)
