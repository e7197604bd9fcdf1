"""Play an environment without leaving a trace on it, and hold what it does against a table."""

import copy
import gc
import pickle
import random
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any

import numpy as np

from hfrl_lib.gym.chance import Script

Outcome = tuple[int, float, bool]  # the next state, the reward, and terminated
Table = dict[tuple[int, int], dict[Outcome, float]]  # each pair's outcomes, with probabilities
SHORT, LONG = 20, 1_000  # steps in an episode
_GENERATORS = {np.random.Generator, np.random.RandomState, random.Random}


def author(layer: Any, method: str) -> str:
    """The full name of the code behind a method, or "" if it was patched in."""
    code: Any = getattr(getattr(layer, method, None), "__func__", None)
    return f"{code.__globals__['__name__']}.{code.__code__.co_qualname}" if code else ""


@contextmanager
def borrowed(layers: list[Any], scripted: bool) -> Iterator["Player"]:
    """Play on copies of the attributes, not of the layers, to which a lambda may refer."""
    originals, memo = [vars(layer) for layer in layers], {id(layer): layer for layer in layers}
    states: dict[Any, bytes] = {}
    try:
        for layer, attributes in zip(layers, originals, strict=True):
            layer.__dict__ = dict.fromkeys(attributes)  # a window or an open file stays None
            for name, value in attributes.items():
                with suppress(Exception):
                    if not type(value).__module__.startswith(("matplotlib", "pygame")):
                        vars(layer)[name] = copy.deepcopy(value, memo)
            layer.render = lambda: None
            if author(layer, "step").startswith("gymnasium.wrappers.rendering"):
                layer.step, layer.reset = lambda a, env=layer.env: env.step(a), layer.env.reset
        found = [getattr(g, "bit_generator", g) for g in gc.get_objects() if type(g) in _GENERATORS]
        states = {g: pickle.dumps(g.__getstate__()) for g in found}
        with warnings.catch_warnings(action="ignore"), redirect_stdout(None):
            yield Player(layers, scripted)
    finally:
        for layer, attributes in zip(layers, originals, strict=True):
            layer.__dict__ = attributes
        drawn = [g for g in states if pickle.dumps(g.__getstate__()) != states[g]]
        for generator in drawn:
            generator.__setstate__(pickle.loads(states[generator]))
        if drawn and scripted:
            raise ValueError("it draws from a generator other than self.np_random")


class Player:
    """If `scripted`, it decides the draws and can set the state. Otherwise it only watches."""

    def __init__(self, layers: list[Any], scripted: bool) -> None:
        self.layers, self.env, self.core, self.scripted = layers, layers[0], layers[-1], scripted
        self.script: Any = Script() if scripted else np.random.default_rng(0)
        self.core.np_random = self.env.action_space._np_random = self.script

    def reset(self, time_limit: float = np.inf) -> int:
        for layer in self.layers:
            layer._max_episode_steps = time_limit  # as TimeLimit calls it
        observation, self.info = self.env.reset()
        self.place = "s" if hasattr(self.core, "s") else "state"
        self.steps, self.jumps, self.over = 0, 0, False
        return self._see(observation)

    def jump(self, state: int) -> None:
        """Go to `state` by a pretended step, so that a wrapper that tracks the state sees it."""
        real_step, self.state, self.jumps = self.core.step, state, self.jumps + 1
        self.core.step = lambda _: (state, 0.0, False, False, dict(self.info))
        setattr(self.core, self.place, state)
        self.over, self.core.step = any(self.env.step(0)[2:4]), real_step

    def step(self, action: int) -> Outcome:
        observation, reward, terminated, truncated, _ = self.env.step(action)
        self.steps, self.over = self.steps + 1, bool(terminated or truncated)
        return self._see(observation), float(reward), bool(terminated)

    def _see(self, observation: Any) -> int:
        if self.scripted and self.core.np_random is not self.script:
            raise ValueError("it reseeds itself, so its episodes are not independent")
        state = getattr(self.core, self.place) if self.scripted else observation
        if not isinstance(observation, int | np.integer) or observation != state:
            raise ValueError(f"it shows {observation!r:.40}, which is not the number of its state")
        self.state = int(observation)
        return self.state


