"""Write an assignment's table of grades and its feedback pages from what the course has stored."""

import csv
import io
from pathlib import Path

from hfrl_lib.course.receive import intake
from hfrl_lib.course.receive.attempts import Choice
from hfrl_lib.course.report import feedback
from hfrl_lib.course.report.results import Result
from hfrl_lib.course.run.runs import Runner
from hfrl_lib.course.store import marks
from hfrl_lib.course.store.assignment import Assignment
from hfrl_lib.course.store.folder import digest, write_whole
from hfrl_lib.course.store.history import History
from hfrl_lib.course.store.notebooks import problem_of, read_notebook
from hfrl_lib.course.store.run_record import Run


def result(runner: Runner, history: History, classmates: list[History]) -> Result:
    choice, run, points = runner.choice(history), Run.load(history), runner.assignment.points
    doubts, notes, given = choice.doubts + _twins(history, classmates), [], {}
    found, comments = marks.of_student(runner.course, runner.name, history.who, run.marked_on)
    cautions = []
    if choice.taken and runner.has_run(history, choice.taken):
        mishaps, given = runner.mishaps(history), {name: found[name] for name in points}
        every = choice.cautions + mishaps.cautions
        cautions = [x for x in every if acceptance(history, choice, x) not in history.accepted]
        notes = choice.notes + mishaps.notes + [x for x in every if x not in cautions]
    elif choice.taken:
        doubts = ["it has not been run on the present tests: run hfrl grade", *doubts]
    from_an_lms = [attempt for attempt in history.in_order() if attempt.senders[-1].lms]
    files = tuple(file.path for attempt in from_an_lms[-1:] for file in attempt.files)
    remarks = tuple(doubts), tuple(cautions), tuple(notes)
    return Result(history.student, history.who, points, given, comments, *remarks, files)


def acceptance(history: History, choice: Choice, caution: str) -> str:
    """How an accepted caution is stored. It comes up again if more work arrives."""
    return f"{choice.taken and choice.taken.work} of {len(history.attempts)}: {caution}"


def results(runner: Runner, histories: list[History]) -> list[Result]:
    active = [history for history in histories if not history.dropped]
    found = [result(runner, history, active) for history in active]
    return sorted(found, key=lambda one: one.student.label.casefold())


def page(assignment: Assignment, one: Result) -> bytes:
    path = assignment.course.notebook("autograded", assignment.name, one.folder)
    return feedback.page(assignment.name, one, read_notebook(path) if one.marks else None).encode()


def write(runner: Runner, histories: list[History]) -> Path:
    """Cover every student so far, so that a late batch adds rows. Returns the table's path."""
    found = {one.folder: one for one in results(runner, histories)}
    for history in histories:
        path = runner.course.notebook("feedback", runner.name, history.who).with_suffix(".html")
        if history.dropped:
            path.unlink(missing_ok=True)
        else:
            write_whole(path, page(runner.assignment, found[history.who]))
    table = runner.course.root / "grades" / f"{runner.name}.csv"
    problems = list(dict.fromkeys(map(problem_of, runner.assignment.points)))
    content = _table(list(found.values()), problems).encode("utf-8-sig")  # for Excel's accents
    course, existing = runner.course, table.read_bytes() if table.exists() else content
    if existing != content and digest(existing) != course.tables.get(runner.name):
        print(f"The table may hold your edits, so it is kept as {course.put_aside(table)}.")
    write_whole(table, content)
    course.tables[runner.name] = digest(content)
    course.save()
    return table


def _twins(history: History, classmates: list[History]) -> list[str]:
    """Two rows may turn out to be one student. Each may hold marks, so neither is merged away."""
    return [
        f"the row {other.student.label} is the same student: drop one of the two"
        for other in classmates
        if other is not history
        if any(
            intake.is_from(attempt, second)
            for first, second in ((history, other), (other, history))
            for attempt in first.attempts
            if attempt.senders[-1].lms
        )
    ]


def _table(rows: list[Result], problems: list[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["student", "score", "max_score", "status", *problems])
    for one in rows:
        total = [_number(one.score), _number(one.max_score)]
        by_problem = [_number(one.problem_score(problem)) for problem in problems]
        writer.writerow([_as_text(one.student.label), *total, one.status, *by_problem])
    return text.getvalue()


def _number(points: float | None) -> str:
    return "" if points is None else f"{points:g}"


def _as_text(name: str) -> str:
    """A spreadsheet would run a name such as =1+1 as a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
