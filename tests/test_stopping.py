"""Stopping an episode before a pair, and the last steps of a policy."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

import hfrl_lib as hf
from tests.instances import fast, paths


def test_stopping_before_a_pair_has_the_law_of_the_enumerated_paths():
    rng, H = np.random.default_rng(0), 4
    mdp = hf.MDP(fast(rng, 2, 2) / 2 + 0.25, rng.random((2, 2)) / H, H)
    policy, stop = hf.Policy([(2, [[0.8, 0.2], [0.5, 0.5]]), (2, [1, 1])]), np.eye(2, dtype=bool)
    stop[0, 0], law, earned = False, Counter(), 0
    for chance, path in paths(mdp.P, policy.probabilities, 0, H, stop[:, :, None].repeat(2, 2)):
        stopped = stop[path[-1][:2]]
        played = path[:-1] if stopped else path
        law[tuple(sorted(played)), path[-1][0 if stopped else 2], stopped] += chance
        earned += chance * sum(mdp.r[s, a] for s, a, _ in played)
    seen = Counter()
    for _ in range(5000):
        episode = hf.Episode(mdp, rng)
        record = episode.follow(policy, until=stop)
        played = np.argwhere(record.counts).repeat(record.counts[record.counts > 0], axis=0)
        assert record.steps == len(played) == H - episode.remaining
        seen[tuple(map(tuple, played.tolist())), episode.state, record.stopped] += 1
    assert seen.keys() <= law.keys() and episode._expected_reward == pytest.approx(earned)
    assert stats.chisquare([seen[x] for x in law], [5000 * law[x] for x in law]).pvalue > 1e-3


@pytest.mark.parametrize("rules", [[[0, 0, 0]], [[0, 0, 0], [1, 0, 0]]])
def test_a_long_walk_stops_before_the_pair_and_keeps_its_order(rules):
    mdp, stop = hf.envs.race(10**9), np.array([[0, 0], [1, 1], [1, 1]], bool)
    for seed in range(20):
        episode = hf.Episode(mdp, seed)
        record = episode.follow(hf.Policy.repeating(rules), until=stop)
        assert record.stopped == (episode.state > 0) == record.counts[0, :, 1:].sum()
        assert record.visits[0].sum() == record.steps == 10**9 - episode.remaining
        assert record.first_visits(0, 0, record.visits[0, 0] - 1)[0][1:].sum() == 0


def test_the_last_steps_of_a_policy_that_repeats():
    H = 10**6
    P = np.roll(np.eye(3), 1, axis=1)[:, None, :].repeat(2, axis=1)
    P[0, 1] = [1, 0, 0]
    policies = [hf.Policy([(3, [0, 1, 0]), (H - 3, np.full((3, 2), 0.5))])]
    policies.append(hf.solve(hf.MDP(P, [[0, 1], [0, 0], [3.5, 3.5]], H)).policy)
    for policy in policies:
        for steps in (1, 2, 1000, 1001, H - 2, H):
            tail = policy.last(steps)
            assert tail.horizon == steps
            for h in {*range(min(steps, 9)), *range(max(steps - 9, 0), steps)}:
                for s in range(3):
                    assert (
                        tail.probabilities(h, s) == policy.probabilities(H - steps + h, s)
                    ).all()
    with pytest.raises(ValueError, match="for ever"):
        hf.Policy.stationary([0]).last(1)
