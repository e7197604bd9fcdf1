"""Questions, and what the site keeps of a reader's work."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.book import MAIN_LINE, PAGES, text
from tests.site.box import Box

# Every name under which progress has been published, each as done.
PUBLISHED = Path(__file__).with_name("saved-progress.json")
QUESTION = r"> \*\*Question\.\*\*(.*?)<summary>Answer</summary>\n\n\*\*(.*?)\.\*\*"
REFUSE = """for (const name of ["localStorage", "sessionStorage"]) Object.defineProperty(
  window, name, {configurable: true, get() { throw new DOMException("no", "SecurityError"); }})"""
FULL = "Storage.prototype.setItem = () => { throw new DOMException('no', 'QuotaExceededError'); }"


def answer(form, given):
    if given.startswith("("):
        form.locator(f"[value='{given}']").check()
    else:
        form.get_by_label("Your answer").fill(given)
    form.get_by_role("button").press("Enter")
    return form.get_by_role("status").text_content()


def first_exercise(page):
    return Box(page, "Your code for Exercise 0.2")


def front(page, site):
    page.goto(f"{site}/{PAGES[0]}.html")
    return page.get_by_role("region", name="Your progress")


def load(panel, content):
    file = {"name": "work.json", "mimeType": "application/json", "buffer": content}
    panel.locator("[type=file]").set_input_files(file)
    expect(panel.get_by_role("status")).to_contain_text("work.json")
    return panel.get_by_role("status").text_content()


def saved(page):
    with page.expect_download() as download:
        page.get_by_role("button", name=re.compile("^Save .* to a file")).first.click()
    return download.value.path().read_bytes()


@pytest.mark.exhaustive
def test_every_question_tells_right_from_wrong_and_says_why(quick, site):
    for chapter in MAIN_LINE:
        quick.goto(f"{site}/{chapter}.html")
        asked = re.findall(QUESTION, text(chapter), re.S)
        for form, (words, key) in zip(
            quick.locator("form.hfrl-question").all(), asked, strict=True
        ):
            letters = re.findall(r"> - (\(.\))", words)
            for wrong in set(letters) - {key} or [f"{2 * float(key.replace(',', '')) + 1}"]:
                said = answer(form, wrong)
                assert said.startswith(f"Not so. {wrong if letters else key}") and len(said) > 30
            assert answer(form, key).startswith(f"Right. {key}.")
    total = sum(text(chapter).count("**Question.") for chapter in MAIN_LINE)
    panel = front(quick, site)
    expect(panel).to_contain_text(f"answered {total} of {total} questions, and passed 0 of")
    panel.get_by_role("link", name="Exercise 13.2").click()
    expect(quick.locator(":target")).to_contain_text("Exercise 13.2")


@pytest.mark.parametrize(
    ("chapter", "right", "wrong"),
    [
        (1, ["0.55", " .55", "0,55", "11/20", "55%", "5.5e-1", "０.５５"], ["0.5", "55", "0.551"]),
        (6, ["1000", "1,000", "1 000", "10^3", "1e3"], ["990", "1.000"]),
        (7, ["10", "10%", "10.5"], ["1", "5"]),
    ],
)
def test_a_number_is_read_as_people_type_it(quick, site, chapter, right, wrong):
    quick.goto(f"{site}/{MAIN_LINE[chapter]}.html")
    form = quick.locator("form.hfrl-question:not(:has([type=radio]))")
    for typed in ["", "ten", "<b>1</b>", "1,00,0", "1/0"]:
        assert answer(form, typed).startswith("Type a number")
    for typed in right + wrong:
        assert answer(form, typed).startswith("Right" if typed in right else "Not so"), typed
    quick.reload()
    expect(form.get_by_label("Your answer")).to_have_value(wrong[-1])


def test_work_moves_to_another_browser_and_nothing_there_is_lost(quick, site):
    expect(front(quick, site).get_by_role("link", name="Chapter 0, Sitting 1")).to_be_visible()
    quick.goto(f"{site}/{MAIN_LINE[0]}.html")
    answer(quick.locator("form.hfrl-question").first, "(a)")
    first_exercise(quick).fill("at home = 'ι'")
    front(quick, site).get_by_role("link", name="Chapter 0, Sitting 2").click()
    expect(quick.locator(":target h2")).to_contain_text("Sitting 2")
    front(quick, site)
    file = saved(quick)

    quick.evaluate("localStorage.clear()")
    quick.goto(f"{site}/{MAIN_LINE[0]}.html")
    first_exercise(quick).fill("at work")
    newer = json.loads(file) | {"format": 2}
    odd = json.loads(file)
    odd["work"]["exercise/play"] = {"code": 3}
    for bad in (b"", file[:-9], b"[]", *(json.dumps(x).encode() for x in (newer, odd))):
        panel = front(quick, site)
        assert "Nothing was changed" in load(panel, bad)
        expect(panel).to_contain_text("answered 0 of")
    assert "Loaded" in load(front(quick, site), b"\xef\xbb\xbf" + file)
    expect(panel).to_contain_text("answered 1 of")
    quick.goto(f"{site}/{MAIN_LINE[0]}.html")
    expect(quick.locator("[value='(a)']").first).to_be_checked()
    box = first_exercise(quick)
    assert box.code == "at work"
    box.press("Switch to it")
    assert box.code == "at home = 'ι'"
    box.press("Reset")
    assert "NotImplementedError" in box.code
    expect(box.root).to_contain_text("2 other versions")


def test_published_progress_still_counts(quick, site):
    work, panel = json.loads(PUBLISHED.read_bytes())["work"], front(quick, site)
    load(panel, PUBLISHED.read_bytes())
    questions, passed = (sum(key in x for x in work.values()) for key in ("answer", "passed"))
    expect(panel).to_contain_text(re.compile(rf"answered {questions} of .* passed {passed} of"))
    assert questions >= 50 and passed >= 16


def test_a_stale_tab_overwrites_nothing(quick, site):
    tabs = [quick, quick.context.new_page(), quick.context.new_page()]
    deaf = "addEventListener('storage', event => event.stopImmediatePropagation(), true)"
    tabs[2].add_init_script(deaf)  # as when a browser has frozen the tab
    for tab in tabs:
        tab.goto(f"{site}/book/playground.html")
    one, other, stale = (Box(tab, "Your code") for tab in tabs)
    one.fill("an hour's work")
    expect(other.editor).to_have_text("an hour's work")
    stale.editor.press("#")
    expect(one.editor).to_contain_text("import hfrl_lib")
    for box in (one, stale):
        expect(box.root.get_by_text("Another version")).to_be_visible()
    stale.press("Switch to it")
    assert stale.code == "an hour's work"


def test_edits_from_release_0_2_are_still_there(quick, site):
    quick.goto(f"{site}/book/glossary.html")
    key = "hfrl /html/book/playground.html #a-billion-steps"
    quick.evaluate("key => localStorage.setItem(key, 'my old edits')", key)
    quick.goto(f"{site}/book/playground.html")
    assert Box(quick, "Your code").code == "my old edits"


@pytest.mark.parametrize("trouble", [REFUSE, FULL], ids=["refused", "full"])
def test_without_storage_a_page_says_so_and_works(quick, site, trouble):
    quick.add_init_script(trouble)
    quick.goto(f"{site}/{MAIN_LINE[0]}.html")
    expect(quick.get_by_text("will not store your work")).to_be_in_viewport()
    assert answer(quick.locator("form.hfrl-question").first, "(a)").startswith(("Right", "Not so"))
    first_exercise(quick).fill("kept for now")
    assert json.loads(saved(quick))["work"]["exercise/regret"]["code"] == "kept for now"
