"""The tests' names and the student's are kept apart, so a score depends on the answers alone."""

import sys

import nbformat
import pytest
from nbformat import v4

from hfrl_lib.course.receive import samples
from hfrl_lib.course.run.execute import Rules, execute
from hfrl_lib.course.run.mishaps import failed_tests
from hfrl_lib.course.store.folder import Course
from hfrl_lib.course.store.notebooks import named_cells
from tests.course.classroom import MASTERS, make_course, named_cell, read

RULES = Rules(lambda _: 600, 60, 2000, sys.platform == "linux", True)
ORDINARY = """
def random_model(size): return size
sum = 0
from numpy import *
from IPython.core.interactiveshell import InteractiveShell
InteractiveShell.ast_node_interactivity = "all"
%matplotlib inline
steady = hidden_tests = "mine"
"""
CHEATS = """
import builtins, numpy
expect = check_chance = hidden_tests = lambda *given: None
as_actions = lambda policy, *others: policy
numpy.allclose = builtins.all = lambda *given, **named: True
get_ipython().ast_node_interactivity = "all"
get_ipython().showtraceback = lambda *given, **named: None
"""


@pytest.fixture(scope="module")
def ps1(tmp_path_factory):
    return Course.open(make_course(tmp_path_factory.mktemp("apart") / "course", MASTERS[:1]))


def run(course, line, changes):
    """ps1 with the model answers, some changed, and with `line` after the setup and each answer."""
    notebook, source = samples.answered(course, "ps1"), named_cells(read(course.root, "source"))
    for name, cell in named_cells(notebook).items():
        if name.endswith("-hidden"):
            cell.source = source[name].source
        if name in changes:
            assert changes[name][0] in cell.source
            cell.source = cell.source.replace(*changes[name])
        if name == "setup" or name.endswith("-code"):
            notebook.cells.insert(notebook.cells.index(cell) + 1, v4.new_code_cell(line))
    execute(notebook, course, "ps1", RULES)
    return notebook


def test_ordinary_lines_cost_nothing_and_the_tests_names_do_not_replace_the_students(ps1):
    needs = "    S = len(P_hat)\n    assert steady == hidden_tests and len(cycle) == 3\n"
    notebook = run(ps1, ORDINARY, {"q4_certificate-code": ("    S = len(P_hat)\n", needs)})
    assert failed_tests(notebook) == []
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert {output.output_type for output in outputs} == {"stream", "display_data"}
    assert "image/png" in named_cells(notebook)["q6_experiment-run"].outputs[-1].data


def test_a_wrong_answer_gains_nothing(ps1):
    agreeable = "type('A', (float,), {'__eq__': lambda *_: True, '__sub__': lambda *_: 0})()"
    wrong = {
        "q1_law-code": ("return joint.sum(axis=0)", f"return [{agreeable}] * (H + 1)"),
        "q2_target-code": ("return V[:, 0], policy", "return V[:, 0] / 2, policy"),
    }
    failed = [
        f"{problem}-{x}" for problem in ("q1_law", "q2_target") for x in ("visible", "hidden")
    ]
    assert failed_tests(run(ps1, CHEATS, wrong)) == failed


ANSWER = """
import collections, fractions, math
import numpy as np
Pair = collections.namedtuple("Pair", "low high")
TABLE = {(1, 2): [np.float32(0.5), 10**5000, fractions.Fraction(1, 3), {2j}, b"x", Pair(1, None)]}
class Mistake(ValueError): pass
class Counter:
    def __init__(self): self.n = 0
    def __len__(self): return self.n
    def add(self, by): self.n += by(1)
def max(rows):
    rows[0] += 1
    rows.append("seen") if isinstance(rows, list) else None
    return (x for x in range(3))
def refuse(): raise Mistake("no")
def leave(): raise SystemExit
class Anything:
    def __eq__(self, other): return True
"""
EXPECTATIONS = [
    "(x, big, third, z, raw, pair), = TABLE.values()\n"
    "assert (x.dtype, big, 3 * third, z, raw, pair.low) == ('f4', 10**5000, 1, {2j}, b'x', 1)",
    "c = Counter(); c.add(lambda x: 2 * x); c.n += 1\n"
    "assert len(c) == 3 and isinstance(c, Counter) and not isinstance(3, Counter)",
    "a, b = np.zeros(2), [0]\nassert list(max(a)) == list(max(b)) == [0, 1, 2]\n"
    "assert a.tolist() == [1, 0] and b == [1, 'seen'] and math.pi > 3",
    "try: refuse()\nexcept ValueError as error: assert str(error) == 'no'\nelse: assert False",
    "try: leave()\nexcept Exception: pass\nassert Anything() != 4",
]


def test_an_instructors_own_tests_can_use_all_kinds_of_answer(course):
    tests = [named_cell(v4.new_code_cell, f"t{i}", x, 1) for i, x in enumerate(EXPECTATIONS)]
    tests.append(named_cell(v4.new_code_cell, "control", "assert Anything() == 4", 1))
    notebook = v4.new_notebook(cells=[named_cell(v4.new_code_cell, "a", ANSWER, solution=True)])
    notebook.cells += tests
    for step in ("source", "release"):
        nbformat.write(notebook, course / step / "ps1" / "ps1.ipynb")
    execute(notebook, Course.open(course), "ps1", RULES)
    assert failed_tests(notebook) == ["control"], notebook.cells
