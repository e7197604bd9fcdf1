"""The baselines against their formulas, written out plainly."""

import numpy as np
import pytest
from scipy import stats

import hfrl_lib as hf
from hfrl_lib.agents.psrl import _dirichlet


@pytest.mark.parametrize(("H", "K"), [(3, 200), (600, 30)])
def test_the_bernstein_bonus_has_its_three_terms(H, K):
    mdp, c = hf.envs.river_swim(H), 0.02
    learner = hf.run(hf.UCBVI(bonus="bernstein", scale=c), mdp, K).learner
    counts = learner.counts.copy()
    learner.play(hf.Episode(mdp))
    n = counts.sum(axis=2)
    P_hat, V = counts / np.maximum(n, 1)[..., None], np.zeros(6)
    with np.errstate(divide="ignore", invalid="ignore"):
        error = np.minimum(H / (n.sum(axis=1) / H), 1)
        for _ in range(H):
            variance = (P_hat * (V - (P_hat @ V)[..., None]) ** 2).sum(axis=2)
            bonus = c * np.sqrt(variance / n) + c**2 / n + c * np.sqrt(P_hat @ error / n)
            V = np.where(n > 0, np.minimum(mdp.r + P_hat @ V + bonus, 1), 1).max(axis=1)
    assert V[0] < 1 and learner.plan.values == pytest.approx(V, rel=1e-6)


def test_q_is_the_weighted_mean_of_its_targets():
    """The weight of target i of n is α_i(1 − α_{i+1})…(1 − α_n), as in Jin et al.'s analysis."""
    H, K, c, reward = 2, 9, 0.05, 0.3
    result = hf.run(hf.QLearning(scale=c), hf.MDP([[[1]]], [[reward]], H), K)
    alpha, bonus = (H + 1) / (H + np.arange(1, K + 1)), c * np.sqrt(H / np.arange(1, K + 1))

    def weighted(targets):
        n = len(targets)
        return sum(alpha[i] * np.prod(1 - alpha[i + 1 : n]) * targets[i] for i in range(n))

    last_step = [1.0] + [weighted(reward + bonus[:n]) for n in range(1, K + 1)]
    first_step = weighted(reward + np.array(last_step[:K]) + bonus)
    assert result.learner.Q[:, 0, 0] == pytest.approx([first_step, last_step[K]])


def test_q_learning_finds_the_treasure():
    assert hf.run(hf.QLearning(), hf.envs.deep_sea(5), 500).regret[-100:].mean() < 0.02


def test_q_learning_refuses_a_long_horizon_before_any_run():
    class Untouchable:
        def start(self, task, rng):
            raise AssertionError

    agents = {"first": Untouchable(), "Q": hf.QLearning()}
    with pytest.raises(ValueError, match="at most 10,000, not 10,001"):
        hf.sweep(agents, hf.envs.lock, [10, 10_001], episodes=5)
    with pytest.raises(ValueError, match="at most 250, not 251"):
        hf.QLearning().start(hf.Task(100, 1000, 251, 1, None), None)


@pytest.mark.parametrize("weights", [(3, 0.5, 40), (0.1, 0.2, 0.05)])
def test_posterior_rows_have_beta_marginals(weights):
    rows = _dirichlet(np.tile(weights, (5000, 1, 1)), np.random.default_rng(0))
    marginal = stats.beta(weights[0], sum(weights[1:]))
    assert stats.kstest(rows[:, 0, 0], marginal.cdf).pvalue > 1e-3


def test_a_tiny_prior_draws_a_corner_in_proportion_to_its_weight():
    rows = _dirichlet(np.tile([1e-9, 3e-9], (5000, 1, 1)), np.random.default_rng(0))
    assert rows[:, 0, 0].mean() == pytest.approx(0.25, abs=0.025)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: hf.UCBVI(bonus="Bernstein"), "'hoeffding' or 'bernstein'"),
        (lambda: hf.RMIS(learn_rewards="False"), "True or False"),
        (lambda: hf.QLearning(scale=-1), "scale must be from 0"),
    ],
)
def test_a_bad_setting_is_refused(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


def planned_value(agent, counts, r, H):
    """What a learner with these counts believes of state 0."""
    mdp = hf.MDP(counts / counts.sum(axis=2, keepdims=True), r, H)
    learner = agent.start(hf.Task(*mdp.r.shape, H, 1, mdp.r), np.random.default_rng(0))
    learner.counts += counts
    learner.play(hf.Episode(mdp))
    return learner.plan.values[0]


@pytest.mark.parametrize(("shrink", "bonus"), [(False, 0.5 / 100), (True, 0.5 / 300)])
def test_the_hoeffding_bonus_is_paid_at_each_of_nine_steps(shrink, bonus):
    value = planned_value(hf.UCBVI(shrink=shrink), np.array([[[10_000]]]), [[0.01]], 9)
    assert value == pytest.approx(9 * (0.01 + bonus))


def test_rmis_widens_an_unseen_transition_by_five_iota_over_n():
    counts = 1000 * np.eye(2, dtype=int)[:, None]  # state 1 pays, and has never been entered
    value = planned_value(hf.RMIS(iota=3), counts, [[0], [0.5]], 2)
    assert value == pytest.approx(0.5 * 5 * 3 / 1000)


def test_psrls_prior_is_spread_over_the_next_states():
    """A row has 1 + 2/4 on state 0 and 2/4 on each other, so P(state 3) is Beta(1/2, 5/2)."""
    mdp = hf.MDP(np.eye(4)[[0] * 4, None], [[0], [0], [0], [1]], 2)
    rng, drawn = np.random.default_rng(0), []
    for _ in range(500):
        learner = hf.PSRL(prior_mass=2).start(hf.Task(4, 1, 2, 1, mdp.r), rng)
        learner.counts[0, 0, 0] = 1
        learner.play(hf.Episode(mdp))
        drawn.append(learner.plan.values[0])
    assert stats.kstest(drawn, stats.beta(0.5, 2.5).cdf).pvalue > 1e-3
