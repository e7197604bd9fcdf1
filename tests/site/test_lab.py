"""The chapters in real JupyterLab."""

import json
import os
import re
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

from hfrl_lib.course.starter import copy_course
from tests.book import CHAPTERS, cells

RAW = re.compile(r"^$|\$|\*\*|\\|\]\(|<details|```")
KERNEL_READY = """() => {
  const kernel = window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel;
  return kernel?.connectionStatus === "connected" && kernel.status === "idle";
}"""

OPEN_ALONE = """async path => {
  const app = window.jupyterapp;
  [...app.shell.widgets("main")].forEach(widget => widget.dispose());
  const kernelPreference = {shouldStart: false, canStart: false};
  await (await app.commands.execute("docmanager:open", {path, kernelPreference})).revealed;
}"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A function from a chapter to its address, in a JupyterLab that serves copies.

    It is started in `chapters`, as people do, which is the harder case for links.
    """
    home = tmp_path_factory.mktemp("lab")
    copy_course(home)
    folders = ("JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTERLAB_WORKSPACES_DIR")
    settings = home / "lab/user-settings/@jupyterlab/notebook-extension/tracker.jupyterlab-settings"
    settings.parent.mkdir(parents=True)
    settings.write_text('{"windowingMode": "none"}')  # render every cell, not only those in view
    options = [
        "chapters", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser",
        "--LabApp.news_url=None", "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]  # fmt: skip
    environment = os.environ | dict.fromkeys(folders, str(home))
    environment.pop("HFRL_RUN_SOLUTIONS")  # as for a reader
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=home, env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            while not list(home.glob("jpserver-*-open.html")):
                assert server.poll() is None, "JupyterLab did not start"
                time.sleep(0.2)
            info = json.loads(next(home.glob("jpserver-*.json")).read_text())
            tree, query = f"{info['url']}lab/tree", f"reset&token={info['token']}"
            yield (
                lambda name, suffix="ipynb": (
                    f"{tree}/{name.removeprefix('chapters/')}.{suffix}?{query}"
                )
            )
        finally:
            server.terminate()


def test_run_all_gives_a_live_slider_and_no_answers(page, lab):
    page.goto(lab("chapters/01_episodes_and_regret"))
    page.wait_for_function(KERNEL_READY)
    page.evaluate("void window.jupyterapp.commands.execute('notebook:run-all-cells')")
    handle, picture = page.locator(".noUi-handle").first, page.locator(".widget-html img").first
    before = picture.get_attribute("src")
    handle.press("ArrowLeft")
    expect(picture).not_to_have_attribute("src", before, timeout=240_000)
    expect(picture).to_have_attribute("alt", re.compile("H = 300"))
    outputs = page.locator(".jp-OutputArea-output")
    code = cells("chapters/01_episodes_and_regret", "code")
    solutions = sum(cell.source.startswith("# Solution") for cell in code)
    expect(outputs.filter(has_text="To see the solution")).to_have_count(solutions, timeout=240_000)
    assert outputs.filter(has_text="Not written yet").count()
    assert not outputs.filter(has_text=re.compile("Correct|Traceback")).count()


def test_links_lead_to_the_statement_and_to_the_reference_pages(page, lab):
    page.goto(lab("chapters/01_episodes_and_regret"))
    page.get_by_role("link", name="Details and proofs").first.click()
    back = page.get_by_role("link", name="In the main line").first
    expect(page.locator(".lm-TabBar-tab", has_text="P01_").first).to_be_visible(timeout=60_000)
    expect(back).to_be_in_viewport(timeout=60_000)
    page.goto(lab("chapters/A_billion_steps"))
    page.locator("a[href*='api.md'][href$='#Accuracy']").first.click()
    heading = page.locator(".jp-MarkdownViewer").get_by_role("heading", name="Accuracy")
    expect(heading).to_be_in_viewport(timeout=60_000)


@pytest.mark.exhaustive
def test_no_markup_shows_raw(page, lab):
    """All in one tab and with no kernels, since starting those takes longer than the check."""
    page.goto(lab("book/index", "md"))
    page.wait_for_function("window.jupyterapp?.shell.currentWidget")
    for name in CHAPTERS:
        page.evaluate(OPEN_ALONE, f"{name.removeprefix('chapters/')}.ipynb")
        rendered = page.locator(".jp-MarkdownCell .jp-RenderedMarkdown")
        expect(rendered, name).to_have_count(len(cells(name, "markdown")), timeout=120_000)
        expect(rendered.filter(has_text=RAW), name).to_have_count(0, timeout=120_000)
        assert page.locator("mjx-container").count(), name
        assert page.locator("mjx-merror, mjx-mtext[style*='red']").count() == 0, name
