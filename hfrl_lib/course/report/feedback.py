"""A student's feedback page.

Anything that their code printed or raised may quote a hidden instance, so no text from the run is
shown. A failure is described by the name of a built-in exception, and by a hint only if the
test's author wrote those very words. A picture is shown only if the student's own cell drew it
before any test had run.
"""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import jinja2
from nbformat import NotebookNode
from nbgrader.utils import is_grade, is_locked, is_solution

from hfrl_lib.course.report import prose
from hfrl_lib.course.report.formulas import Formulas
from hfrl_lib.course.report.results import Result
from hfrl_lib.course.store.notebooks import named_cells, problem_of

_PAGE = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:;
  style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{ assignment }}: feedback for {{ result.student.label }}</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #222; max-width: 50rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: anywhere }
body > h2, .line { display: flex; justify-content: space-between; gap: 1rem }
body > h2 { font-size: 1.15rem; margin-top: 2rem; border-bottom: 1px solid #bbb }
body > h2 span + span, .line span + span { white-space: nowrap }
pre { background: #f5f5f5; padding: .75rem; font-size: .85rem; white-space: pre-wrap }
.line { margin: .5rem 0 0; font-weight: 600 }
.remark { margin: .25rem 0; padding-left: .75rem; border-left: 4px solid #d55e00;
  white-space: pre-wrap; overflow-x: auto }
.comment { border-color: #0072b2 }
.cell { margin: .75rem 0; overflow-x: auto }
.cell:not(.code) { padding: 0 .75rem; border: 1px solid #ddd }
.cell > pre { margin: 0 }
.cell :is(h1, h2, h3, h4, h5, h6) { font-size: 1rem }
.cell table { border-collapse: collapse; margin: .75rem 0; overflow-wrap: normal }
.cell :is(td, th) { border: 1px solid #ddd; padding: .2rem .5rem }
img { max-width: 100% }
.caption, .absent { color: #595959; font-size: .85rem }
.caption { margin: .75rem 0 -.5rem }
.tex { background: #fdf0e6; white-space: pre-wrap }
math { font-family: "Latin Modern Math", "STIX Two Math", "Cambria Math", "DejaVu Math TeX Gyre",
  math; white-space: normal; overflow-wrap: normal }
.inline { white-space: nowrap }
.display { display: block; margin: .5rem 0; padding: .25rem 0; overflow: auto hidden }
mtd { padding: .25ex .4em }
/* Chromium draws no menclose, and a cancelled term must not look as if it stood. */
menclose[notation*="box"] { border: 1px solid; padding: .2em }
menclose[notation*="strike"] { background: linear-gradient(to top left,
  transparent calc(50% - 1px), currentcolor, transparent calc(50% + 1px)) }
</style>
</head>
<body>
{% macro out_of(score, most) -%}
{{ "awaiting marks" if score is none else "%g"|format(score) }} / {{ "%g"|format(most) }}
{%- endmacro %}
<h1>{{ assignment }}: feedback for {{ result.student.label }}</h1>
{% if result.score is not none %}
<p><strong>Score: {{ out_of(result.score, result.max_score) }}</strong></p>
{% endif %}
<p>Status: {{ result.status }}</p>
{% for problem, parts in problems.items() if parts %}
{% if problem %}
<h2><span>{{ problem }}</span>
<span>{{ out_of(result.problem_score(problem), parts|sum("points")) }}</span></h2>
{% else %}
<h2>Outside the problems</h2>
{% endif %}
{% for part in parts %}
{% if part.html is none %}
<p class="line"><span>{{ part.name }}</span>
<span>{{ out_of(result.marks[part.name].score, part.points) }}</span></p>
{% else %}
{% if not part.name %}
<p class="caption">A cell that you added or changed</p>
{% endif %}
<div class="cell {{ part.kind }}">{{ part.html|safe }}</div>
{% endif %}
{% if part.failure %}
<p class="remark">{{ part.failure }}</p>
{% endif %}
{% if part.name in comments %}
<p class="remark comment">Marker's comment: {{ comments[part.name]|safe }}</p>
{% endif %}
{% endfor %}
{% endfor %}
</body>
</html>
"""
_TEMPLATE = jinja2.Template(_PAGE, autoescape=True, trim_blocks=True)
_IN_WORDS = {
    "CellTimeoutError": "This ran out of time. Look for a loop that never ends.",
    "NotImplementedError": "Not attempted.",
    "AssertionError": "An assertion failed.",
}
_WITHHELD = (
    '<p class="absent">This drew a picture after hidden tests had run, so it is left out. '
    "Run your notebook to see it.</p>"
)


@dataclass(frozen=True)
class _Part:
    """An answer or a nameless added cell, with its safe HTML, or a test, without."""

    name: str
    kind: str
    points: float
    html: str | None
    failure: str | None


def page(assignment: str, result: Result, executed: NotebookNode | None) -> str:
    """The HTML, complete in itself. `executed` is None if the submission was not graded."""
    problems = _by_problem(result, executed) if executed else {}
    comments = {name: prose.comment(text) for name, text in result.comments.items()}
    return str(
        _TEMPLATE.render(assignment=assignment, result=result, problems=problems, comments=comments)
    )


def _by_problem(result: Result, executed: NotebookNode) -> dict[str, list[_Part]]:
    """What belongs to no problem comes last, under ""."""
    locked = filter(is_locked, named_cells(executed).values())
    hints = {text for cell in locked for text in _phrases(cell)}
    parts, formulas, tested = defaultdict(list), Formulas(), False
    for cell, name, neighbour in _placed(executed.cells):
        problem = problem_of(neighbour) if problem_of(neighbour) in result.problems else ""
        is_test = is_grade(cell) and not is_solution(cell)
        tested |= is_test and cell.cell_type == "code"
        if is_test and problem:
            html = None
        elif is_solution(cell) or (not name and cell.source.strip()):
            html = _written(cell, formulas) + _drawn(cell, tested)
        else:
            continue
        points, failure = result.points.get(name, 0), _failure(cell, hints)
        parts[problem].append(_Part(name, cell.cell_type, points, html, failure))
    return {problem: parts[problem] for problem in (*result.problems, "")}


def _placed(cells: list[NotebookNode]) -> Iterator[tuple[NotebookNode, str, str]]:
    """Each cell, its name, and the name of the handout's cell that it belongs with."""
    names = [cell.metadata.get("nbgrader", {}).get("grade_id") or "" for cell in cells]
    neighbour = ""
    for place, (cell, name) in enumerate(zip(cells, names, strict=True)):
        # A question that the student wrote into stands just before the restored one.
        after = min(place + 1, len(cells) - 1)
        is_edit = cell.source.splitlines()[:1] == cells[after].source.splitlines()[:1]
        neighbour = name or (names[after] if is_edit else "") or neighbour
        yield cell, name, neighbour


def _written(cell: NotebookNode, formulas: Formulas) -> str:
    if cell.cell_type == "markdown":
        return prose.markdown(cell.source, cell.get("attachments", {}), formulas)
    return prose.verbatim(cell.source)


def _drawn(cell: NotebookNode, tested: bool) -> str:
    bundles = (output.get("data", {}) for output in cell.get("outputs", []))
    pictures = "".join(prose.picture(bundle, "What this cell drew") or "" for bundle in bundles)
    return _WITHHELD if pictures and tested else pictures


def _failure(cell: NotebookNode, hints: set[str]) -> str | None:
    errors = [output for output in cell.get("outputs", []) if output.output_type == "error"]
    if not errors:
        return None
    kind, hint = errors[-1].ename, errors[-1].evalue.partition("\n")[0]
    if kind == "AssertionError" and hint in hints:
        return str(hint)
    return _IN_WORDS.get(kind, f"This raised {kind if hasattr(builtins, kind) else 'an error'}.")


def _phrases(cell: NotebookNode) -> set[str]:
    """The first line of each string that is written out in a cell."""
    try:
        nodes = ast.walk(ast.parse(cell.source if cell.cell_type == "code" else ""))
    except SyntaxError:  # such as IPython's %magics
        return set()
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    return {value.partition("\n")[0] for value in constants if isinstance(value, str)} - {""}
