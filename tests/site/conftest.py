import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

from tests.book import SITE


def sampled(pages, *prefixes):
    """`pages` as parameters. A chapter that begins with none of `prefixes` is `exhaustive`."""
    kept = ("book/", *(f"chapters/{prefix}_" for prefix in prefixes))
    return [
        pytest.param(x, marks=[pytest.mark.exhaustive] * (not x.startswith(kept))) for x in pages
    ]


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def browser():
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    found = map(shutil.which, names)  # the first needs a third less time
    chromium = next(filter(None, found), None) or pytest.fail(
        "install Chromium, and put it on PATH"
    )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture(scope="session")
def site():
    """The site's address. It is served under a sub-path, as on GitHub Pages."""
    assert (SITE / "index.html").exists(), "run `make book` first"
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=SITE.parent)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{SITE.name}"
        server.shutdown()


@pytest.fixture
def faults():
    return []


@pytest.fixture
def page(browser, faults):
    """A tab that notes every error, and stops and notes every request that would leave."""

    def leaves(url):
        return url.startswith("http") and urlsplit(url).hostname != "127.0.0.1"

    def stop(route):
        faults.append(f"request to {route.request.url}")
        route.abort()

    size = {"width": 1280, "height": 900}
    with browser.new_context(viewport=size, reduced_motion="reduce") as context:
        context.route(leaves, stop)
        tab = context.new_page()
        tab.set_default_timeout(120_000)
        tab.on("pageerror", lambda error: faults.append(str(error)))
        tab.on("console", lambda line: line.type == "error" and faults.append(line.text))
        yield tab


@pytest.fixture
def quick(page, faults):
    """The same tab with no MathJax, which takes most of a page's time. It must meet no error."""
    page.context.route("**/mathjax/*.js", lambda route: route.fulfill(body=""))
    yield page
    assert faults == []
