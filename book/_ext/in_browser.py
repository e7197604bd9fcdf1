"""Run a reader's code inside the page's worker, and tell the page what it does."""

import ast
import functools
import importlib
import inspect
import io
import json
import linecache
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from types import ModuleType
from typing import Any

import numpy as np
import wide_integers

FILE, GIVEN, CHECKER = "your code", "the chapter's code", "the checker"
MAX_CHARACTERS, MAX_CURVES, MAX_POINTS = 50_000, 40, 200
Tell = Callable[..., None]


class Output(io.TextIOBase):
    """Printed text, cut short so that an endless loop cannot flood the page."""

    def __init__(self, tell: Tell) -> None:
        self.send, self.room = tell, MAX_CHARACTERS

    def write(self, text: str) -> int:
        if text and self.room > 0:
            self.send("text", text=text[: self.room])
            self.room -= len(text)
            if self.room <= 0:
                self.send("text", text=f"\n[Output stops after {MAX_CHARACTERS:,} characters.]\n")
        return len(text)


def label(agent: Any, mdp: Any) -> str:
    """The agent's name, its settings that are not the defaults, and the horizon."""
    changed = [
        f"{name}={value!r}"
        for name, setting in inspect.signature(type(agent)).parameters.items()
        if isinstance(value := getattr(agent, name, None), int | float | str)
        and value != setting.default
    ]
    return f"{type(agent).__name__}({', '.join(changed)}), H = {mdp.horizon:,}"


def watched(run: Callable[..., Any], tell: Tell) -> Callable[..., Any]:
    """`hfrl_lib.run`, which now also reports its progress and its regret curve."""
    tasks: list[Any] = []
    drawn, told_at = 0, 0.0

    @functools.wraps(run)
    def watched_run(
        agent: Any,
        mdp: Any,
        episodes: Any,
        seed: Any = 0,
        *,
        after_episode: Any = None,
        **rest: Any,
    ) -> Any:
        nonlocal drawn

        def report(episode: int, learner: Any) -> None:
            nonlocal told_at
            if time.monotonic() - told_at > 0.1:
                told_at = time.monotonic()
                tell("progress", label=label(agent, mdp), done=episode, total=int(episodes))
            if after_episode is not None:
                after_episode(episode, learner)

        result = run(agent, mdp, episodes, seed, after_episode=report, **rest)
        drawn += 1
        if drawn <= MAX_CURVES:
            totals = np.append(0.0, result.regret.cumsum())
            x = np.unique(np.linspace(0, len(totals) - 1, MAX_POINTS).round().astype(int))
            name = label(agent, mdp) + task_number(mdp, tasks)
            tell("curve", label=name, x=x.tolist(), y=totals[x].tolist())
        elif drawn == MAX_CURVES + 1:
            print(f"[Only the first {MAX_CURVES} runs are drawn.]")
        return result

    return watched_run


def task_number(mdp: Any, tasks: list[Any]) -> str:
    """What tells apart the different MDPs of one horizon, lest their runs look like seeds."""
    tables = mdp.horizon, mdp.P.tobytes(), mdp.r.tobytes(), mdp.start.tobytes()
    if tables not in tasks:
        tasks.append(tables)
    number = [task for task in tasks if task[0] == mdp.horizon].index(tables) + 1
    return f", task {number}" if number > 1 else ""


def explained(error: BaseException) -> dict[str, object]:
    """A traceback without our own frames, and the last of the reader's lines in it."""
    report = traceback.TracebackException.from_exception(error)
    ours = (__file__, wide_integers.__file__, ast.__file__, CHECKER)
    report.stack[:] = [frame for frame in report.stack if frame.filename not in ours]
    lines = [frame.lineno for frame in report.stack if frame.filename == FILE]
    if isinstance(error, SyntaxError) and error.filename == FILE:
        lines.append(error.lineno)
    if isinstance(error, ModuleNotFoundError):  # in place of Pyodide's advice to install it
        report.__notes__ = ["This page has only NumPy and hfrl_lib, with no plots or sweeps."]
    text = "".join(report.format(chain=False))[-MAX_CHARACTERS:]
    return {"error": text, "line": lines[-1] if lines else None}


def run_source(source: str, filename: str, names: dict[str, Any]) -> None:
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    exec(wide_integers.compiled(source, filename), names)


def fresh_library() -> Any:
    """`hfrl_lib`, imported anew, so that no earlier run can affect this one."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "hfrl_lib"]:
        del sys.modules[name]
    library: Any = importlib.import_module("hfrl_lib")
    library.Result.trace = property(  # there is no pandas here
        lambda result: {name: np.array(column) for name, column in result._columns().items()}
    )
    return library


def checked(check: Any, name: str, script: dict[str, Any]) -> dict[str, object]:
    """The verdict of a `study.checker` on what the reader has called `name`."""
    if name not in script:
        return {"verdict": f"Not yet: your code must define {name}, as the stub did."}
    try:
        check.__wrapped__(script[name])
    except Exception as error:
        verdict = sys.modules["hfrl_lib.study"]._verdict(error, check.__wrapped__)
        where = explained(error)
        if isinstance(error, NotImplementedError) or not where["line"]:
            where["error"] = ""  # the verdict says it all
        return {"verdict": verdict, **where}
    return {"verdict": "Correct.", "passed": True}


def execute(request: str, send: Callable[[str], None]) -> None:
    """Run a job of book/_web/box.js: the reader's code as a script, and then perhaps its check."""

    def tell(kind: str, **facts: object) -> None:
        send(json.dumps({"kind": kind, **facts}))

    job, library, output = json.loads(request), fresh_library(), Output(tell)
    plain_run, library.run = library.run, watched(library.run, tell)
    script = sys.modules["__main__"] = ModuleType("__main__")  # dataclasses look their module up
    # The reader gets a copy of the chapter's names, so that theirs cannot upset the checker.
    chapter: dict[str, Any] = {"__name__": "__main__", **wide_integers.HELPERS}
    outcome: dict[str, object] = {}
    try:
        with redirect_stdout(output), redirect_stderr(output):
            run_source(job.get("given", ""), GIVEN, chapter)
            run_source(job.get("checker", ""), CHECKER, chapter)
            vars(script).update(chapter)
            run_source(job["code"], FILE, vars(script))
            if job["check"]:
                library.run, (check, answer) = plain_run, job["check"]
                outcome = checked(chapter[check], answer, vars(script))
    except SystemExit as stop:
        outcome = explained(stop) if stop.code else {}
    except BaseException as error:
        outcome = explained(error)
    tell("end", **{"error": ""} | outcome)
