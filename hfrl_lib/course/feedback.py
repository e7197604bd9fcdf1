"""A student's feedback page.

Anything that their code printed or raised may quote a hidden instance, so no text from the run is
shown. A failure is described by the name of a built-in exception, and by a hint only if the
test's author wrote those very words.
"""

import ast
import builtins
from dataclasses import dataclass
from itertools import groupby

import jinja2
from nbformat import NotebookNode
from nbgrader.utils import is_grade, is_locked, is_solution

from hfrl_lib.course.notebooks import named_cells
from hfrl_lib.course.results import Result, problem_of

_PAGE = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{ assignment }}: feedback for {{ result.student.label }}</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #222; max-width: 50rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: anywhere }
h2, .line { display: flex; justify-content: space-between; gap: 1rem }
h2 { font-size: 1.15rem; margin-top: 2rem; border-bottom: 1px solid #bbb }
h2 span + span, .line span + span { white-space: nowrap }
pre { background: #f5f5f5; padding: .75rem; font-size: .85rem; white-space: pre-wrap }
.line { margin: .5rem 0 0; font-weight: 600 }
.remark { margin: .25rem 0; padding-left: .75rem; border-left: 4px solid #d55e00;
  white-space: pre-wrap }
.comment { border-color: #0072b2 }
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
{% for problem, parts in problems %}
<h2><span>{{ problem }}</span>
<span>{{ out_of(result.problem_score(problem), parts|sum("points")) }}</span></h2>
{% for part in parts %}
{% if part.answer is none %}
<p class="line"><span>{{ part.name }}</span>
<span>{{ out_of(result.marks[part.name].score, part.points) }}</span></p>
{% else %}
<pre>{{ part.answer }}</pre>
{% endif %}
{% if part.failure %}
<p class="remark">{{ part.failure }}</p>
{% endif %}
{% if part.name in result.comments %}
<p class="remark comment">Marker's comment: {{ result.comments[part.name] }}</p>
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


@dataclass(frozen=True)
class _Part:
    """An answer, with its text, or a test, without."""

    name: str
    points: float
    answer: str | None
    failure: str | None


def page(assignment: str, result: Result, executed: NotebookNode | None) -> str:
    """The HTML, complete in itself. `executed` is None if the submission was not graded."""
    cells = named_cells(executed) if executed else {}
    hints = {text for cell in cells.values() if is_locked(cell) for text in _phrases(cell)}
    parts = []
    for name, cell in cells.items():
        if (is_solution(cell) or is_grade(cell)) and problem_of(name) in result.problems:
            answer = cell.source if is_solution(cell) else None
            parts.append(_Part(name, result.points.get(name, 0), answer, _failure(cell, hints)))
    parts.sort(key=lambda part: result.problems.index(problem_of(part.name)))
    problems = [(key, list(group)) for key, group in groupby(parts, lambda p: problem_of(p.name))]
    return str(_TEMPLATE.render(assignment=assignment, result=result, problems=problems))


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
