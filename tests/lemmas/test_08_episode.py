"""Theorem 8.8: one episode of RMIS, with the novelty of the stopped episode computed exactly."""

import math
from functools import cache

import numpy as np
import pytest

import hfrl_lib as hf
from hfrl_lib.bounds import ConfidenceSet, variance
from hfrl_lib.planning import plan_optimistically
from tests.lemmas.test_08_planning import (
    ACCURACY,
    IOTA,
    bounded_mdp,
    gamble,
    gamble_counts,
    good_counts,
    in_good_event,
    optimistic_values,
    scattered_counts,
)


def expected_weight(P, counts, policy, steps, stop=None):
    """Sι × the mean novelty from state 0, up to an overflow or a pair in the mask `stop`."""
    N = counts.sum(axis=2)

    @cache
    def novelty(h, s, played):  # `played` lists the plays of pairs that could overflow
        if h == steps:
            return 0.0
        pair = s, policy.action(h, s)
        if (stop is not None and stop[pair]) or played.count(pair) >= N[pair]:
            return 0.0
        played = tuple(sorted((*played, pair))) if N[pair] < steps else played
        ahead = sum(p * novelty(h + 1, t, played) for t, p in enumerate(P[pair]) if p)
        return 1 / N[pair] + ahead

    return len(P) * IOTA * novelty(0, 0, ())


def loss_gap_and_weight(mdp, counts, stop=None):
    plan = plan_optimistically(ConfidenceSet(counts, IOTA), mdp.r, mdp.horizon)
    worth = hf.evaluate(mdp, plan.policy)
    weight = expected_weight(mdp.P, counts, plan.policy, mdp.horizon, stop)
    return hf.solve(mdp).value - worth, plan.values[0] - worth, weight


def episode_holds(mdp, counts, root=5.7):
    loss, gap, weight = loss_gap_and_weight(mdp, counts)
    return loss - ACCURACY <= gap <= root * math.sqrt(weight) + 9 * weight


@pytest.mark.parametrize("least", [0, 5])
def test_one_episode_loses_no_more_than_its_novelty_allows(least):
    """From 10⁰ samples a pair, episodes overflow. From 10⁵, the bound is well below 1."""
    rng = np.random.default_rng(least)
    for _ in range(40):
        mdp = bounded_mdp(rng, int(rng.integers(1, 9)))
        visits = (10 ** rng.uniform(least, 8, (4, 2))).astype(int)
        assert episode_holds(mdp, good_counts(rng, mdp.P, visits))


def drops_and_variance(mdp, counts):
    """Every state's drop at every step, and the episode's expected total of variances."""
    sets, S = ConfidenceSet(counts, IOTA), mdp.n_states
    policy = plan_optimistically(sets, mdp.r, mdp.horizon).policy
    V = np.vstack([optimistic_values(sets, mdp.r, mdp.horizon), np.zeros(S)])
    drops, total, where = [], 0.0, mdp.start
    for h in range(mdp.horizon):
        rows = mdp.P[range(S), [policy.action(h, s) for s in range(S)]]
        drops.append(V[h] - rows @ V[h + 1])
        total += where @ variance(rows, V[h + 1])
        where = where @ rows
    return np.array(drops), total


def test_no_drop_is_negative_and_so_the_variances_add_up_to_two_at_most():
    """This is why the theorem needs no self-bounding argument."""
    rng = np.random.default_rng(0)
    for _ in range(20):
        mdp = bounded_mdp(rng, int(rng.integers(1, 60)))
        drops, total = drops_and_variance(mdp, scattered_counts(rng, mdp.P))
        assert drops.min() >= -1e-12 and total <= 2


def test_a_drop_can_be_negative_without_coverage():
    drops, _ = drops_and_variance(gamble(0.5), gamble_counts(400_000, 10**6))
    assert drops.min() < -0.09


@pytest.mark.parametrize("H", [3, 100])
def test_a_rare_pair_with_one_sample_costs_only_its_chance(H):
    """State 1 is met once in a million episodes, overflows at once, and is believed to pay."""
    P = np.array([[[0, 1e-6, 0, 1 - 1e-6]], [[0, 1, 0, 0]], [[0, 0, 0, 1]], [[0, 0, 0, 1]]])
    counts = (P * np.array([1e12, 1, 1e12, 1e12])[:, None, None]).round()
    mdp = hf.MDP(P, [[0], [0], [1], [0]], H)
    _, gap, weight = loss_gap_and_weight(mdp, counts)
    assert in_good_event(P, counts) and episode_holds(mdp, counts)
    assert gap > 0.99e-6 and weight == pytest.approx(4 * IOTA * 1e-6, rel=1e-3)


def test_the_root_of_one_episode_cannot_be_cut_to_one():
    mdp, counts = gamble(0.5), gamble_counts(502_400, 10**6)
    assert in_good_event(mdp.P, counts) and episode_holds(mdp, counts)
    assert not episode_holds(mdp, counts, root=1)


@pytest.mark.parametrize("wins", [400_000, 600_000])
def test_one_episode_needs_coverage(wins):
    mdp, counts = gamble(0.5), gamble_counts(wins, 10**6)
    assert not in_good_event(mdp.P, counts) and not episode_holds(mdp, counts)
