"""The study's page, in a browser."""

import socket
import threading

import pytest
import uvicorn
from playwright.sync_api import expect

from browsers import chromium
from outfitter_serve.study import study_app


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, study):
    """Anna Li's first trial."""
    server = uvicorn.Server(uvicorn.Config(study_app(study), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with browser.new_context() as context:
                page = context.new_page()
                page.goto(f"http://127.0.0.1:{listener.getsockname()[1]}")
                page.get_by_label("Your name").fill("Anna Li")
                with page.expect_navigation():
                    page.get_by_role("button", name="Start").click()
                yield page
        finally:
            server.should_exit = True
            thread.join()


def save_button(page):
    return page.get_by_role("button", name="Save")


def answer(page, label):
    page.get_by_role("checkbox", name=label).check()
    with page.expect_navigation():
        save_button(page).click()


def test_back_puts_no_ticks_on_another_trial(page, saved):
    answer(page, "top 2")
    page.go_back()
    expect(page.locator("header")).to_contain_text("1 of 3 done")
    assert page.locator(":checked").count() == 0
    answer(page, "top 3")
    assert saved() == [[1], [2]]


def test_a_second_click_on_save_answers_nothing(page, saved):
    box = save_button(page).bounding_box()
    answer(page, "top 2")
    page.mouse.click(box["x"] + 9, box["y"] + 9)
    page.wait_for_load_state("networkidle")
    assert saved() == [[1]]


def test_nothing_goes_is_an_answer_that_excludes_the_tops(page, saved):
    page.get_by_label("Nothing goes").check()
    answer(page, "top 1")
    page.get_by_role("checkbox", name="top 2").check()
    answer(page, "Nothing goes")
    assert saved() == [[], [0]]


def test_an_old_tab_overwrites_no_answer(page, saved):
    old = page.context.new_page()
    old.goto(page.url)
    answer(page, "top 1")
    answer(old, "top 3")
    assert saved() == [[0]]
    expect(old.get_by_role("alert")).to_contain_text("your first answer stands")
    old.get_by_role("link", name="Go on").click()
    expect(old.locator("header")).to_contain_text("Anna Li: 1 of 3 done")


def test_a_trial_cannot_be_saved_until_its_pictures_have_loaded(page, saved):
    page.route("**/tops/1", lambda route: route.abort())
    page.reload()
    page.get_by_role("checkbox", name="top 1").check()
    assert save_button(page).is_disabled()
    expect(page.get_by_role("alert")).to_contain_text("A picture did not load")
    page.unroute("**/tops/1")
    page.reload()
    answer(page, "top 3")
    assert saved() == [[2]]
