"""The playground, in a real browser. The site is served under a sub-path."""

import ast
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.book import CHAPTERS, SITE, cells, text

STARTERS = dict(
    re.findall(r"## (.*?)\n\n[^\n]*\n\n```python\n(.*?)```", text("book/playground"), re.S)
)
NUMBER = r"\d[\d,]*\.?\d*"


class Playground:
    def __init__(self, page, address):
        self.page, self.address = page, address
        self.box, self.status = page.get_by_label("Your code"), page.get_by_role("status")
        self.output = page.get_by_label("Output")
        page.goto(address)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def run(self, code=None):
        if code is not None:
            self.box.fill(code)
        self.press("Run")
        expect(self.status).to_contain_text(re.compile("Finished|error|failed"), timeout=300_000)
        return self.output.text_content()


@pytest.fixture
def playground(page, site, faults):
    yield Playground(page, f"{site}/book/playground.html")
    assert faults == []


def natively(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True)


def assert_alike(printed, expected):
    def numbers(lines):
        return [float(number.replace(",", "")) for number in re.findall(NUMBER, lines)]

    assert re.sub(NUMBER, "", printed) == re.sub(NUMBER, "", expected)
    assert numbers(printed) == pytest.approx(numbers(expected), rel=1e-9) and numbers(printed)


@pytest.mark.parametrize("name", STARTERS)
def test_a_starter_prints_what_the_native_library_does(playground, page, name):
    page.get_by_role("navigation", name="Starters").get_by_text(name).click()
    expect(playground.box).to_have_value(STARTERS[name])
    printed = playground.run()
    assert_alike(printed, natively(STARTERS[name]))
    totals = re.findall(r"\d+\.\d", printed) if "hf.run" in STARTERS[name] else []
    key = " ".join(page.locator(".hfrl-playground figure li").all_inner_texts())
    assert sorted(re.findall(r"\d+\.\d", key)) == sorted(totals)
    assert page.locator(".hfrl-playground polyline").count() == len(totals)


def test_the_starters_are_the_four_that_the_chapters_link_to():
    linked = {re.search(r"playground\.md#([\w-]+)", text(chapter))[1] for chapter in CHAPTERS}
    assert linked == {name.lower().replace(" ", "-") for name in STARTERS} and len(linked) == 4

    def statements(code):
        return {ast.dump(node) for node in ast.parse(code).body}

    chapter_0 = "\n".join(cell.source for cell in cells(CHAPTERS[0], "code"))
    assert statements(STARTERS["A first learner"]) <= statements(chapter_0)


def test_counts_go_past_32_bits(playground):
    code = """import hfrl_lib as hf
for agent in (hf.HorizonFree(learn_rewards=True), hf.MVP(), hf.UCBVI(), hf.Uniform()):
    result = hf.run(agent, hf.envs.river(10**12), 2)
    print(result.counts.sum(), round(result.regret.sum(), 5))"""
    assert_alike(playground.run(code), natively(code))


def test_errors_are_readable_and_output_stays_text(playground, page):
    assert playground.run("x = 1\nif x\n    pass").splitlines() == [
        '  File "your code", line 2', "    if x", "        ^", "SyntaxError: expected ':'"
    ]  # fmt: skip
    printed = playground.run("import hfrl_lib as hf\nprint('before')\nhf.envs.lock(3)")
    assert printed.startswith(
        'before\nTraceback (most recent call last):\n  File "your code", line 3'
    )
    assert "hf.envs.lock(3)" in printed and "horizon must be from 10" in printed
    assert "only NumPy and hfrl_lib" in playground.run("from hfrl_lib import plots")
    assert "NameError" in playground.run("print(hf)")  # each run starts afresh

    markup = "<img src=x onerror=alert(1)> \\(x\\)"
    named = f"import hfrl_lib as hf\nagent = type({markup!r}, (hf.Uniform,), {{}})()\n"
    assert playground.run(f"{named}hf.run(agent, hf.envs.race(10), 1); print({markup!r})") == (
        f"{markup}\n"
    )
    expect(page.locator(".hfrl-playground figure li")).to_contain_text(markup)
    assert page.locator(".hfrl-playground :is(img, mjx-container)").count() == 0


def test_an_endless_loop_shows_progress_and_can_be_stopped(playground, page):
    playground.box.fill("import hfrl_lib as hf\nhf.run(hf.RMIS(), hf.envs.lock(1e9), 10**6)")
    playground.press("Run")
    expect(page.locator(".hfrl-progress")).to_contain_text("of 1000000", timeout=120_000)
    playground.press("Stop")
    expect(playground.status).to_have_text("Stopped.")

    playground.box.fill("while True:\n    print('again')")
    playground.press("Run")
    expect(playground.output).to_contain_text("Output stops after", timeout=120_000)
    playground.box.fill("print(6 * 7)")  # the page still answers
    playground.press("Stop")
    assert playground.run() == "42\n"


def test_edits_survive_and_a_shared_link_waits_for_run(playground, page):
    requested = []
    page.context.on("request", lambda request: requested.append(request.url))
    starter, mine = playground.box.input_value(), "print('ι ≥ 1 🙂 </textarea> %41 +#')"
    playground.box.fill(mine)
    for key in ("ArrowLeft", "ArrowRight"):
        playground.box.press(key)
    page.reload()
    expect(playground.box).to_have_value(mine)
    playground.press("Share")
    link = page.get_by_label("Link to this code").input_value()
    playground.box.fill("# later work")

    for address, code in [(link, mine), (link[:-4], ""), (playground.address, "# later work")]:
        page.goto("about:blank")
        page.goto(address)
        expect(playground.box).to_have_value(code)
        expect(playground.status).to_have_text("Ready.")
    assert not [url for url in requested if "/runtime/" in url or "worker" in url]

    page.once("dialog", lambda dialog: dialog.accept())
    playground.press("Reset")
    expect(playground.box).to_have_value(starter)
    page.goto(link)
    expect(playground.box).to_have_value(mine)
    assert playground.run() == "ι ≥ 1 🙂 </textarea> %41 +#\n"
    assert sum(file.stat().st_size for file in (SITE / "_static/runtime").iterdir()) < 25e6


@pytest.mark.parametrize("file", ["pyodide.asm.wasm", "python_stdlib.zip", "playground-worker.js"])
def test_a_failed_download_is_reported_and_can_be_retried(page, site, file):
    page.context.route(f"**/{file}", lambda route: route.abort())
    playground = Playground(page, f"{site}/book/playground.html")
    playground.run("print(1)")
    expect(playground.status).to_contain_text("Python failed")
    page.context.unroute(f"**/{file}")
    assert playground.run() == "1\n"


def test_opened_as_a_file_it_says_how_to_serve_it(page):
    playground = Playground(page, (SITE / "book/playground.html").as_uri())
    expect(playground.status).to_contain_text("python -m http.server")
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_disabled()
