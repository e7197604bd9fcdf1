"""The MDP of a Gymnasium environment. Reading one does not import Gymnasium."""

import warnings
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hfrl_lib import _checks
from hfrl_lib.mdp import MDP

_Outcome = tuple[int, int, float, int, float, bool]  # s, a, probability, s′, reward, terminated
# Where the wrappers live that only limit, check, record or draw an episode.
_HARMLESS = ("gymnasium.core", "gymnasium.wrappers.common", "gymnasium.wrappers.rendering")


def from_gymnasium(env: Any, horizon: float, start: ArrayLike | None = None) -> MDP:
    """The MDP in the `P` table of an environment such as FrozenLake, wrapped or not.

    Repeated next states add up, and where their rewards differ, the triple pays their mean,
    weighted by probability. A terminating transition leads to an absorbing, reward-free copy of its
    target, numbered after the environment's own states, unless the target is already such a state.

    Of nested wrappers, the outermost that has a table is read. `horizon` replaces any time limit.
    A wrapper outside the table that changes `step` is ignored, with a warning.

    `start` is a state of the environment, or a distribution over them. By default it is the
    environment's `initial_state_distrib`.
    """
    layers = _layers(env)
    outcomes, n_states, n_actions = _read_table(_find_table(layers))
    lively = {s for s, _, _, t, reward, _ in outcomes if t != s or reward != 0}
    endings = sorted({t for *_, t, _, terminated in outcomes if terminated and t in lively})
    copies = {t: n_states + i for i, t in enumerate(endings)}
    size, _ = _checks.sizes(n_states + len(copies), n_actions)

    P, earned = np.zeros((size, n_actions, size)), np.zeros((size, n_actions, size))
    for s, a, probability, t, reward, terminated in outcomes:
        target = copies.get(t, t) if terminated else t
        P[s, a, target] += probability
        earned[s, a, target] += probability * reward
    for copy in copies.values():
        P[copy, :, copy] = 1.0
    r = np.divide(earned, P, out=earned, where=P > 0)

    start = _outermost(layers, "initial_state_distrib") if start is None else start
    if start is None:
        raise ValueError("env has no initial_state_distrib: pass start=, a state or a distribution")
    if np.shape(start) == (n_states,):
        start = np.pad(start, (0, len(copies)))
    own_names = _outermost(layers, "_hfrl_state_names") or ()  # if `to_gymnasium` made it
    names = list(own_names if len(own_names) == n_states else map(str, range(n_states)))
    names += [f"{names[t]} (end)" for t in endings]
    return MDP(P, r, horizon, start, state_names=names)


def _layers(env: Any) -> list[Any]:
    """The wrappers, outermost first, and then the environment itself."""
    core, layers = getattr(env, "unwrapped", env), [env]
    while layers[-1] is not core and layers[-1] is not getattr(layers[-1], "unwrapped", None):
        layers.append(getattr(layers[-1], "env", core))
    return layers


def _outermost(layers: list[Any], name: str) -> Any:
    return next((getattr(layer, name) for layer in layers if hasattr(layer, name)), None)


def _find_table(layers: list[Any]) -> Any:
    """The outermost `P`."""
    table = _outermost(layers, "P")
    if table is None:
        raise TypeError(
            f"env ({type(layers[-1]).__name__}) has no transition table `P`. Pass a tabular "
            "environment, such as gymnasium.make('FrozenLake-v1'), or build an MDP from arrays"
        )
    if _outermost(layers, "fickle_passenger"):
        raise ValueError(
            "env moves outside its table: a fickle passenger changes destination in step(). "
            "Make it with fickle_passenger=False"
        )
    for wrapper in takewhile(lambda layer: not hasattr(layer, "P"), layers):
        hooks = ("step", "reward", "action", "observation")
        methods = [getattr(type(wrapper), hook) for hook in hooks if hasattr(type(wrapper), hook)]
        if any(getattr(method, "__module__", None) not in _HARMLESS for method in methods):
            warnings.warn(
                f"the wrapper {type(wrapper).__name__} has no table `P`, so whatever it does to "
                "rewards, actions or states is not in the MDP. Give it a table of its own, or pass "
                "env.unwrapped to leave it out",
                stacklevel=3,
            )
    return table


def _read_table(table: Any) -> tuple[list[_Outcome], int, int]:
    """The outcomes that can happen, S and A."""
    n_states, _ = _checks.sizes(len(table), 1)
    try:
        n_actions = max(len(table[s]) for s in range(n_states))
        listed = [
            (s, a, float(probability), t, float(reward), bool(terminated))
            for s, a in np.ndindex(n_states, n_actions)
            for probability, t, reward, terminated in table[s][a]
        ]
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(
            "env.P[s][a] must list (probability, next state, reward, terminated) for every state "
            f"and action, numbered from 0, but reading it gave {error!r}"
        ) from error
    outcomes: list[_Outcome] = []
    for s, a, probability, t, reward, terminated in listed:
        t = _checks.whole(t, f"a next state in env.P[{s}][{a}]", 0, n_states - 1)
        if _checks.real(probability, f"a probability in env.P[{s}][{a}]") > 0:
            outcomes.append((s, a, probability, t, reward, terminated))
    return outcomes, n_states, n_actions
