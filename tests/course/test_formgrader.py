"""The formgrader's page and buttons, with the settings that a course gives them."""

import sys

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbconvert.exporters import HTMLExporter
from nbformat import v4
from nbgrader.apps import NbGraderAPI
from nbgrader.coursedir import CourseDirectory
from nbgrader.server_extensions.formgrader.handlers import template_path

from hfrl_lib.course.store.folder import Course
from tests.course.classroom import PASSES_ONLY_VISIBLE, as_folder, hfrl, page, read, scores, work

SCRIPT = "<script>alert(1)</script><img src=x onerror=alert(1)>"
PROSE = [
    SCRIPT,
    "[a](javascript:alert(1))\n\n<pre>\n\n[b](javascript:alert(1))\n\n</pre>",
    f"$${SCRIPT}$$\n\n\\begin{{x}}{SCRIPT}\\end{{x}}\n\n```mermaid\n{SCRIPT}\n```",
    '![a](attachment:a)\n\n<a href="javascript:alert(1)">a</a><svg onload=alert(1)>',
]
OUTPUTS = {
    **dict.fromkeys(["text/html", "text/markdown", "text/latex", "text/plain"], SCRIPT),
    "application/javascript": "alert(1)",
    "image/svg+xml": "<svg onload='alert(1)'></svg>",
    "image/png": '"onerror="alert(1)',
}


def live_parts(notebook, config):
    config.HTMLExporter.template_name = "formgrade"
    config.HTMLExporter.extra_template_basedirs = [template_path]
    html, _ = HTMLExporter(config=config).from_notebook_node(notebook, {"index": 0, "total": 1})
    soup = BeautifulSoup(html, "html.parser")
    scripts = [tag for tag in soup("script") if "alert(1)" in tag.text]
    values = [(key, str(value)) for tag in soup() for key, value in tag.attrs.items()]
    return soup, scripts + [x for x in values if x[0].startswith("on") and "alert" in x[1]] + [
        x for x in values if x[1].startswith("javascript:alert")
    ]


def test_what_a_student_wrote_or_printed_stays_text(course):
    def hostile():
        notebook = work(course, proof=f"Since $x^2 \\ge 0$, {SCRIPT}")
        pasted = {"a": {"image/png": '"onerror="alert(1)'}}
        notebook.cells += [v4.new_markdown_cell(text, attachments=pasted) for text in PROSE]
        outputs = [v4.new_output("display_data", {kind: x}) for kind, x in OUTPUTS.items()]
        outputs += [v4.new_output("stream", text=SCRIPT)]
        outputs += [v4.new_output("error", ename=SCRIPT, evalue=SCRIPT, traceback=[SCRIPT])]
        notebook.cells += [v4.new_raw_cell(SCRIPT), v4.new_code_cell(SCRIPT, outputs=outputs)]
        return notebook

    config = Course.open(course).config()
    soup, live = live_parts(hostile(), config)
    assert live == [] and soup.select_one("math msup") and "<script>alert(1)" in soup.text
    del config.HTMLExporter["preprocessors"]
    assert len(live_parts(hostile(), config)[1]) > 10  # nbgrader's own page


@pytest.fixture
def buttons(course):
    config = Course.open(course).config()
    return NbGraderAPI(CourseDirectory(config=config), config=config)


@pytest.mark.skipif(sys.platform != "linux", reason="the Autograde button needs the sandbox")
def test_its_buttons_do_as_hfrl_does(course, buttons, tmp_path, monkeypatch):
    monkeypatch.setenv("A_TOKEN", "secret")
    code = f"import os; print(os.environ.get('A_TOKEN', 'no token'))\n{PASSES_ONLY_VISIBLE}"
    hfrl("grade", course, "ps1", as_folder(tmp_path / "in", {"ann.ipynb": work(course, code)}))
    ours, before = page(course, "ann"), scores(course)
    assert buttons.autograde("ps1", "ann")["success"]
    assert read(course, "autograded/ann").cells[1].outputs[0].text == "no token\n"
    assert buttons.generate_feedback("ps1", "ann")["success"]
    assert page(course, "ann") == ours and "Try a large number." in ours
    assert hfrl("grade", course, "ps1") == 0 and scores(course) == before

    notebook = read(course, "source", "ps2")
    notebook.cells.append(v4.new_markdown_cell("The model answer."))
    nbformat.write(notebook, course / "source/ps2/ps2.ipynb")
    assert "has no type" in buttons.generate_assignment("ps2")["log"]
