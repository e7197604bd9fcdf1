"""Run a notebook in two processes: one for the student's cells, and one for the tests.

The student's never holds a hidden test, and cannot touch the tests' names or their output. The
tests see only those of the student's names that the model answers define.
"""

import ast
import base64
import json
import re
import symtable
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen
from tempfile import TemporaryDirectory
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode, v4
from nbgrader.utils import is_grade, is_solution

from hfrl_lib.course.errors import CourseError, OutOfTime, Ungradable
from hfrl_lib.course.run import sandbox
from hfrl_lib.course.run.limits import MAX_MESSAGE, MAX_OUTPUT, MAX_TEXT, PICTURES, STUCK, Watchdog
from hfrl_lib.course.run.remote import CellTimeoutError
from hfrl_lib.course.store.folder import Course, write_whole
from hfrl_lib.course.store.notebooks import is_code, named_cells, read_notebook

STARTUP_SECONDS = 300


@dataclass(frozen=True)
class Rules:
    seconds: Callable[[NotebookNode], float | None]  # that a cell may run
    grace: float  # that it then has to stop
    megabytes: int
    sandboxed: bool
    alone: bool  # if not, the first cell that runs out of time ends the run


def name_of(cell: NotebookNode) -> str:
    return str(cell.metadata.get("nbgrader", {}).get("grade_id", ""))


def cell_label(cell: NotebookNode) -> str:
    return name_of(cell) or "a cell of the student's own"


def is_test(cell: NotebookNode) -> bool:
    return is_code(cell) and is_grade(cell) and not is_solution(cell)


def execute(notebook: NotebookNode, course: Course, assignment: str, rules: Rules) -> None:
    """Fill in the outputs of `notebook`, which is the handout with the student's work in it."""
    source = read_notebook(course.notebook("source", assignment))
    model, handout = named_cells(source), read_notebook(course.notebook("release", assignment))
    visible, cells = named_cells(handout), list(filter(is_code, notebook.cells))
    given = {cell.source for cell in source.cells if not name_of(cell)}  # ours, but with no type

    def is_theirs(cell: NotebookNode) -> bool:
        return is_solution(cell) or not name_of(cell)

    words = set(re.findall(r"\w+", " ".join(cell.source for cell in cells if is_theirs(cell))))
    answers: list[str] = []
    stale = False
    with _both_sides(course, assignment, rules) as run:
        for place, cell in enumerate(cells):
            cell.outputs, cell.execution_count, name = [], place + 1, name_of(cell)
            if is_theirs(cell):
                cell.outputs, stale = run.order(run.student, cell, "run", cell.source), True
                if cell.source in given:
                    run.order(run.tests, cell, "run", cell.source)
                elif name:
                    defined, imports = _top_level(model[name].source)
                    answers += defined
                    run.order(run.tests, cell, "run", imports)
                continue
            cell.outputs = run.order(run.tests, cell, "test", cell.source, answers * stale)
            stale = False
            # The student's own code may lean on this cell, as it could in their notebook.
            theirs_to_come = any(is_theirs(x) or is_test(x) for x in cells[place + 1 :])
            unused = is_test(cell) and not words.intersection(_top_level(visible[name].source)[0])
            if theirs_to_come and not unused:
                run.order(run.student, cell, "provide", visible[name].source)


def _top_level(source: str) -> tuple[list[str], str]:
    """The names that a cell of ours defines, and apart from those its imports."""
    code = TransformerManager().transform_cell(source)
    try:
        symbols, body = symtable.symtable(code, "cell", "exec").get_symbols(), ast.parse(code).body
    except SyntaxError:
        return [], ""
    imports = (ast.unparse(x) for x in body if isinstance(x, ast.Import | ast.ImportFrom))
    return [x.get_name() for x in symbols if x.is_assigned()], "\n".join(imports)


