"""Algorithms 2 and 3 of the 2022 paper: the sampling phase of a Stage 1 episode (Chapter 10).

Both pass what they see to `observe`, which counts it.
The paper keeps two tables, N and n; one is enough.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hfrl_lib import chains
from hfrl_lib._arrays import Floats, Ints
from hfrl_lib._engine.graphs import reachable
from hfrl_lib.agents.constants import Constants
from hfrl_lib.episode import Episode, Record
from hfrl_lib.planning import Plan
from hfrl_lib.policy import Policy

Pair = tuple[int, int]


@dataclass(frozen=True)
class Expedition:
    """A pair that is worth exploring, and the two stationary policies for it."""

    pair: Pair  # (s, a)
    reach_policy: Policy  # π₁
    reach_value: float  # u(s)
    collect_policy: Policy  # π₂
    visits: float  # v(s, a)


def choose_expedition(
    start: Pair, reference: Floats, counts: Ints, constants: Constants, preference: Ints
) -> Expedition | None:
    """Algorithm 2, lines 4-10: the first pair that is within reach and short of samples.

    start: (s₁, a₁). reference: P^ref, (S + 2, A, S + 2). counts: (S, A, S). preference: (S, A).
    """
    lifetime, order = constants.collect_steps, _with_z(preference)  # line 2: γ = 1 − 1/d₂
    incomplete = counts.min(axis=2) < constants.known_count  # line 5
    candidates = incomplete.any(axis=1)
    if constants.min_reach > 0:  # the other states have u = 0, and would fail line 10
        candidates &= reachable(reference, start)[:-2]
    for s in np.flatnonzero(candidates).tolist():  # line 4
        reach = chains.best_discounted_reach(reference, s, lifetime, order, forced=start)  # line 6
        u = float(reach.values[start[0]])  # line 7
        if u < constants.min_reach:  # line 10, first test
            continue
        for a in np.flatnonzero(incomplete[s]).tolist():
            collect = _most_visits((s, a), reference, constants, preference)  # line 8
            v = float(collect.values[s])  # line 9
            enough = constants.explore_factor * constants.known_count * u * v
            if counts[s, a].sum() <= enough:  # line 10, second test
                return Expedition((s, a), _without_z(reach), u, _without_z(collect), v)
    return None


def explicit_exploration(
    episode: Episode, start: Pair, reference: Floats, counts: Ints, constants: Constants,
    preference: Ints, observe: Callable[[Record], None],
) -> bool:  # fmt: skip
    """Algorithm 2: try to find a transition that the reference model lacks. Returns Trigger.

    The random play of lines 14 and 16 is left to Algorithm 1, whose line 29 does the same.
    """
    expedition = choose_expedition(start, reference, counts, constants, preference)
    if expedition is None:
        return False
    s, walked = expedition.pair[0], 0
    if episode.state != s:  # line 12: run π₁ for d₁ steps, until s or an unknown triple
        stop = counts < constants.known_count
        stop[:, :, s] = True
        d1 = constants.sampling_steps - constants.collect_steps
        record = episode.follow(expedition.reach_policy, d1, until=stop)
        observe(record)  # lines 18-21
        walked = record.steps
    arrived = episode.state == s  # line 13
    if arrived:
        observe(episode.follow(expedition.collect_policy, constants.collect_steps))  # line 14
    episode.note(explored=expedition.pair, arrived=arrived, travel_steps=walked)
    return True  # line 11


def collect_samples(
    episode: Episode, start: Pair, reference: Floats, constants: Constants, preference: Ints,
    observe: Callable[[Record], None],
) -> None:  # fmt: skip
    """Algorithm 3: play, for d′ steps, the stationary policy that visits `start` most."""
    plan = _most_visits(start, reference, constants, preference)
    observe(episode.follow(_without_z(plan), constants.sampling_steps))


def _most_visits(pair: Pair, reference: Floats, constants: Constants, preference: Ints) -> Plan:
    """The stationary policy that maximises W_γ(1_{s,a}, P^ref, ·)."""
    reward = chains.indicator(reference, *pair)
    return chains.best_discounted_value(
        reference, reward, constants.collect_steps, _with_z(preference)
    )


def _with_z(preference: Ints) -> Ints:
    return np.concatenate([preference, np.zeros((2, preference.shape[1]), np.int64)])


def _without_z(plan: Plan) -> Policy:
    """A plan's policy on the real states: z and z′ exist only in the reference model."""
    [(_, actions)] = plan.policy.segments
    return Policy.stationary(actions[:-2])
