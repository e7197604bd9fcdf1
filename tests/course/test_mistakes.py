"""The visible tests stop each likely mistake with a hint that fits, and let right answers by."""

import ast
import json
import sys
from functools import cache
from pathlib import Path

import pytest

from tests.course.answers import ALSO_RIGHT, MORE_RIGHT, changed
from tests.course.mistakes import MISTAKES, TOO_SLOW
from tests.mutants import at_most, mutants

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

ASSIGNMENTS = Path(__file__).parents[2] / "book" / "assignments"
PROBLEMS = [(name, problem) for name in MISTAKES for problem in MISTAKES[name]]
EVERY_MISTAKE = [(*key, what) for key in PROBLEMS for what in MISTAKES[key[0]][key[1]]]
SEEDS = range(3)
PASSED = "The visible tests pass."


@cache
def sources(name):
    notebook = json.loads((ASSIGNMENTS / f"{name}.ipynb").read_text("utf-8"))
    return {cell["id"]: "".join(cell["source"]) for cell in notebook["cells"]}


def answer(name, problem, change, base=None):
    return changed(base or sources(name)[f"{problem}-code"], change)


def notebook_with(name, code):
    """The names in a student's notebook, once the setup and their answer have run."""
    namespace = {}
    exec(sources(name)["setup"], namespace)
    exec(code, namespace)
    return namespace


def failure(source, namespace):
    """The first line of a failed assertion, the name of another exception, or None."""
    try:
        exec(source, namespace)
    except AssertionError as error:
        return str(error).partition("\n")[0]
    except (ArithmeticError, IndexError, ValueError) as error:
        return type(error).__name__
    return None


def visible_failure(name, problem, namespace):
    return failure(sources(name)[f"{problem}-visible"], namespace)


def hidden_failure(name, problem, namespace, seed):
    """Call this after `visible_failure`, since hidden tests may use what the visible define."""
    source = sources(name)[f"{problem}-hidden"]
    assert "COURSE_SEED = 0" in source
    return failure(source.replace("COURSE_SEED = 0", f"COURSE_SEED = {seed}"), namespace)


@cache
def quotable_hints(name, problem):
    """The feedback page quotes a hint only if a cell has it written out."""
    tree = ast.parse(f"{sources(name)['setup']}\n{sources(name)[f'{problem}-visible']}")
    texts = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return {text.partition("\n")[0] for text in texts if isinstance(text, str)}


@pytest.mark.parametrize(("name", "problem", "what"), EVERY_MISTAKE)
def test_a_mistake_gets_its_hint_and_would_fail_the_hidden_tests(name, problem, what, capsys):
    mistake = MISTAKES[name][problem][what]
    namespace = notebook_with(name, answer(name, problem, mistake.change, mistake.base))
    message = visible_failure(name, problem, namespace)
    assert PASSED not in capsys.readouterr().out
    if mistake.hint.endswith("Error"):
        assert message == mistake.hint
    else:
        assert mistake.hint in message
        assert message in quotable_hints(name, problem)
    for seed in SEEDS:
        assert hidden_failure(name, problem, namespace, seed), f"it passes at seed {seed}"


@pytest.mark.parametrize(("name", "problem"), PROBLEMS)
def test_right_answers_pass(name, problem, capsys):
    bases = {mistake.base for mistake in MISTAKES[name][problem].values() if mistake.base}
    changes = [{}, ALSO_RIGHT[name][problem], *MORE_RIGHT.get((name, problem), []), *sorted(bases)]
    for change in changes:
        namespace = notebook_with(name, answer(name, problem, change))
        assert visible_failure(name, problem, namespace) is None, change
        assert capsys.readouterr().out.endswith(f"{PASSED}\n")
        assert hidden_failure(name, problem, namespace, seed=0) is None, change


@pytest.mark.parametrize(("name", "problem"), TOO_SLOW)
def test_an_answer_that_lists_every_case_stalls_just_after_a_warning(name, problem):
    def run_visible_tests(code):
        """Stop 100,000 calls after the first printed line. Unlike a time limit, this repeats."""
        calls = iter(range(100_000))

        def count_call(*_):
            if next(calls, None) is None:
                raise TimeoutError(printed[-1])

        printed, namespace, profiler = [], notebook_with(name, code), sys.getprofile()
        namespace["print"] = lambda line: (printed.append(line), sys.setprofile(count_call))
        try:
            return visible_failure(name, problem, namespace)
        finally:
            sys.setprofile(profiler)

    assert run_visible_tests(answer(name, problem, {})) is None
    with pytest.raises(TimeoutError, match="If this does not finish, your method may be listing"):
        run_visible_tests(TOO_SLOW[name, problem])


@pytest.mark.parametrize("name", MISTAKES)
def test_every_coding_problem_has_its_mistakes(name):
    coded = {cell.removesuffix("-code") for cell in sources(name) if cell.endswith("-code")}
    assert coded == set(MISTAKES[name])
    assert all(len(mistakes) >= 10 for mistakes in MISTAKES[name].values())


@pytest.mark.parametrize(("name", "problem"), PROBLEMS)
def test_a_slip_that_would_fail_the_hidden_tests_fails_a_visible_one(name, problem):
    bases = {mistake.base for mistake in MISTAKES[name][problem].values() if mistake.base}
    allowed, unseen = {}, []
    for base in [answer(name, problem, {}), *sorted(bases)]:
        with at_most(10**9, "answer") as used:  # a slip may take a few times as long, and no more
            right = notebook_with(name, compile(base, "answer", "exec"))
            assert visible_failure(name, problem, right) is None
        allowed[base] = 5 * used[0]
    slips = [(base, *slip) for base in allowed for slip in mutants(base)]
    for base, line, source in slips:
        namespace = notebook_with(name, compile(source, "answer", "exec"))
        try:
            with at_most(allowed[base], "answer"):
                exec(sources(name)[f"{problem}-visible"], namespace)
        except Exception:
            continue
        if any(hidden_failure(name, problem, namespace, seed) for seed in range(2)):
            unseen.append(line)
    assert unseen == [] and len(slips) > 20