@contextmanager
def _both_sides(course: Course, assignment: str, rules: Rules) -> Iterator["_Run"]:
    with TemporaryDirectory() as data, ExitStack() as stack:
        for name, content in course.data_files(assignment).items():
            write_whole(data / name, content)
        arguments = ["-m", "hfrl_lib.course.run.worker", str(rules.megabytes)]
        student, tests = (
            stack.enter_context(_started(arguments, Path(data), course.root, rules.sandboxed))
            for _ in range(2)
        )
        watchdog = Watchdog([student.pid, tests.pid], rules.megabytes)
        watchdog.deadline = time.monotonic() + STARTUP_SECONDS
        watchdog.start()
        stack.callback(watchdog.end)
        for side in (student, tests):
            assert side.stdout and side.stderr
            if not side.stdout.readline():  # no student's code has run, so the fault is ours
                said = side.stderr.read().decode(errors="replace").strip()[-500:]
                raise CourseError(f"Python did not start for grading: {watchdog.cause or said}")
        yield _Run(student, tests, watchdog, rules)


@contextmanager
def _started(*arguments: Any) -> Iterator[Popen[bytes]]:
    with suppress(BrokenPipeError), sandbox.start(*arguments) as side:  # as its input is closed
        try:
            yield side
        finally:
            side.kill()


class _Run:
    def __init__(
        self, student: Popen[bytes], tests: Popen[bytes], watchdog: Watchdog, rules: Rules
    ) -> None:
        self.student, self.tests, self._watchdog, self._rules = student, tests, watchdog, rules
        self._room = MAX_OUTPUT

    def order(
        self, side: Popen[bytes], cell: NotebookNode, do: str, *given: Any
    ) -> list[NotebookNode]:
        """Have one side run something in `cell`'s time, and pass the tests' questions on."""
        allowed, began = self._rules.seconds(cell) or None, time.monotonic()
        self._watchdog.deadline = began + (allowed or float("inf")) + self._rules.grace

        def left() -> float | None:
            return allowed and max(began + allowed - time.monotonic(), 0)

        shown: list[NotebookNode] = []
        try:
            reply = self._exchange(side, {"do": do, "with": given, "seconds": allowed}, shown)
            while side is self.tests and "ask" in reply:
                question = {"do": "answer", "with": [reply["ask"]], "seconds": left()}
                answer = self._exchange(self.student, question, shown)
                reply = self._exchange(side, {"reply": answer, "seconds": left()}, shown)
            if "error" in reply:
                name, _, message = (_text(part)[:MAX_TEXT] for part in reply["error"])
                lines = _text(reply["where"])[:MAX_TEXT].split("\n")
                shown.append(v4.new_output("error", ename=name, evalue=message, traceback=lines))
                if name == CellTimeoutError.__name__ and not self._rules.alone:
                    raise OutOfTime
        except (OSError, ValueError, TypeError, KeyError, RecursionError) as error:
            if self._watchdog.cause == STUCK and not self._rules.alone:
                raise OutOfTime from error
            label, cause = cell_label(cell), self._watchdog.cause
            raise Ungradable(
                f"{label} {cause}" if cause else f"the kernel died in {label}"
            ) from error
        except Ungradable as error:
            raise Ungradable(f"{cell_label(cell)} {error}") from None
        return shown

    def _exchange(self, side: Popen[bytes], order: Any, shown: list[NotebookNode]) -> Any:
        assert side.stdin and side.stdout
        side.stdin.write(json.dumps(order).encode() + b"\n")
        side.stdin.flush()
        if len(line := side.stdout.readline(MAX_MESSAGE)) == MAX_MESSAGE:
            raise Ungradable(f"gave an answer of more than {MAX_MESSAGE // 10**6} MB")
        reply = dict(json.loads(line))
        for kind, content in reply.pop("outputs"):
            self._room -= len(content) + 100
            if self._room < 0:
                raise Ungradable(f"took the output past {MAX_OUTPUT // 10**6} MB")
            shown.append(_output(kind, _text(content), side is self.tests))
        return reply


def _text(value: Any) -> str:
    return str(value).encode(errors="replace").decode()


def _output(kind: str, content: str, from_the_tests: bool) -> NotebookNode:
    """Only text and plain pictures. nbgrader takes a test's last value for its partial credit."""
    if kind in PICTURES:
        data = {kind: base64.b64encode(base64.b64decode(content)).decode()}
        return NotebookNode(output_type="display_data", data=data, metadata={})
    if kind == "result" and from_the_tests and content:
        return NotebookNode(v4.new_output("execute_result", {"text/plain": content}))
    text = content + "\n" * (kind != "printed")
    return NotebookNode(output_type="stream", name="stdout", text=text)
