"""The playground, in a real browser. The site is served under a sub-path."""

import ast
import re

import pytest
from playwright.sync_api import expect

from tests.book import CHAPTERS, SITE, cells, text
from tests.site.box import Box, assert_alike, natively

STARTERS = dict(
    re.findall(r"## (.*?)\n\n[^\n]*\n\n```python\n(.*?)```", text("book/playground"), re.S)
)
LIBRARY_PAST_32_BITS = """import hfrl_lib as hf
H = 10**12
for agent in (hf.HorizonFree(learn_rewards=True), hf.MVP(), hf.UCBVI(), hf.Uniform(), hf.PSRL(),
              hf.CollectOnSight(), hf.HorizonFree.guaranteed(), hf.MVP.guaranteed()):
    result = hf.run(agent, hf.envs.river(H), 2)
    print(result.counts.sum(), round(result.regret.sum(), 5))
river = hf.envs.river(H)
print(hf.certify(result.counts, river.r, H, max_total=1)[1:], hf.solve(river).policy.horizon)
record = hf.Episode(river).follow(hf.Policy([(H // 2, [0] * river.n_states)] * 2))
print(record.steps, record.visits.max(), record.first_visits(0, 0, H // 3)[0].sum())"""
READER_PAST_32_BITS = """import numpy as np
from numpy import zeros
H, mask = 10**9, np.array([True, True, False])
tables = [np.zeros(3, int), zeros(3, dtype="int"), np.ones(3, np.int_), np.full(3, 0), mask * 1,
          np.arange(3), np.array([0, 1, 2]), np.zeros(3).astype(int), np.bincount([0, 1, 2]),
          np.where(mask, 1, 0), np.nonzero([1, 1, 1])[0], sum([mask, mask]), mask.cumsum()]
total = 0
total += mask
for counts in [*tables, total]:
    for _ in range(5):
        counts += H
    print(counts.tolist(), counts.sum())
print(np.sum([H] * 5), np.cumsum(range(H, H + 4)), np.power(10, 12), np.dot([H, H], [3, 3]))
print(2 ** np.arange(38, 40), np.array([5e9]).astype(int), mask.sum() * 2 * H, np.maximum(H * H, 1))
print(np.repeat([1, 2], np.arange(2)), np.random.default_rng(0).permutation(5))
print(list(map(int, "12")), isinstance(3, int), np.zeros((2, 3)).argmax(1), np.eye(2, dtype=int)[0])
class Child(dict):
    def __init__(self):
        super().__init__(n=1)
print(Child())"""


def opened(page, address):
    page.goto(address)
    return Box(page, "Your code")


@pytest.fixture
def playground(quick, site):
    return opened(quick, f"{site}/book/playground.html")


def test_the_starters_print_what_the_native_library_does(playground, page):
    assert len(STARTERS) == 4
    for name, code in STARTERS.items():
        page.get_by_role("navigation", name="Starters").get_by_text(name).click()
        expect(page.locator("[aria-current=true][data-starter]")).to_have_text(name)
        assert playground.code == code
        printed = playground.run()
        assert_alike(printed, natively(code))
        totals = re.findall(r"\d+\.\d", printed) if "hf.run" in code else []
        key = " ".join(playground.root.locator("figure li").all_inner_texts())
        assert sorted(re.findall(r"\d+\.\d", key)) == sorted(totals)
        assert playground.root.locator("polyline").count() == len(totals)


def test_the_first_learner_is_chapter_0s():
    def statements(code):
        return {ast.dump(node) for node in ast.parse(code).body}

    chapter_0 = "\n".join(cell.source for cell in cells(CHAPTERS[0], "code"))
    assert statements(STARTERS["A first learner"]) <= statements(chapter_0)


def test_counts_go_past_32_bits(playground):
    assert_alike(playground.run(LIBRARY_PAST_32_BITS), natively(LIBRARY_PAST_32_BITS))
    assert playground.run(READER_PAST_32_BITS) == natively(READER_PAST_32_BITS)
    version = playground.run("import numpy; print(numpy.__version__)").strip()
    assert re.fullmatch(r"[\d.]+", version) and f"NumPy {version} " in text("book/playground")


def test_errors_are_readable_and_output_stays_text_and_a_loop_can_be_stopped(playground, page):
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
    expect(playground.root.locator("figure li")).to_contain_text(markup)
    assert playground.root.locator("img").count() == 0

    playground.fill("import hfrl_lib as hf\nhf.run(hf.RMIS(), hf.envs.lock(1e9), 10**6)")
    playground.press("Run")
    expect(page.locator(".hfrl-progress")).to_contain_text("of 1000000", timeout=120_000)
    playground.press("Stop")
    expect(playground.status).to_have_text("Stopped.")
    playground.fill("while True:\n    print('again')")
    playground.press("Run")
    expect(playground.output).to_contain_text("Output stops after", timeout=120_000)
    playground.fill("# the page still answers")
    expect(playground.editor).to_have_text("# the page still answers")


def test_edits_survive_and_a_shared_link_opens_as_it_was_sent(playground, page):
    page.context.grant_permissions(["clipboard-read"])
    address, starter, mine = page.url, playground.code, "print('ι ≥ 1 🙂 </textarea> %41 +#')"
    playground.fill(mine)
    page.reload()
    assert playground.code == mine
    playground.press("Share")
    playground.press("Copy")
    link = page.evaluate("navigator.clipboard.readText()")
    playground.fill("# later work")

    for there, code in [(link[:-4], ""), (address, "# later work"), (link, mine)]:
        page.goto("about:blank")
        assert opened(page, there).code == code
        expect(playground.status).to_have_text("Ready.")
    playground.fill("# the reader's edit")
    for _ in range(2):
        page.reload()
        assert playground.code == mine
    playground.editor.press("x")
    playground.press("Switch to it")
    assert playground.code == "# the reader's edit"
    opened(page, address).press("Reset")
    assert playground.code == starter


def test_a_failed_download_is_reported_and_can_be_retried(page, site):
    playground = opened(page, f"{site}/book/playground.html")
    for file in ("worker.js?*", "pyodide.asm.wasm", "python_stdlib.zip"):
        page.context.route(f"**/{file}", lambda route: route.abort())
        playground.run("print(1)")
        expect(playground.status).to_contain_text("Python failed")
        page.context.unroute(f"**/{file}")
    assert playground.run() == "1\n"


def test_opened_as_a_file_it_says_how_to_serve_it(page):
    playground = opened(page, (SITE / "book/playground.html").as_uri())
    expect(playground.status).to_contain_text("python -m http.server")
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_disabled()
