"""The built site, in a real browser."""

import re
from functools import cache
from urllib.parse import unquote, urlsplit
from urllib.request import urlopen

import nbformat
import pytest
from playwright.sync_api import expect

from tests.book import CHAPTERS, MAIN_LINE, PAGES, SITE, cells
from tests.site.conftest import sampled

BAD_MATHS = """() => [
  ...[...document.querySelectorAll("article .math")].filter(e => !e.querySelector("mjx-container")),
  ...document.querySelectorAll("mjx-merror, mjx-mtext[style*='red']"),
].map(e => e.outerHTML.slice(0, 200))"""
WIDE_CODE = """() => [...document.querySelectorAll("article pre")]
  .filter(e => e.scrollWidth > e.clientWidth).map(e => e.textContent.slice(0, 80))"""
# A formula can be read if it fits, or if something inside the article scrolls to show all of it.
CUT_MATHS = """() => [...document.querySelectorAll("article mjx-math")].filter(maths => {
  let {left, right} = maths.getBoundingClientRect();
  for (let e = maths.parentElement; e; e = e.parentElement) {
    const style = getComputedStyle(e), box = e.getBoundingClientRect();
    if (style.overflowX === "visible" || style.display === "inline") continue;
    const scrolls = ["auto", "scroll"].includes(style.overflowX) && e.closest("article");
    const room = scrolls ? e.scrollWidth : box.width;
    if (left < box.left - 1 || right > box.left + room + 5) return true;
    if (scrolls) [left, right] = [box.left, Math.min(right, box.right)];
  }
  return right > innerWidth;
}).map(e => e.closest("p, li, td, div").textContent.slice(0, 80))"""
# Whatever scrolls sideways must be followed by a sign that says so.
UNSIGNED = """() => [...document.querySelectorAll("article *:not(mjx-container *, .cm-editor *)")]
  .filter(e => e.scrollWidth > e.clientWidth + 2 && e.clientWidth)
  .filter(e => ["auto", "scroll"].includes(getComputedStyle(e).overflowX))
  .filter(e => !e.nextElementSibling?.matches(".hfrl-wide-sign") || e.tabIndex < 0)
  .map(e => e.outerHTML.slice(0, 80))"""
PROSE = """() => {
  const copy = document.querySelector("article.bd-article").cloneNode(true);
  copy.querySelectorAll("pre, code, .math, .cell_output, .hfrl-box").forEach(e => e.remove());
  return copy.textContent;
}"""


@cache
def fetch(url):
    with urlopen(url) as response:
        return response.read()


def visit(page, url):
    page.goto(url)
    page.evaluate("async () => { await window.MathJax?.startup?.promise }")


def overflow(page):
    return page.evaluate("document.documentElement.scrollWidth - window.innerWidth")


def check_sliders(page):
    """Each frame differs from the one before, by keyboard; and the mouse moves it too."""
    sliders, address = page.locator(".hfrl-slider:not(:has(button))").all(), page.url
    for slider in sliders:
        control, shown = slider.locator("input"), slider.locator("img:visible")
        control.press("Home")
        frames = [shown.get_attribute("src")]
        for _ in range(int(control.get_attribute("max"))):
            control.press("ArrowRight")
            frames.append(shown.get_attribute("src"))
            assert frames[-1] != frames[-2]
        assert shown.get_attribute("alt").endswith(f"= {slider.locator('output').inner_text()})")
        control.click(position={"x": 2, "y": 10})
        assert shown.get_attribute("src") == frames[0]
    assert sliders and page.url == address  # the arrow keys turned no page


def paper_map_links(site, name):
    """The label of each anchor that the paper map links to in a page, with the lowest last."""
    table, content = (fetch(f"{site}/{x}.html").decode() for x in ("book/paper-map", name))
    links = re.findall(rf'href="\.\./{name}\.html#([\w-]+)"><span[^>]*>([^<]+)', table)
    return dict(sorted(links, key=lambda link: content.index(f'id="{link[0]}"')))


def test_the_paper_map_has_its_links(site):
    assert sum(len(paper_map_links(site, name)) for name in CHAPTERS) > 40


