"""The commands of a term: grade a download, settle its doubts, and hand the results back."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from hfrl_lib.course.errors import CourseError
from hfrl_lib.course.receive import intake
from hfrl_lib.course.receive.attempts import Candidate
from hfrl_lib.course.report import feedback_zip, sheets, tables
from hfrl_lib.course.report.sent import Sent
from hfrl_lib.course.run.runs import Runner
from hfrl_lib.course.store import backups, history
from hfrl_lib.course.store.assignment import Assignment
from hfrl_lib.course.store.folder import Course
from hfrl_lib.course.store.history import History
from hfrl_lib.course.store.opening import opened

_WRITTEN_FOLDERS = ("attempts", "submitted", "autograded", "feedback", "grades")


def grade(
    folder: Path,
    assignment: str,
    submissions: Path | None = None,
    layout: str | None = None,
    rerun: bool = False,
    sandboxed: bool = True,
) -> bool:
    """Add `submissions`, and update every grade. Returns whether its students raise no doubt."""
    with _held(folder, assignment, sandboxed) as (runner, histories):
        if submissions is None:
            _require_some(histories, assignment)
            present = {one.who for one in histories}
        else:
            _require_apart(runner.course, submissions)
            present = intake.receive(runner.course, assignment, histories, submissions, layout)
        runner.assignment.remember_handout()
        return _update(folder, runner, histories, present, rerun)


def attempts(
    folder: Path, assignment: str, student: str, use: str | None, drop: bool, sandboxed: bool
) -> bool:
    """List a student's notebooks, or use one of them or the "latest", or drop the student."""
    with _held(folder, assignment, sandboxed) as (runner, histories):
        theirs = _find(student, histories, assignment)
        found = runner.candidates(theirs)
        if use is None and not drop:
            _list(theirs, found, runner.choice(theirs).taken)
            return True
        if use is not None:
            theirs.choice = None if use == "latest" else _numbered(theirs, found, int(use))
        theirs.dropped = drop
        theirs.save()
        return _update(folder, runner, histories, {theirs.who}, False)


def accept(folder: Path, assignment: str, students: list[str]) -> bool:
    """Let the scores that await acceptance stand: of these `students`, or else of all."""
    with _held(folder, assignment) as (runner, histories):
        _require_some(histories, assignment)
        active = [one for one in histories if not one.dropped]
        named, count = [_find(student, active, assignment) for student in students], 0
        for one in named or active:
            if cautions := tables.result(runner, one, active).cautions:
                one.accepted += [tables.acceptance(one, runner.choice(one), x) for x in cautions]
                one.save()
                count += 1
                print(tables.result(runner, one, active).summary())
        tables.write(runner, histories)
        print(f"Accepted {count} score(s).")
        return True


def export(folder: Path, assignment: str, request: sheets.Request, feedback: Path | None) -> bool:
    """Hand back the results, with the marks as they are now. Runs no notebook."""
    with _held(folder, assignment) as (runner, histories):
        _require_some(histories, assignment)
        results = tables.results(runner, histories)
        sent = Sent.load(runner.course.attempts(assignment) / "exports.json")
        if feedback:
            feedback_zip.require_possible(results, feedback, sent)
        complete = sheets.fill(results, assignment, request, sent)
        if feedback:
            pages = {one.folder: tables.page(runner.assignment, one) for one in results}
            complete &= feedback_zip.write(results, pages, assignment, feedback, sent)
        return complete


def restore(folder: Path, number: int | None) -> bool:
    """List the copies of the gradebook, or go back to one."""
    with opened(folder) as course:
        if number is None:
            for each, about in backups.listed(course).items():
                print(f"{each:3}  {about['when']}  before {about['before']}")
            print(f"To go back to one: hfrl restore {folder} N")
        else:
            backups.restore(course, number)
            print(
                f"Restored backup {number}, and kept the gradebook that it replaces. To bring a "
                f"table up to date: hfrl grade {folder} ASSIGNMENT"
            )
        return True


@contextmanager
def _held(
    folder: Path, assignment: str, sandboxed: bool = True
) -> Iterator[tuple[Runner, list[History]]]:
    with opened(folder) as course:
        runner = Runner(Assignment(course, assignment), sandboxed)
        yield runner, history.of_class(course, assignment)


