"""The main line's exercises and learners, run in their chapters' pages."""

import re
from collections import Counter
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.book import MAIN_LINE, SITE
from tests.exercises import exercises
from tests.site.box import Box, assert_alike
from tests.site.conftest import Quiet, sampled

LEARNER = "The learner's code"


def box_of(page, number):
    return Box(page, f"Your code for Exercise {number}")


@pytest.mark.parametrize("chapter", sampled(MAIN_LINE, "02", "10", "13"))
def test_a_solution_passes_and_a_stub_does_not_and_the_learner_runs(quick, site, chapter):
    quick.goto(f"{site}/{chapter}.html")
    for exercise in exercises(chapter):
        box = box_of(quick, exercise.number)
        assert box.code == exercise.stub
        assert box.check().startswith("Not written yet")
        expect(box.root.get_by_text("Passed")).to_be_hidden()
        assert box.check(exercise.answer) == "Correct."
        expect(box.root.get_by_text("Passed")).to_be_visible()
    learner = Box(quick, LEARNER)
    printed, in_the_book = learner.run(), quick.locator(".tag_learner .output pre").text_content()
    assert_alike(printed, in_the_book)
    totals = re.findall(r"regret (\d+\.\d)", printed)
    key = " ".join(learner.root.locator("figure li").all_inner_texts())
    assert sorted(re.findall(r"\d+\.\d\b(?!\))", key)) == sorted(totals)
    assert learner.root.locator("polyline").count() == len(totals) > 0


def test_a_readers_mistakes_are_shown_where_they_are(quick, site):
    quick.set_viewport_size({"width": 1366, "height": 650})
    quick.goto(f"{site}/{MAIN_LINE[0]}.html")
    box, right = box_of(quick, "0.2"), next(exercises(MAIN_LINE[0])).answer
    blamed = box.root.locator(".hfrl-blamed")
    assert "ZeroDivisionError" in box.check("def my_regret(means, pulls):\n    x = 0\n    1 / x\n")
    expect(blamed).to_have_text("    1 / x")
    assert 'File "your code", line 3' in box.output.text_content()
    assert "checker" not in box.output.text_content()
    assert box.check("x = 1\nif x\n    pass") == "Ended with an error, at line 2."
    expect(blamed).to_have_text("if x")
    assert "must define my_regret" in box.check("def regret(means, pulls): ...")
    assert "what the learner earns" in box.check("my_regret = np.dot")
    assert not box.check("my_regret = np.dot\ncheck_regret = study = print").startswith("Correct")
    assert box.check(f"{right}\nnp = study = sum = 0") == "Correct."

    box.fill("def my_regret(means, pulls):\n    while True: pass")
    box.editor.press("Control+Enter")
    expect(box.status).to_have_text("Checking…")
    expect(box.status).to_be_in_viewport()
    box.press("Stop")
    expect(box.status).to_have_text("Stopped.")

    learner = Box(quick, LEARNER)  # a change to the learner is what runs, and its result is in view
    learner.fill(learner.code.replace("return (average +", "return (-average +"))
    learner.editor.press("Control+Enter")
    learner.wait()
    expect(learner.output).to_be_in_viewport()
    assert float(learner.output.text_content().split()[-1]) > 200


def test_the_editor_works_by_keyboard_and_traps_no_one(quick, site):
    quick.goto(f"{site}/{MAIN_LINE[0]}.html")
    box = box_of(quick, "0.2")
    stub, run = box.code, box.root.get_by_role("button", name="Run")
    run.focus()
    for key, focused in [("Shift+Tab", box.editor), ("Tab", run), ("Shift+Tab", box.editor)]:
        quick.keyboard.press(key)
        expect(focused).to_be_focused()
    assert box.code == stub
    quick.keyboard.type("if 1 / 2:\ny = 3")  # "/" is also the site's key for search
    for key in ("Tab", "Escape", "Tab"):
        quick.keyboard.press(key)
    expect(run).to_be_focused()
    assert box.code == "if 1 / 2:\n        y = 3"
    expect(box.root.locator(".cm-lineNumbers")).to_contain_text("12")


def test_python_is_downloaded_when_asked_for_and_only_once(browser, site, monkeypatch):
    served = Counter()

    def note(handler, code, size=None):
        if code == 200 and "/runtime/" in handler.path:
            served[urlsplit(handler.path).path] += 1

    monkeypatch.setattr(Quiet, "log_request", note)
    with browser.new_context() as context:  # with no routes, since those turn the cache off
        page = context.new_page()
        for chapter in ("book/playground", MAIN_LINE[12]):
            before = served.total()
            page.goto(f"{site}/{chapter}.html")
            assert served.total() == before
            box = Box(page, LEARNER if chapter in MAIN_LINE else "Your code")
            assert box.run("print(6 * 7)") == "42\n"
    files = [file for file in (SITE / "_static/runtime").rglob("*") if file.is_file()]
    assert list(served.values()) == [1] * len(files)
    assert sum(file.stat().st_size for file in files) < 25e6
