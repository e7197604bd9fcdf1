"""The starters, checks and learners, in Chromium with an empty cache, served from this machine."""

import shutil
import time
from functools import partial
from http.server import ThreadingHTTPServer
from threading import Thread

from playwright.sync_api import sync_playwright

from tests.book import MAIN_LINE, SITE
from tests.exercises import exercises
from tests.site.box import Box
from tests.site.conftest import Quiet
from tests.site.test_playground import STARTERS, opened


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def measure():
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=SITE))
    with server, sync_playwright() as playwright:
        Thread(target=server.serve_forever, daemon=True).start()
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        site = f"http://127.0.0.1:{server.server_port}"
        playground = opened(page, f"{site}/book/playground.html")
        for name, code in {"loading Python": "import hfrl_lib", **STARTERS}.items():
            yield f"The playground: {name.lower()}", f"{seconds(playground.run, code):.1f} s"
        loads, checks, learners = [], [], []
        for chapter in MAIN_LINE:
            page.goto(f"{site}/{chapter}.html")
            page.evaluate("async () => { await MathJax.startup.promise }")
            boxes = {Box(page, f"Your code for Exercise {x.number}"): x for x in exercises(chapter)}
            loads.append(seconds(next(iter(boxes)).run))
            checks += [seconds(box.check, exercise.answer) for box, exercise in boxes.items()]
            learners.append(seconds(Box(page, "The learner's code").run))
        rows = {"starting Python again": loads, "a check": checks, "a learner": learners}
        for name, times in rows.items():
            yield f"In a chapter's page: {name}", f"{min(times):.1f} to {max(times):.1f} s"
        server.shutdown()