def check_exactly(player: Player, table: Table, start: dict[int, float] | None) -> None:
    """Play many short episodes, and then a long one into each way of ending."""
    coin, last_action, age = random.Random(0), max(table)[1], LONG
    live = sorted({t for law in table.values() for t, _, ended in law if not ended})
    ends = {(s, a): [o for o in table[s, a] if o[2]] for s in live for a in range(last_action + 1)}
    endings = {o: pair for pair in sorted(ends, key=lambda p: -len(ends[p])) for o in ends[pair]}
    safe = [pair for pair in ends if not ends[pair]]
    cut, passed = set[Any](), {(0, 0)}  # the clocks at which it was truncated, or went on

    def play(s: int, a: int, time_limit: float = np.inf) -> None:
        if s != player.state:
            player.jump(s)
        if not player.over:
            player.script.chance = 1.0
            _require(table, (s, a), outcome := player.step(a), player.script.chance)
            clocks = (player.steps, player.steps + player.jumps)  # inside and outside the wrappers
            if not outcome[2] and clocks[1] < time_limit:
                (cut if player.over else passed).add(clocks)

    for _ in range(200):
        if player.reset(SHORT) not in (start or [player.state]):
            raise ValueError(f"it starts in state {player.state} only after other episodes")
        while not player.over and player.steps < SHORT:
            s = coin.choice(live) if live and coin.random() < 0.3 else player.state
            play(s, coin.randint(0, last_action), SHORT)
    for finale in [*safe[:1], *list(endings.values())[:100]]:
        player.reset()
        while safe and player.steps < age:
            pair = (player.state, coin.randint(0, last_action))
            play(*(pair if ends.get(pair) == [] else coin.choice(safe)))
            if player.over:  # it has a time limit of its own: stop short of it
                age = player.steps * 3 // 4
                player.reset()
        while not player.over and player.steps < age + SHORT:
            play(*finale)
        age = min(age, 5 * LONG // max(len(endings), 1))
    if cut and all(min(c[i] for c in cut) <= max(c[i] for c in passed) for i in (0, 1)):
        raise ValueError("it truncates before its time limit. Return terminated=True there instead")


def check_roughly(player: Player, table: Table, start: dict[int, float]) -> None:
    """Explore, and compare how often things happen with how often they should."""
    actions, due = range(max(table)[1] + 1), set(start)
    worn = dict.fromkeys(table, 0)  # a guess at the steps from each pair to one not yet tried
    laws: dict[Any, Any] = {**table, "reset": start}
    seen = {pair: Counter[Any]() for pair in laws}
    seen["reset"].update(player.reset(LONG) for _ in range(1_000 if start else 1))
    for _ in range(20_000):
        s, a = min(((player.state, b) for b in actions), key=worn.__getitem__)
        _require(table, (s, a), outcome := player.step(a))
        seen[s, a][outcome] += 1
        due |= {s, *(t for (t, _, ended), p in table[s, a].items() if p > 0.01 and not ended)}
        t = player.reset(LONG) if player.over else player.state
        worn[s, a] = 1 + max(worn[s, a], min(worn[t, b] for b in actions))
    hits, tries = Counter[Any](), Counter[Any]()
    for pair, result, p in ((pair, *entry) for pair, law in laws.items() for entry in law.items()):
        for event in (f"{pair} gives {result}", "some kind of outcome happens"):  # and pooled
            hits[event, p] += seen[pair][result]
            tries[event, p] += seen[pair].total()
    for (event, p), n in sorted(tries.items()):  # by Bernstein, a false alarm has chance < 10⁻⁸
        if abs(hits[event, p] - n * p) > np.sqrt(40 * n * p * abs(1 - p)) + 14:
            raise ValueError(f"{event} {hits[event, p]} times in {n}, where its chance is {p:.3g}")
    if untried := [(s, a) for s in sorted(due) for a in actions if not seen[s, a]]:
        raise ValueError(f"play never got to try the state and action {untried[0]}")


def _require(table: Table, pair: tuple[int, int], outcome: Outcome, chance: float = 1e-300) -> None:
    if table[pair].get(outcome, 0.0) < chance * (1 - 1e-9):
        raise ValueError(
            f"(state, action) = {pair} gave (next state, reward, terminated) = {outcome}, against "
            f"the chances {table[pair]!s:.300}. If the past or the time counts, put it in the state"
        )