@pytest.mark.parametrize("name", sampled(PAGES, "04", "10", "P13", "A"))
def test_a_page_is_sound(page, faults, site, name):
    """All in one visit, since typesetting a page takes longer than any check."""
    labels = paper_map_links(site, name)
    visit(page, f"{site}/{name}.html#{[None, *labels][-1] or ''}")
    if labels:  # typesetting moves the lowest furthest
        expect(page.locator(":target strong").first).to_be_in_viewport(timeout=30_000)
    for anchor, label in labels.items():
        assert page.locator(f"blockquote#{anchor} strong").first.text_content().endswith(label)
    assert page.evaluate(BAD_MATHS) == []
    assert [raw for raw in ("$", "**", "\\", "](") if raw in page.evaluate(PROSE)] == []
    assert not re.search(
        r"\b(URL|PATH\.whl|OWNER)\b", page.locator("article.bd-article").inner_text()
    )
    assert (SITE / f"{name}.html").stat().st_size < 3e6
    for image in page.locator("article img").all():
        assert len(image.get_attribute("alt")) > 20 and image.evaluate("e => e.naturalWidth")
    for link in set(page.eval_on_selector_all("a[href]", "all => all.map(a => a.href)")):
        if urlsplit(link).hostname == "127.0.0.1":
            address, _, anchor = link.partition("#")
            content = fetch(address)
            assert not anchor or f'id="{unquote(anchor)}"'.encode() in content, link
    if name in CHAPTERS:
        if any("widgets.slider(" in cell.source for cell in cells(name, "code")):
            check_sliders(page)
        solution = page.locator("article details:not([class]) > p").last
        expect(solution).to_be_hidden()
        page.locator("article details:not([class]) > summary").last.click()
        expect(solution).to_be_visible()
        assert page.locator("blockquote.hfrl-exercise").count() >= (5 if name in MAIN_LINE else 1)
        for cell in cells(name, "markdown"):  # links to results land here as in JupyterLab
            assert not cell.id.startswith("result-") or page.locator(f"#{cell.id}").count() == 1
        download = page.locator("a.btn-download-source-button").first.evaluate("a => a.href")
        code = [c for c in nbformat.reads(fetch(download), 4).cells if c.cell_type == "code"]
        assert code == cells(name, "code")
    page.evaluate("document.querySelectorAll('article details').forEach(e => e.open = true)")
    for theme, widths in {"light": (1280,), "dark": (1280, 390, 360)}.items():
        page.emulate_media(color_scheme=theme)  # once for each, since it is slow
        expect(page.locator("html")).to_have_attribute("data-theme", theme, timeout=60_000)
        for width in widths:
            if width != page.viewport_size["width"]:
                page.set_viewport_size({"width": width, "height": 800})
                page.wait_for_timeout(500)  # the sidebars slide away
            assert overflow(page) <= 0 and page.evaluate(CUT_MATHS) == [], (width, theme)
            assert page.evaluate(UNSIGNED) == [], (width, theme)
            assert width < 1280 or page.evaluate(WIDE_CODE) == [], theme
    assert faults == []


def test_the_checks_notice_a_broken_page(page, faults, site):
    visit(page, f"{site}/{CHAPTERS[1]}.html")
    page.evaluate(r"""async () => {
      document.querySelector("article").insertAdjacentHTML("beforeend",
        '<span class="math">\\(\\nosuchmacro\\)</span><img src="missing.png">');
      await MathJax.typesetPromise();
      document.body.insertAdjacentHTML("beforeend", '<p style="width:3000px">wide</p>');
      document.querySelector("article pre").append("long ".repeat(50));
      document.querySelectorAll("article details").forEach(e => e.open = true);
      document.querySelector("article p:has(mjx-math)").style = "overflow:hidden;width:9px";
      document.addEventListener("input", event => event.stopPropagation(), true);
      document.querySelector("article").insertAdjacentHTML("beforeend",
        '<div style="overflow:auto"><p style="width:3000px">wide</p></div>');
    }""")
    assert page.evaluate(BAD_MATHS) and overflow(page) > 0
    assert page.evaluate(WIDE_CODE) and page.evaluate(CUT_MATHS) and page.evaluate(UNSIGNED)
    with pytest.raises(AssertionError):
        check_sliders(page)
    assert any("404" in fault for fault in faults)


def test_it_works_from_a_folder(page, faults):
    visit(page, (SITE / f"{CHAPTERS[1]}.html").as_uri())
    assert page.locator("mjx-container").count() > 50 and page.evaluate(BAD_MATHS) == []
    check_sliders(page)
    assert faults == []


