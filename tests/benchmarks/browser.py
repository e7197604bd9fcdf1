"""The playground's starters, in Chromium with an empty cache, served from this machine."""

import shutil
import time
from functools import partial
from http.server import ThreadingHTTPServer
from threading import Thread

from playwright.sync_api import sync_playwright

from tests.book import SITE
from tests.site.conftest import Quiet
from tests.site.test_playground import STARTERS, Playground


def measure():
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=SITE))
    with server, sync_playwright() as playwright:
        Thread(target=server.serve_forever, daemon=True).start()
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        playground = Playground(page, f"http://127.0.0.1:{server.server_port}/book/playground.html")
        for name, code in {"loading Python": "import hfrl_lib", **STARTERS}.items():
            start = time.perf_counter()
            playground.run(code)
            yield f"The playground: {name.lower()}", f"{time.perf_counter() - start:.1f} s"
        server.shutdown()
