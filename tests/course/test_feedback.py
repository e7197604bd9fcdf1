"""The feedback page, as an HTML parser that is not the page's own reads it."""

import base64
import io
import re
import time

import pytest
from bs4 import BeautifulSoup
from nbformat import v4
from PIL import Image

from hfrl_lib.course.lms.students import Student
from hfrl_lib.course.report import feedback
from hfrl_lib.course.report.results import Result
from hfrl_lib.course.store.marks import Mark
from hfrl_lib.course.store.notebooks import read_notebook
from tests.course.classroom import MASTERS

POINTS = {"q1-hidden": 2.0, "q2-answer": 5.0}
SECRET = "987654"


def png(colour):
    content = io.BytesIO()
    Image.new("RGB", (3, 2), colour).save(content, "PNG")
    return base64.b64encode(content.getvalue()).decode()


def colours(soup):
    contents = (base64.b64decode(img["src"].partition(",")[2]) for img in soup.select("img"))
    return [Image.open(io.BytesIO(content)).getpixel((0, 0)) for content in contents]


def drawing(source, colour):
    data = {"image/png": png(colour) + "\n", "text/plain": SECRET, "text/html": SECRET}
    outputs = [v4.new_output("display_data", data), v4.new_output("stream", text=SECRET)]
    return v4.new_code_cell(source, outputs=outputs)


def named(cell, name, *roles):
    cell.metadata.nbgrader = {role: role in roles for role in ("grade", "solution", "locked")}
    cell.metadata.nbgrader["grade_id"] = name
    return cell


def cells(answer="Done.", **attachments):
    written = v4.new_markdown_cell(answer, attachments=attachments)
    return [
        named(v4.new_code_cell("import numpy"), "setup", "locked"),
        named(drawing("def f(): return 1 < 2", (1, 1, 1)), "q1-code", "solution"),
        named(drawing(f"assert f() == {SECRET}", (2, 2, 2)), "q1-hidden", "grade", "locked"),
        named(v4.new_markdown_cell(f"## Problem 2\nRubric {SECRET}"), "q2-question", "locked"),
        named(written, "q2-answer", "grade", "solution"),
    ]


def html_of(notebook_cells, comment="", points=POINTS):
    marks = {name: Mark(1.0, False) for name in points}
    result = Result(Student("Ann"), "ann", points, marks, {"q2-answer": comment} if comment else {})
    return feedback.page("ps1", result, v4.new_notebook(cells=notebook_cells))


def page(notebook_cells, comment=""):
    return BeautifulSoup(html_of(notebook_cells, comment), "html.parser")


def answer(text, **attachments):
    return page(cells(text, **attachments)).select_one(".cell.markdown")


def test_markdown_and_mathematics_are_typeset():
    shown = answer("**So** $a_1 * b_1 * c < d$, and\n$$\n\\frac{x}{2}\n- y\n$$\n\n1. `$z$`")
    assert shown.strong.text == "So" and shown.li.code.text == "$z$"
    inline, display = shown.select("math")
    assert [sub.text for sub in inline.select("msub")] == ["a1", "b1"] and "<" in inline.text
    assert display["display"] == "block" and display.text == "x2−y"
    assert [part.text for part in display.mfrac] == ["x", "2"]


@pytest.mark.parametrize(
    ("tex", "symbols"),
    [
        ("\\begin{align}\na &= b \\\\\n&\\le c\n\\end{align}", "a=b≤c"),
        (r"\begin{eqnarray*}a&=&b\end{eqnarray*}", "a=b"),
        (r"$$\begin{split}a&=b\end{split} \tag{7}$$", "a=b(7)"),
        (r"$$a \tag{7}$$", "a(7)"),
        (r"$$1 \mbox{if $x$ is}$$", "1ifxis"),
        (r"$\newcommand{\R}{\mathbb{R}}\newcommand{\f}[2]{#2+#1}$ $\f{x}{\R}$", "ℝ+x"),
        (r"$\DeclareMathOperator*{\best}{best}\def\g#1{#1!}$ $\best \g x$", "bestx!"),
        (r"So $f=\begin{cases}1&x\\0&y\end{cases}$ here", "f={1x0y"),
        ("1. So\n   $$\n   a\n   + b\n   $$\n2. Then", "a+b"),
        (r"<center>$\alpha$</center>", "α"),
    ],
)
def test_what_jupyter_typesets_is_typeset(tex, symbols):
    assert re.sub(r"[\s\u2061-\u2063]", "", answer(tex).select("math")[-1].text) == symbols


@pytest.mark.parametrize(
    "tex",
    [
        r"\frac{1}{<b>",
        r"\nosuchcommand x",
        r"\def\a{\a\a}\a",
        r"\def\a#1{\a{#1#1}}\a x",
        r"\def\a{" + r"\sqrt" * 15 + r"\a}" + r"\sqrt" * 750 + r"\a",
        "{" * 20_000 + "x" + "}" * 20_000,
    ],
    ids=lambda tex: tex[:20],
)
def test_broken_or_endless_tex_shows_its_source_and_spoils_nothing_else(tex):
    shown = answer(f"${tex}$ and $y$")
    assert shown.code.text == f"${tex}$" and shown.math.text == "y"


