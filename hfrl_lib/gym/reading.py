"""The MDP of a Gymnasium environment. Reading one does not import Gymnasium."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hfrl_lib import _checks
from hfrl_lib.gym.playing import Table, author, borrowed, check_exactly, check_roughly
from hfrl_lib.mdp import MDP

_READ = ("P", "initial_state_distrib", "fickle_passenger", "_hfrl_state_names")
# Code that follows the table, or that only limits, checks, records or draws an episode.
_FAITHFUL = (
    "gymnasium.envs.toy_text.", "hfrl_lib.gym.", "gymnasium.core.Wrapper.",
    "gymnasium.wrappers.common.", "gymnasium.wrappers.rendering.",
)  # fmt: skip


def from_gymnasium(env: Any, horizon: float, start: ArrayLike | None = None) -> MDP:
    """The MDP that an environment with a table `P` plays, wrappers and subclasses included.

    If play is no MDP on the table's states, or cannot be read, `env` is refused. It is left as it
    was. A bare table, such as `env.unwrapped.P`, is taken at its word. `horizon` replaces any time
    limit, and `start`, a state or a distribution, replaces the start that `reset` gives.
    Repeated next states add up, and pay their mean reward. A terminating transition leads to an
    absorbing, reward-free copy of its target, numbered last, unless the target is already such.
    """
    layers = [env]
    while layers[-1] is not getattr(layers[-1], "unwrapped", layers[-1]):
        layers.append(getattr(layers[-1], "env", env.unwrapped))
    faithful = all(author(x, f).startswith(_FAITHFUL) for x in layers for f in ("step", "reset"))
    owners = layers if faithful else layers[::-1]  # the last that has an attribute counts
    found = {name: getattr(x, name) for x in owners for name in _READ if hasattr(x, name)}
    if (P := env if isinstance(env, dict | list) else found.get("P")) is None:
        raise TypeError(
            f"env ({type(layers[-1]).__name__}) has no transition table `P`. Pass a tabular "
            "environment, such as gymnasium.make('FrozenLake-v1'), or build an MDP from arrays"
        )
    if found.get("fickle_passenger"):
        raise ValueError("env moves outside its table: make it with fickle_passenger=False")
    table, first = _listed(P), found.get("initial_state_distrib")
    if hasattr(env, "step") and not faithful:
        try:
            table, first = _played(layers, table, first, read_start=start is None)
        except Exception as error:
            cause = error if type(error) is ValueError else f"trying it out raised {error!r}"
            raise ValueError(
                f"env cannot be read as an MDP: {cause}. To take its table at its word instead, "
                "without its wrappers, pass env.unwrapped.P and start="
            ) from error
    if (start := first if start is None else start) is None:
        raise ValueError("env has no initial_state_distrib: pass start=, a state or a distribution")
    return _mdp(table, horizon, start, found.get("_hfrl_state_names"))


def _listed(P: Any) -> Table:
    """A checked copy of `P`."""
    S, _ = _checks.sizes(len(P), 1)
    try:
        table: Table = {(s, a): {} for s, a in np.ndindex(S, max(len(P[s]) for s in range(S)))}
        rows = [(s, a, p, t, float(r), bool(end)) for s, a in table for p, t, r, end in P[s][a]]
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(
            "env.P[s][a] must list (probability, next state, reward, terminated) for every state "
            f"and action, numbered from 0, but reading it gave {error!r}"
        ) from error
    for s, a, p, t, reward, ended in rows:
        outcome = _checks.whole(t, f"a next state in env.P[{s}][{a}]", 0, S - 1), reward, ended
        if _checks.real(float(p), f"a probability in env.P[{s}][{a}]") > 0:
            table[s, a][outcome] = table[s, a].get(outcome, 0.0) + float(p)
    return table


def _played(layers: list[Any], listed: Table, first: Any, read_start: bool) -> tuple[Table, Any]:
    """The table and the start that play bears out."""
    S, actions, table = max(listed)[0] + 1, layers[0].action_space, {}
    if getattr(actions, "start", None) != 0:
        raise ValueError(f"its actions are {actions}, and must be numbered from 0")
    # A user's own `step` may keep its state, or draw, in ways that a script cannot steer.
    steerable = any(kind.__module__.startswith(_FAITHFUL) for kind in type(layers[-1]).__mro__)
    try:
        with borrowed(layers, scripted=True) as player:
            law = player.script.law
            start = law(player.reset) if read_start else None
            for s, a in np.ndindex(S, actions.n):
                table[s, a] = law(partial(player.step, a), player.reset, partial(player.jump, s))
        steerable |= all(table.get(pair, {}).keys() == listed[pair].keys() for pair in listed)
        with borrowed(layers, scripted=True) as player:
            check_exactly(player, table, start)
        return table, start and [start.get(s, 0.0) for s in range(S)]
    except Exception:
        if steerable:
            raise
    with borrowed(layers, scripted=False) as player:
        known = enumerate(first if read_start and first is not None else ())
        check_roughly(player, listed, {s: p for s, p in known if p})
    return listed, first


def _mdp(table: Table, horizon: float, start: Any, names: Any) -> MDP:
    """An episode that has terminated goes on in a state that absorbs and pays nothing."""
    S, A = (last + 1 for last in max(table))
    rows = [(s, a, p, *outcome) for (s, a), law in table.items() for outcome, p in law.items()]
    lively = {s for s, _, _, t, reward, _ in rows if t != s or reward != 0}
    endings = sorted({t for *_, t, _, ended in rows if ended and t in lively})
    copies = {t: S + i for i, t in enumerate(endings)}
    size, _ = _checks.sizes(S + len(copies), A)
    P, earned = np.zeros((size, A, size)), np.zeros((size, A, size))
    for s, a, p, t, reward, ended in rows:
        target = copies.get(t, t) if ended else t
        P[s, a, target] += p
        earned[s, a, target] += p * reward
    P[range(S, size), :, range(S, size)] = 1.0
    r = np.divide(earned, P, out=earned, where=P > 0)
    start = np.pad(start, (0, len(copies))) if np.shape(start) == (S,) else start
    names = names if names and len(names) == S else range(S)
    return MDP(P, r, horizon, start, state_names=[*names, *(f"{names[t]} (end)" for t in endings)])
