"""One run of a sweep, in whichever process plays it."""

import copy
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from hfrl_lib.agents.base import Agent
from hfrl_lib.mdp import MDP
from hfrl_lib.runs import run
from hfrl_lib.sweeps.fingerprint import Fingerprint
from hfrl_lib.sweeps.inputs import DOUBT, Input, watching

MAX_POINTS = 200  # episodes of one run that the table reports, unless it keeps a trace

Columns = dict[str, Any]  # one run's part of the table
Outcome = tuple[Columns | Exception, set[Input]]
MDPs = dict[tuple[Hashable, int], MDP]  # by task and horizon
_READ_IN_SWEEP: defaultdict[str, set[Input]] = defaultdict(set)  # by any agent, in this process


class Run(NamedTuple):
    task: Hashable  # None if the sweep has no dict of tasks
    agent: str
    horizon: int
    seed: int

    def __str__(self) -> str:
        task = "" if self.task is None else f"on task {self.task!r} "
        return f"agent {self.agent!r} {task}at horizon {self.horizon:,} with seed {self.seed}"


def play(agent: Agent, K: int, keep_trace: list[str], mdp: MDP, seed: int) -> Columns | Exception:
    """A failure is returned, not raised, so that it overtakes no finished run."""
    try:
        # With its own copy, even an agent that changes itself acts alike for every n_jobs.
        result = run(copy.deepcopy(agent), mdp, K, seed)
    except Exception as error:
        return error
    n = K if keep_trace else min(K, MAX_POINTS)  # a sample of a trace would miss rare events
    episodes = np.arange(1, n + 1, dtype=np.int64) * K // n
    trace = {name: result.trace[name].tolist() for name in keep_trace if name in result.trace}
    return {"episode": episodes, "cumulative_regret": result.regret.cumsum()[episodes - 1], **trace}


class Player:
    """Plays one agent's runs, and watches what they read. Make it before any run is played."""

    def __init__(self, play: Callable[[MDP, int], Columns | Exception], sweep_id: str) -> None:
        self.play, self.sweep_id = play, sweep_id
        fingerprint = Fingerprint(play)
        self.digest = fingerprint.digest
        # It is never emptied, since a run may remember what an earlier one read.
        self.inputs: set[Input] = {(DOUBT, doubt, "") for doubt in fingerprint.doubts}

    def __call__(self, mdp: MDP, seed: int) -> Outcome:
        with watching(self.inputs):
            result = self.play(mdp, seed)
        everyones = _READ_IN_SWEEP[self.sweep_id]
        everyones |= self.inputs
        # If its globals have changed, they may hold what another agent read.
        if everyones != self.inputs and Fingerprint(self.play).digest != self.digest:
            self.inputs |= everyones
        return result, self.inputs.copy()
