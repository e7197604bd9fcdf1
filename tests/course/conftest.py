import shutil
import sys

import pytest


@pytest.fixture(scope="session")
def pristine_course(tmp_path_factory):
    """A course with two tiny assignments. Tests that change anything use `course`."""
    from hfrl_lib.course.run.runs import Runner  # here, since test_starter needs no nbgrader
    from hfrl_lib.course.store.assignment import Assignment
    from hfrl_lib.course.store.folder import Course
    from tests.course.classroom import make_course, tiny_masters

    folder = tmp_path_factory.mktemp("pristine")
    course = make_course(folder / "course", tiny_masters(folder))
    runner = Runner(Assignment(Course.open(course), "ps1"), sandboxed=sys.platform == "linux")
    runner._try_the_model_answers()  # once, for all the copies
    return course


@pytest.fixture
def course(pristine_course, tmp_path):
    return shutil.copytree(pristine_course, tmp_path / "my cóurse")


@pytest.fixture
def nb(pristine_course):
    """A notebook whose answer is `tag`, so that we can see which file was taken."""
    from tests.course.classroom import as_bytes, work

    return lambda tag: as_bytes(work(pristine_course, tag))


@pytest.fixture
def taken(course):
    """Receive downloads into an empty assignment, and run nothing.

    Returns, for each student, the answer that would be graded, then any doubts, then any notes.
    """
    from hfrl_lib.course.receive import attempts, intake
    from hfrl_lib.course.store import history
    from hfrl_lib.course.store.assignment import Assignment
    from hfrl_lib.course.store.folder import Course
    from hfrl_lib.course.store.notebooks import named_cells

    opened = Course.open(course)
    handout, *others = Assignment(opened, "ps1").handouts()

    def outcome(one):
        choice = attempts.choose(one, attempts.candidates(one, handout, others, {}))
        if choice.taken is None:
            return f"not graded: {'; '.join(choice.doubts)}"
        answer = named_cells(choice.taken.notebook)["q-code"].source
        doubts = (f"doubt: {doubt}" for doubt in choice.doubts + choice.cautions)
        return "; ".join([answer, *doubts, *choice.notes])

    def outcomes(*downloads, layout=None):
        shutil.rmtree(opened.attempts("ps1"), ignore_errors=True)
        for path in downloads:
            intake.receive(opened, "ps1", history.of_class(opened, "ps1"), path, layout)
        found = history.of_class(opened, "ps1")
        assert len({one.student.label for one in found}) == len(found)
        return {one.student.label: outcome(one) for one in found}

    return outcomes
