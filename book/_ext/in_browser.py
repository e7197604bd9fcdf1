"""Run a reader's code inside the playground's worker, and tell the page what it does."""

import dataclasses
import functools
import importlib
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

FILE = "your code"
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
    if dataclasses.is_dataclass(agent):
        defaults = {field.name: field.default for field in dataclasses.fields(agent)}
        settings = {name: getattr(agent, name) for name in defaults}
    else:
        defaults, settings = {}, getattr(agent, "__dict__", {})
    changed = [
        f"{name}={value!r}"
        for name, value in settings.items()
        if isinstance(value, int | float | str) and value != defaults.get(name)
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


def explained(error: BaseException) -> str:
    """A traceback without this file's frames."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if frame.filename != __file__]
    if isinstance(error, ModuleNotFoundError):  # in place of Pyodide's advice to install it
        report.__notes__ = ["The playground has only NumPy and hfrl_lib: see below."]
    return "".join(report.format())[-MAX_CHARACTERS:]


def execute(code: str, send: Callable[[str], None]) -> None:
    """Run `code` as a script, with a fresh library, so that no earlier run can affect it."""

    def tell(kind: str, **facts: object) -> None:
        send(json.dumps({"kind": kind, **facts}))

    for name in [name for name in sys.modules if name.partition(".")[0] == "hfrl_lib"]:
        del sys.modules[name]
    library: Any = importlib.import_module("hfrl_lib")
    library.run = watched(library.run, tell)
    script = sys.modules["__main__"] = ModuleType("__main__")  # dataclasses look their module up
    linecache.cache[FILE] = (len(code), None, code.splitlines(keepends=True), FILE)
    output, problem = Output(tell), ""
    try:
        with redirect_stdout(output), redirect_stderr(output):
            exec(compile(code, FILE, "exec"), vars(script))
    except SystemExit as stop:
        problem = explained(stop) if stop.code else ""
    except BaseException as error:
        problem = explained(error)
    tell("end", error=problem)
