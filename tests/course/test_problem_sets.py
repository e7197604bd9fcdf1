"""The four real problem sets: what they release, and what their tests accept and reject."""

import html
import re

import nbformat
import pytest
from nbgrader.utils import is_grade, is_solution

from hfrl_lib.course.assign import seeded
from hfrl_lib.course.receive import samples
from hfrl_lib.course.store.folder import Course
from hfrl_lib.course.store.notebooks import named_cells
from tests.course.answers import ALSO_RIGHT, WRONG, changed
from tests.course.classroom import MASTERS, as_folder, hfrl, make_course, page, read, table

SETS = ["ps1", "ps2", "ps3", "ps4"]
CODING = [(name, problem) for name in SETS for problem in WRONG[name]]
SEEDS = range(5)
SECRET = re.compile(r"BEGIN (SOLUTION|HIDDEN TESTS|MARK SCHEME)(.*?)END \1", re.DOTALL)


def master(name, seed=0):
    return named_cells(nbformat.reads(seeded(MASTERS[SETS.index(name)], seed), as_version=4))


def run_tests(cells, problem, change):
    """Run one problem in this process. Returns the hint of each test cell that fails."""
    namespace, hints = {}, {}
    exec(cells["setup"].source, namespace)
    exec(changed(cells[f"{problem}-code"].source, change), namespace)
    for kind in ("visible", "hidden"):
        try:
            exec(cells[f"{problem}-{kind}"].source, namespace)
        except AssertionError as error:
            hints[kind] = str(error).partition("\n")[0]
    return hints


def secret_lines(name, kinds):
    """The lines of the master's secret regions, except those that the student sees elsewhere."""
    cells = master(name).values()
    secret = [m[2] for cell in cells for m in SECRET.finditer(cell.source) if m[1] in kinds]
    written = [cell for cell in cells if is_solution(cell) and is_grade(cell)]
    secret += [cell.source for cell in written if "SOLUTION" in kinds]
    public = "".join(SECRET.sub("", cell.source) for cell in cells if cell not in written)
    lines = {line.strip() for text in secret for line in text.splitlines()}
    return {line for line in lines if len(line) > 20 and line not in public}


@pytest.fixture(scope="module")
def real_course(tmp_path_factory):
    return make_course(tmp_path_factory.mktemp("real") / "course", MASTERS, seed=2022)


@pytest.fixture(scope="module", params=SETS)
def graded(request, real_course, tmp_path_factory):
    """The model answers, the blank handout and both wrong answers, through `hfrl grade`."""
    name, course = request.param, Course.open(real_course)
    files = {"model.ipynb": samples.answered(course, name)}
    files["blank.ipynb"] = read(real_course, "release", name)
    for i in range(2):
        files[f"wrong{i}.ipynb"] = notebook = samples.answered(course, name)
        for problem, mistakes in WRONG[name].items():
            source = master(name)[f"{problem}-code"].source
            answer = changed(source, list(mistakes.values())[i])
            named_cells(notebook)[f"{problem}-code"].source = answer
    assert hfrl("grade", real_course, name, as_folder(tmp_path_factory.mktemp(name), files)) == 0
    return name, table(real_course, name)


def automatic_points(name):
    cells = master(name)
    return {
        problem: sum(
            cells[f"{problem}-{k}"].metadata.nbgrader.points for k in ("visible", "hidden")
        )
        for problem in WRONG[name]
    }


def test_the_model_answers_earn_every_automatic_point(graded, real_course):
    name, rows = graded
    points = automatic_points(name)
    assert {problem: float(rows["model"][problem]) for problem in points} == points
    assert float(rows["model"]["score"]) == sum(points.values())
    assert re.fullmatch(r"awaiting marks: \w+, \w+, q6_experiment", rows["model"]["status"])
    executed = named_cells(read(real_course, "autograded/model", name))
    assert any("image/png" in out.get("data", {}) for out in executed["q6_experiment-run"].outputs)


