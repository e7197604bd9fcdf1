import math

import numpy as np
import pytest
from scipy.optimize import brentq

import hfrl_lib as hf
from hfrl_lib import bounds, chains
from tests.instances import KINDS


def desk(H):
    P = np.zeros((3, 2, 3))
    P[0], P[1:, :, 2] = [[1, 0, 0], [1 - 3 / H, 3 / H, 0]], 1
    return hf.MDP(P, [[1 / (4 * H), 0], [0.75, 0.75], [0, 0]], H)


@pytest.mark.parametrize("failure", [0.99, 0.1, 1e-9, 1e-100])
@pytest.mark.parametrize("x", [0, 1, 2, 7, 30, 1000, 10**7, 10**15])
def test_the_intervals_end_where_the_inequality_does(x, failure):
    N, y = 1000 * (x + 1), x + 1
    plausible = bounds.BettingSet([[[x, N - x]], [[0, 0]]], failure)
    allowed = math.log(4 / failure) + math.log(2 * y) / 2

    def excess(step):  # z = y + step
        u = step / y
        return y * (u * u / 2 - u**3 / 3 if abs(u) < 1e-5 else u - math.log1p(u)) - allowed

    up = brentq(excess, 0, N, rtol=1e-14)
    down = -x if excess(-x) < 0 else brentq(excess, -x, 0, rtol=1e-14)
    assert plausible.upper[0, 0, 0] * N - x == pytest.approx(up, rel=1e-7)
    assert plausible.lower[0, 0, 0] * N - x == pytest.approx(down, rel=1e-7, abs=1e-9)
    assert plausible.contains([[[x / N, 1 - x / N]], [[0.3, 0.7]]])
    assert (plausible.lower[1] == 0).all() and (plausible.upper[1] == 1).all()


class Spy:
    """An episode that remembers its calls."""

    def __init__(self, episode):
        self.episode, self.calls = episode, []

    def __getattr__(self, name):
        return getattr(self.episode, name)

    def follow(self, policy, steps=None, until=None):
        record = self.episode.follow(policy, steps, until)
        self.calls.append((policy, record, self.episode.state))
        return record


def test_every_episode_obeys_the_algorithm():
    """Hunger is worked out afresh for every pair, with none of the learner's short cuts."""
    collections = 0
    for seed in range(24):
        rng, S, A, H = np.random.default_rng(seed), 3, 2, 10 ** (3 + seed % 3 * 3)
        P = list(KINDS.values())[seed % 4](rng, S, A, H)
        mdp = hf.MDP(P, rng.random((S, A)) / H, H) if seed % 5 else desk(H)
        learner, done = hf.CollectOnSight().start(hf.Task(S, A, H, 1, mdp.r), rng), set()
        for k in range(1, 31):
            counts, spy = learner.counts.copy(), Spy(hf.Episode(mdp, rng))
            d, n = math.ceil(H / (2 * math.sqrt(k))), np.maximum(counts.sum(axis=2), 1)
            ref = chains.reference_model(counts, 1)
            v, hungry = np.zeros((S, A)), np.zeros((S, A), bool)
            for s, a in np.ndindex(S, A):
                v[s, a] = chains.best_discounted_value(ref, chains.indicator(ref, s, a), d).values[
                    s
                ]
                hungry[s, a] = v[s, a] > 4 * n[s, a] and (s, a, int(np.log2(n[s, a]))) not in done
            learner.play(spy)
            (plan, first, s), *rest = spy.calls
            exact = hf.planning.plan_optimistically(
                bounds.BettingSet(counts, 0.1 / 7), mdp.r, H - d + 1
            )
            assert learner.plan.values == pytest.approx(exact.values, rel=1e-6)
            assert plan.horizon == H - d + 1 and not first.visits[hungry].any()
            assert (learner.counts - counts).sum() == H and spy.remaining == 0
            if first.steps < plan.horizon:
                a, (collector, collection, _) = plan.action(first.steps, s), rest[0]
                rule = [*collector.segments[0][1], 0, 0]
                worth = chains.discounted_value(ref, chains.indicator(ref, s, a), rule, d)[s]
                assert hungry[s, a] and collection.steps == d and worth == pytest.approx(v[s, a])
                done.add((s, a, int(np.log2(n[s, a]))))
        collections += len(done)
    assert collections >= 5


def test_it_is_not_told_the_number_of_episodes():
    short, long = (hf.run(hf.CollectOnSight(), desk(10**6), K).regret for K in (20, 200))
    assert np.array_equal(short, long[:20])


@pytest.mark.parametrize("H", [1, 2, 3, 10**12])
@pytest.mark.parametrize("S", [1, 2])
def test_it_plays_the_smallest_tasks(S, H):
    mdp = hf.MDP(np.full((S, 2, S), 1 / S), np.tile([0, 1 / H], (S, 1)), H)
    assert hf.run(hf.CollectOnSight(), mdp, 300).regret[-50:].mean() < 0.01


@pytest.mark.parametrize("failure", [0, 1, -0.1, float("nan"), "0.1", 1e-200])
@pytest.mark.parametrize("make", [hf.CollectOnSight, hf.MVP.guaranteed, hf.HorizonFree.guaranteed])
def test_a_bad_chance_of_failure_is_refused(make, failure):
    with pytest.raises((TypeError, ValueError), match="failure"):
        make(failure=failure)


@pytest.mark.parametrize("make", [hf.CollectOnSight, hf.MVP.guaranteed, hf.HorizonFree.guaranteed])
def test_a_guarantee_refuses_counts_that_are_not_its_own(make):
    def add(k, learner):
        learner.counts[0, 0, 0] += 5

    with pytest.raises(ValueError, match="only its own samples"):
        hf.run(make(), hf.envs.race(10**4), 2, after_episode=add)