def _update(
    folder: Path, runner: Runner, histories: list[History], present: set[str], rerun: bool
) -> bool:
    active = [one for one in histories if not one.dropped]
    stale = runner.out_of_date(active, present if rerun else set())
    unchanged = [one for one in active if one.who in present and one not in stale]
    total = len(unchanged) + len(stale)
    print(f"Grading {total} submission(s) of {runner.name}: {len(stale)} to run.", flush=True)
    for one in histories:
        if one.dropped and one.who in present:
            print(f"{one.student.label}: dropped")
    finished = (one for group in (unchanged, runner.run_all(stale)) for one in group)
    doubtful = unsure = 0
    for done, one in enumerate(finished, start=1):
        result = tables.result(runner, one, active)
        doubtful, unsure = doubtful + bool(result.doubts), unsure + bool(result.cautions)
        print(f"[{done}/{total}] {result.summary()}", flush=True)
    table = tables.write(runner, histories).relative_to(runner.course.root)
    print(f"Wrote {folder / table}, and a page for each student in {folder / 'feedback'}.")
    if doubtful:
        print(
            f"{doubtful} of {total} could not be graded, or await your choice: the status column "
            f"says why. To see the notebooks: hfrl attempts {folder} {runner.name} STUDENT"
        )
    if unsure:
        print(
            f"{unsure} of {total} have a score that may be unfair, and await your acceptance. To "
            f"let them stand: hfrl accept {folder} {runner.name} [STUDENT ...]"
        )
    return not doubtful and not unsure


def _require_some(histories: list[History], assignment: str) -> None:
    if not histories:
        raise CourseError(f"nothing has been handed in for {assignment}: grade a download first")


def _require_apart(course: Course, submissions: Path) -> None:
    """Originals are never changed, so they cannot be where grading writes."""
    given = submissions.resolve()
    for written in (course.root / name for name in _WRITTEN_FOLDERS):
        if given.is_relative_to(written) or written.is_relative_to(given):
            raise CourseError(f"grading writes to {written}: keep {submissions} apart from it")


def _find(student: str, histories: list[History], assignment: str) -> History:
    """By the table's name or the folder's, or else by any name or id that only one student has."""
    found = (
        [one for one in histories if student == one.student.label and not one.dropped]
        or [one for one in histories if student == one.who]
        or [
            one
            for one in histories
            for names in [{n.casefold() for s in one.senders for n in (s.label, s.name, s.id)}]
            if student and student.casefold() in names
        ]
    )
    if not found:
        raise CourseError(f"no student {student!r} has handed in {assignment}: see its table")
    if len(found) > 1:
        options = " or ".join(f"{one.who} for {one.student.label}" for one in found)
        raise CourseError(f"{student!r} fits {len(found)} students: say {options}")
    return found[0]


def _numbered(theirs: History, found: list[Candidate], number: int) -> tuple[int, str, int]:
    if not 1 <= number <= len(found):
        raise CourseError(f"{theirs.student.label} has {len(found)} notebook(s), and no {number}")
    one = found[number - 1]
    if one.fault:
        raise CourseError(f"notebook {number} cannot be graded: {one.fault}")
    index = next(i for i, attempt in enumerate(theirs.attempts) if attempt is one.attempt)
    return index, one.file.digest, len(theirs.attempts)


def _list(theirs: History, found: list[Candidate], taken: Candidate | None) -> None:
    print(f"{theirs.student.label}: {len(found)} notebook(s), earliest first")
    for number, one in enumerate(found, start=1):
        in_use = taken and taken.attempt is one.attempt and taken.file == one.file
        remarks = ["in use"] if in_use and not theirs.dropped else []
        remarks += (
            ["late"] * one.attempt.late + ["blank"] * one.blank + [one.fault] * bool(one.fault)
        )
        date = datetime.fromtimestamp(one.attempt.date)
        print(f"{number:3}  {date:%Y-%m-%d %H:%M}  {one.file.path}", *(f"[{r}]" for r in remarks))
        if one.file.digest:
            print(f"     kept as {theirs.path_of(one.file.digest)}")
    if theirs.dropped:
        print("Dropped. To bring the row back, say --use latest.")
