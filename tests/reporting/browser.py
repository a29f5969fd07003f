"""Headless Chromium for tests of pages: `from tests.reporting.browser import browser, page`."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    assert program, "The tests of pages need Chromium on PATH (on Debian: apt-get install chromium)."
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    with watched_page(browser) as opened:
        yield opened


@contextmanager
def watched_page(browser, **settings):
    """A page on which a console error, a dialog, a missing file or a request to another host fails the test."""
    faults = []

    def refuse(route):
        faults.append(f"request to another host: {route.request.url}")
        route.abort()

    def dismiss(dialog):
        faults.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    context = browser.new_context(**settings)
    context.set_default_timeout(20_000)
    context.route(lambda url: urlsplit(url).hostname not in (None, "127.0.0.1"), refuse)
    opened = context.new_page()
    opened.on("console", lambda message: message.type == "error" and faults.append(message.text))
    opened.on("pageerror", lambda error: faults.append(str(error)))
    opened.on("dialog", dismiss)
    try:
        yield opened
    finally:
        context.close()
    assert not faults