@pytest.mark.parametrize("master", MASTERS, ids=lambda path: path.stem)
def test_every_formula_of_the_model_answers_is_typeset(master):
    roles = [(cell, cell.metadata.get("nbgrader", {})) for cell in read_notebook(master).cells]
    proofs = [c.source for c, role in roles if c.cell_type == "markdown" and role.get("solution")]
    assert proofs
    for proof in proofs:
        shown = answer(proof)
        assert len(shown.select("math")) == len(re.findall(r"\$+", proof)) // 2
        assert "$" not in shown.text and "\\" not in shown.text


def test_pasted_pictures_are_in_the_page():
    pasted = {f"{n} é.png": {"image/png": png((n, 0, 0))} for n in (1, 2, 3)}
    shown = answer(
        '![](<attachment:1 é.png>) <img src="attachment:2%20%C3%A9.png" width=300>\n\n'
        f"![](data:image/png;base64,{png((4, 0, 0))}) ![](proof.jpg) ![](<attachment:1 é.png>)",
        **pasted,
    )
    assert colours(shown) == [(1, 0, 0), (2, 0, 0), (4, 0, 0)]
    assert "not in the notebook: proof.jpg" in shown.text and "1 é.png, as above" in shown.text


def test_added_cells_stand_with_their_problem():
    setup, code, test, question, written = cells("The answer")
    imports, check, edited, lemma, blank, more = (
        v4.new_code_cell("import scipy"),
        v4.new_code_cell("f()"),
        v4.new_markdown_cell("## Problem 2\nTyped in the question"),
        v4.new_markdown_cell("A lemma"),
        v4.new_code_cell(" "),
        v4.new_raw_cell("More"),
    )
    soup = page([setup, imports, code, test, check, edited, question, lemma, written, blank, more])
    assert [" ".join(part.text.split()) for part in soup.select("body > h2, .cell")] == [
        *("q1 1 / 2", "def f(): return 1 < 2", "f()"),
        *("q2 1 / 5", "Problem 2 Typed in the question", "A lemma", "The answer", "More"),
        *("Outside the problems", "import scipy"),
    ]
    assert len(soup.select(".caption")) == 5


def test_nothing_that_could_quote_a_hidden_test_is_shown():
    notebook = cells()
    notebook.insert(2, drawing("plot(f)", (3, 3, 3)))
    prying = drawing("plt.title(In[3])", (4, 4, 4))
    prying.outputs.append(v4.new_output("error", ename="KeyError", evalue=SECRET, traceback=[]))
    soup = page([*notebook, prying])
    assert colours(soup) == [(1, 1, 1), (3, 3, 3)]
    assert SECRET not in str(soup)
    assert "so it is left out" in soup.text and "This raised KeyError." in soup.text


def test_a_comment_is_plain_text_with_formulas():
    comment = "V* and Q* <why>, for $5 or $6?\nUse $x^2$, \\(y\\) and \\[z\\] but not $\\frac$."
    shown = page(cells(r"$\def\frac{1}$"), comment).select_one(".comment")
    assert "V* and Q* <why>, for $5 or $6?\nUse" in shown.text
    assert [one.text for one in shown.select("math")] == ["x2", "y", "z"]
    assert shown.code.text == r"$\frac$"


@pytest.mark.parametrize(
    "text",
    ["a <b and c> d", "for x<y and y>z", "<script>alert(1)</script>", "<!-- to the end", "<T>"],
)
def test_text_that_looks_like_html_is_not_lost(text):
    assert answer(text).text.strip() == text


@pytest.mark.parametrize(
    "text",
    [
        '<img src=x onerror="alert(1)"><b onclick="alert(1)" style="position: fixed">x</b>',
        "![](https://example.invalid/a.png) <img srcset='https://example.invalid/a.png 1x'>",
        "[a](javascript:alert(1)) <a href=' jav&#x61;script:alert(1)'>b</a> [c](data:text/html,x)",
        "<svg><script>alert(1)</script></svg><iframe srcdoc='x'></iframe><form><input></form>",
        "<style>@import 'a.css'</style><link rel=stylesheet href=a.css><base href=a>",
        '<meta http-equiv="refresh" content="0; url=a.html">',
        "<math><mtext><table><mglyph><style><img src=x onerror=alert(1)>",
        r"$\text{</math><script>alert(1)</script>}$ $\href{javascript:alert(1)}{x}$",
        '</div></div><h2><span>q2</span></h2><p class="remark comment">Full marks',
        "![](attachment:a)",
        ">" * 3000 + "[" * 3000,
    ],
    ids=lambda text: text[:20],
)
def test_nothing_that_is_written_can_run_fetch_or_pass_for_the_page(text):
    notebook = cells(text, a={"image/png": '" onerror="alert(1)', "text/html": "<script>"})
    soup = page([*notebook, v4.new_code_cell(text), v4.new_raw_cell(text)], comment=text)
    assert not soup.body.select("script, style, link, meta, base, iframe, svg, form, input")
    for tag in soup.body.find_all():
        assert set(tag.attrs) <= {"class", "src", "alt", "rel", "start"}
        assert tag.get("src", "data:image/").startswith("data:image/")
    assert len(soup.select("body > h2")) == 2 and len(soup.select(".comment")) == 1
    assert "default-src 'none'" in soup.head.select_one("[http-equiv]")["content"]


def test_a_class_of_pages_is_quick():
    notebook = read_notebook(MASTERS[0])
    roles = (cell.metadata.get("nbgrader", {}) for cell in notebook.cells)
    points = {role["grade_id"]: role["points"] for role in roles if role.get("grade")}
    start = time.process_time()
    pages = [html_of(notebook.cells, points=points) for _ in range(30)]
    assert time.process_time() - start < 3 and pages[-1].count("<math") > 50
