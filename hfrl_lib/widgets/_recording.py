"""Record a real run line by line, for `widgets.step_through`."""

from __future__ import annotations

import inspect
import sys
import textwrap
from collections.abc import Callable, Collection, Mapping
from types import CodeType, FrameType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hfrl_lib._arrays import Floats
from hfrl_lib.agents.base import Agent
from hfrl_lib.episode import Episode
from hfrl_lib.mdp import MDP
from hfrl_lib.runs import run

Note = Callable[[Any], str | None]
Notes = Mapping[Callable[..., Any], Mapping[str, Note]]
Columns = Callable[[Any], Mapping[str, ArrayLike]]


class Moment(NamedTuple):
    """The run just after `listing[line]`. Each of the `columns` is (S, A)."""

    episode: int
    state: int
    listing: list[str]
    line: int
    note: str
    columns: dict[str, Floats]


def noted_lines(listing: list[str], notes: Mapping[str, Note]) -> dict[int, Note]:
    """Each note, by the index of the one line that holds its key."""
    found = {key: [i for i, line in enumerate(listing) if key in line] for key in notes}
    for key, lines in found.items():
        if len(lines) != 1:
            raise ValueError(f"{key!r} must be in one line of {listing[0]!r}, not {len(lines)}")
    return {found[key][0]: note for key, note in notes.items()}


def record(
    agent: Agent, mdp: MDP, episodes: Collection[int], notes: Notes, columns: Columns, seed: int
) -> list[Moment]:
    """A moment for each noted line that runs in these `episodes`, unless its note is None."""
    watched: dict[CodeType, tuple[list[str], dict[int, Note]]] = {}
    for function, own in notes.items():
        listing = textwrap.dedent(inspect.getsource(function)).splitlines()
        watched[function.__code__] = listing, noted_lines(listing, own)
    moments: list[Moment] = []
    names, playing, outer = SimpleNamespace(), 1, sys.gettrace()

    def on_call(frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_code not in watched:
            return None
        (listing, own), last = watched[frame.f_code], -1

        def on_line(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal last
            vars(names).update(frame.f_locals)
            if last in own and (note := own[last](names)):  # that line has now had its effect
                episode = next(x for x in frame.f_locals.values() if isinstance(x, Episode))
                table = {name: np.array(x, float) for name, x in columns(names).items()}
                moments.append(Moment(playing, episode.state, listing, last, note, table))
            last = frame.f_lineno - frame.f_code.co_firstlineno
            return on_line

        return on_line

    def before_next(played: int, learner: Any) -> None:
        nonlocal playing
        playing = played + 1
        vars(names).clear()
        sys.settrace(on_call if playing in episodes else outer)

    try:
        before_next(0, None)
        run(agent, mdp, max(episodes), seed, after_episode=before_next)
    finally:
        sys.settrace(outer)
    return moments
