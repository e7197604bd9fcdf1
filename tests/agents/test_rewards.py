"""Agents that learn the rewards."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import hfrl_lib as hf
from hfrl_lib.agents.rewards import LearntRewards

AGENTS = pytest.mark.parametrize(
    "make", [hf.HorizonFree, hf.RMIS, hf.UCBVI, partial(hf.UCBVI, bonus="bernstein"), hf.PSRL]
)


def blindfolded(agent):
    return SimpleNamespace(start=lambda task, rng: agent.start(replace(task, r=None), rng))


@AGENTS
def test_a_bandit_is_learnt_without_a_look_at_its_means(make):
    agent = blindfolded(make(learn_rewards=True))
    regret = np.mean(
        [hf.run(agent, hf.envs.bandit([0.2, 0.7, 0.3]), 600, seed).regret for seed in range(3)], 0
    )
    assert regret[:20].sum() > 0.5 and regret[-200:].mean() < 0.03  # uniform play loses 0.3


def test_both_stages_count_every_reward():
    mdp = hf.envs.snooze(10**6)
    result = hf.run(hf.HorizonFree(learn_rewards=True), mdp, 200)
    assert {"explore", "collect", "exploit"} <= set(result.trace.branch)
    rewards = result.learner.stage2.rewards
    assert (rewards.visits == result.counts.sum(axis=2)).all()
    assert rewards.paid == pytest.approx(mdp.r * rewards.visits)


@pytest.mark.parametrize("make", [hf.HorizonFree, hf.RMIS])
def test_learning_the_rewards_does_not_bring_the_horizon_back(make):
    def regret(H):
        runs = (hf.run(make(learn_rewards=True), hf.envs.river(H), 500, seed) for seed in range(3))
        return sum(run.regret.sum() for run in runs)

    assert regret(10**9) < 1.5 * regret(1000)


def estimate(successes, n):
    rewards = LearntRewards(hf.Task(len(successes), 1, 1, 1, None))
    rewards.paid[:, 0], rewards.visits[:] = successes, n
    return rewards


@pytest.mark.parametrize("n", [1, 5, 300])
def test_the_optimistic_reward_is_seldom_too_low(n):
    """By the binomial law. With √(2r̂ι/n) + 2ι/n it would be at most e^−ι; ours has half that ι."""
    means, successes = np.linspace(0, 1, 401)[:, None], np.arange(n + 1)

    def worst_chance(iota):
        too_low = estimate(successes, n).optimistic(iota)[:, 0] < means
        return (stats.binom.pmf(successes, n, means) * too_low).sum(axis=1).max()

    assert worst_chance(6) <= np.exp(-3) < worst_chance(0.6)


def test_sampled_rewards_are_thompsons():
    draws = estimate([3] * 4000, 10).sampled(2.0, np.random.default_rng(0))
    assert stats.kstest(draws[:, 0], stats.beta(4, 8).cdf).pvalue > 1e-3