def test_the_blank_handout_earns_nothing(graded):
    _, rows = graded
    assert (rows["blank"]["score"], rows["blank"]["max_score"]) == ("0", "100")


def test_both_wrong_answers_lose_points(graded):
    name, rows = graded
    for problem, most in automatic_points(name).items():
        assert float(rows["wrong0"][problem]) < most
        assert float(rows["wrong1"][problem]) < most


def test_feedback_has_hints_but_no_hidden_test_or_rubric(graded, real_course):
    name, _ = graded
    secrets = secret_lines(name, ["HIDDEN TESTS", "MARK SCHEME"])
    for student in ("blank", "wrong0", "wrong1"):
        text = html.unescape(page(real_course, student, name))
        remarks = re.sub(r"<pre>.*?</pre>", "", text, flags=re.DOTALL)  # their own answers aside
        assert [line for line in secrets if line in remarks] == []
        assert "2022" not in remarks  # the seed
    assert "An assertion failed" not in text
    assert text.count('class="remark"') >= len(WRONG[name])


@pytest.mark.parametrize("name", SETS)
def test_the_release_has_no_solution_hidden_test_or_rubric(name, real_course):
    released = "\n".join(cell.source for cell in read(real_course, "release", name).cells)
    secrets = secret_lines(name, ["SOLUTION", "HIDDEN TESTS", "MARK SCHEME"])
    assert len(secrets) > 60
    assert [line for line in secrets if line in released] == []
    assert "COURSE_SEED" not in released
    assert [path.name for path in (real_course / "release" / name).iterdir()] == [f"{name}.ipynb"]


@pytest.mark.parametrize("name", SETS)
def test_each_set_is_complete_and_its_points_add_up(name):
    cells = master(name)
    assert {n.removesuffix("-code") for n in cells if n.endswith("-code")} == set(WRONG[name])
    assert all(len(mistakes) == 2 for mistakes in WRONG[name].values())
    assert not any(cell.get("outputs") for cell in cells.values())
    code = "\n".join(cell.source for cell in cells.values() if cell.cell_type == "code")
    assert not re.search(r"hfrl_lib|numba", code)
    points = automatic_points(name)
    for answer in (n for n in cells if n.endswith("-answer")):
        problem = answer.removesuffix("-answer")
        points[problem] = cells[answer].metadata.nbgrader.points
        rubric = re.findall(r"^- \(\w\) (\d+):", cells[f"{problem}-question"].source, re.M)
        assert sum(map(int, rubric)) == points[problem]
    prose = "\n".join(cell.source for cell in cells.values())
    headings = re.findall(r"^## Problem \d.*\((\d+) points\)", prose, re.M)
    assert list(map(int, headings)) == [points[problem] for problem in sorted(points)]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("name", "problem"), CODING)
def test_at_each_seed_right_answers_pass_and_wrong_ones_get_a_hint(name, problem):
    for seed in SEEDS:
        cells = master(name, seed)
        assert run_tests(cells, problem, {}) == {}
        assert run_tests(cells, problem, ALSO_RIGHT[name][problem]) == {}
        for mistake, change in WRONG[name][problem].items():
            assert run_tests(cells, problem, change).get("hidden"), (mistake, seed)


@pytest.mark.parametrize(("name", "problem"), CODING)
def test_the_seed_varies_the_hidden_instances(name, problem):
    def instances(seed):
        seen = []
        cells = master(name, seed)
        namespace = {}
        exec(cells["setup"].source + "\n" + cells[f"{problem}-code"].source, namespace)
        call = namespace["call"]
        namespace["call"] = lambda f, *given: (seen.append(repr(given)), call(f, *given))[1]
        exec(
            cells[f"{problem}-visible"].source + "\n" + cells[f"{problem}-hidden"].source, namespace
        )
        return seen

    assert instances(1) == instances(1) != instances(2)