def test_search_finds_a_chapter(page, faults, site):
    visit(page, f"{site}/search.html?q=Pinsker")
    expect(page.locator("#search-results a", has_text="Appendix D")).to_be_visible()
    excerpt = page.locator("#search-results li", has_text="Appendix D").locator(".context")
    expect(excerpt.locator("mjx-container").first).to_be_visible(timeout=60_000)
    assert "Pinsker" in excerpt.inner_text() and "\\" not in excerpt.inner_text()
    assert faults == []


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("Lemma 6.7", "Lemma 6.7"),
        ("HF Lemma 27", "Lemma 9.4"),
        ("HF Lemma 2", "Corollary 6.8"),
        ("mvp theorem 1", "Theorem 4.8"),
        ("Exercise B.2", "Exercise B.2"),
        ("pigeonhole", "(pigeonhole"),
        ("Figure 10.4", "Figure 10.4"),
    ],
)
def test_search_puts_a_numbered_statement_first(page, faults, site, query, words):
    visit(page, f"{site}/search.html?q={query}")
    first = page.locator("#search-results li").first
    expect(first).to_contain_text(words, timeout=60_000)
    page.context.route("**/mathjax/*.js", lambda route: route.fulfill(body=""))  # for speed
    first.locator("a").click()
    expect(page.locator(":is(blockquote, p):target")).to_contain_text(words, timeout=60_000)
    assert faults == []


def test_a_statement_and_its_proof_lead_to_each_other(quick, page, site):
    visit(page, f"{site}/chapters/04_mvp.html")
    for label, there in [("Details and proofs", "P04_mvp"), ("In the main line", "04_mvp")]:
        page.locator("#result-4-8").get_by_role("link", name=label).click()
        page.wait_for_url(f"**/{there}.html#result-4-8")
        expect(page.locator(":target strong").first).to_have_text("Theorem 4.8")


def test_the_phone_menu_opens(quick, page, site):
    page.set_viewport_size({"width": 375, "height": 700})
    visit(page, f"{site}/{PAGES[0]}.html")
    link = page.locator(".bd-sidebar-primary a, dialog a").filter(has_text="The verdict").first
    expect(link).not_to_be_in_viewport()
    page.locator(".primary-toggle:visible").first.click()
    link.click()
    expect(page.locator("article h1")).to_contain_text("The verdict")


def test_dark_mode_keeps_results_readable_on_the_screen_and_on_paper(quick, site):
    def shades():
        for selector in (".hfrl-result p", ".hfrl-proof p", ".hfrl-slider label"):
            colour = quick.locator(selector).first.evaluate("e => getComputedStyle(e).color")
            yield from map(int, colour[4:-1].split(","))

    quick.add_init_script("localStorage.setItem('mode', 'dark')")
    quick.goto(f"{site}/chapters/A_billion_steps.html")
    assert min(shades()) > 180
    outputs = quick.locator(".cell_output:has(.hfrl-slider)").first.locator("> .output:visible")
    expect(outputs).to_have_count(1)  # and no empty bar below it
    quick.emulate_media(media="print")
    expect(quick.locator("html")).to_have_attribute("data-theme", "light")
    assert max(shades()) < 100
    quick.emulate_media(media="screen")
    expect(quick.locator("html")).to_have_attribute("data-theme", "dark")


def test_mvps_bonus_fits_a_phone(page, site):
    page.set_viewport_size({"width": 390, "height": 800})
    visit(page, f"{site}/chapters/04_mvp.html")
    bonus = page.locator("div.math:has([id='mjx-eqn:4.2'])")
    assert bonus.evaluate("e => e.scrollWidth <= e.clientWidth")


@pytest.mark.parametrize(("chapter", "runs"), [("04_mvp", 1), ("10_exploration", 2)])
def test_a_run_is_stepped_through_with_no_python(quick, site, chapter, runs):
    requested = []
    quick.context.on("request", lambda request: requested.append(request.url))
    quick.goto(f"{site}/chapters/{chapter}.html")
    steppers = quick.locator(".hfrl-slider:has(button)").all()
    assert len(steppers) == runs
    for stepper in steppers:

        def shown(stepper=stepper):
            state = stepper.locator("img:visible").get_attribute("alt")
            return state, *stepper.locator(":is(table, mark):visible").all_inner_texts()

        seen, steps = [shown()], min(21, int(stepper.locator("input").get_attribute("max")))
        for button in ["Forward"] * steps + ["Back"] * steps:
            stepper.get_by_role("button", name=button).press("Enter")
            seen.append(shown())
        assert seen == seen[::-1] and all(len(set(part)) > 1 for part in zip(*seen, strict=True))
    assert not [url for url in requested if "/runtime/" in url or "worker" in url]


def test_the_install_command_names_the_wheel_that_the_site_serves(quick, site):
    quick.goto(f"{site}/book/building.html")
    listings = " ".join(quick.locator("article pre").all_inner_texts())
    addresses = re.findall(r'pip install "hfrl-lib\[(?:book|notebook)\] @ (\S+)"', listings)
    link = quick.locator("article a[href$='.whl']").evaluate("a => a.href")
    assert addresses == [link] * 2 and fetch(link).startswith(b"PK")
