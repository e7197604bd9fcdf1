"""Chapters 0 and 2: greed and optimism, UCBVI's proof, its blindness, and the shrunken bonus."""

import math
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

import hfrl_lib as hf
from tests import instances


def greedy_regret(K):
    """The exact expected regret on Chapter 0's bandit, if every tie goes to the better arm."""
    means = (0.4, 0.7)
    law = {((1, x), (1, y)): binom.pmf([x, y], 1, means).prod() for x, y in np.ndindex(2, 2)}
    for _ in range(K - 2):
        after = defaultdict(float)
        for ((m, x), (n, y)), chance in law.items():  # each arm's pulls and wins
            arm = int(y * m >= x * n)
            for win, p in ((1, means[arm]), (0, 1 - means[arm])):
                key = ((m, x), (n + 1, y + win)) if arm else ((m + 1, x + win), (n, y))
                after[key] += chance * p
        law = after
    return 0.3 * sum(chance * m for ((m, _), _), chance in law.items())


def test_greed_has_linear_regret():
    """Proposition 0.2, which is false with three times its constant."""
    for K in (2, 3, 10, 40):
        assert greedy_regret(K) >= 0.036 * (K - 1)
    assert greedy_regret(40) < 3 * 0.036 * 39


def ucb_pulls(means, c0, errors):
    """Algorithm 0.1's pulls, when in round k the averages are off by errors[k] bonuses, (K, A)."""
    pulls = np.ones(len(means))
    for error in errors:
        pulls[np.argmax(means + (1 + error) * c0 / np.sqrt(pulls))] += 1
    return pulls


def pulls_are_few(means, c0, errors, constant=4.0):
    gaps = means.max() - means
    return bool(((ucb_pulls(means, c0, errors) - 1) * gaps**2 <= constant * c0**2 + 1e-9).all())


@given(instances.seeds, st.integers(2, 5), st.floats(0.1, 2))
def test_an_optimist_seldom_pulls_a_bad_arm(seed, arms, c0):
    """Proposition 0.3, with random errors, and with those that most flatter the bad arms."""
    rng = np.random.default_rng(seed)
    means = rng.random(arms)
    assert pulls_are_few(means, c0, rng.uniform(-1, 1, (200, arms)))
    assert pulls_are_few(means, c0, [np.where(means < means.max(), 1, -1)] * 200)


def test_the_optimists_bound_needs_its_constant_and_its_hypothesis():
    means, flattering = np.array([0.4, 0.7]), np.tile([1, -1], (200, 1))
    assert pulls_are_few(means, 1, flattering)
    assert not pulls_are_few(means, 1, flattering, constant=3.9)
    assert not pulls_are_few(means, 1, flattering * [1, 1.5])


def ucbvi_q(counts, r, H, c):
    """Equation (2.2), (H, S, A)."""
    N = counts.sum(axis=2)
    n = np.maximum(N, 1)
    rows, paid = counts / n[:, :, None], r + c / np.sqrt(n)
    return instances.backward_induction(
        lambda V: np.where(N > 0, np.minimum(paid + rows @ V, 1), 1), len(N), H
    )


def optimal_q(mdp):
    return instances.backward_induction(lambda V: mdp.r + mdp.P @ V, mdp.n_states, mdp.horizon)


def hoeffding_constant(delta):
    return math.sqrt(math.log(2 / delta) / 2)


def test_the_plain_plan_is_the_librarys():
    mdp = hf.envs.fork(12)
    counts = hf.run(hf.UCBVI(), mdp, 200).counts
    plan = hf.run(hf.UCBVI(), mdp, 201).learner.plan
    assert plan.values[0] < 1
    assert np.allclose(ucbvi_q(counts, mdp.r, 12, 0.5)[0].max(axis=1), plan.values)


def chance_of_losing_optimism(c, p, K):
    """Exactly, over K plans, for one gamble an episode that pays 1 with probability p.

    With H = 2 the promise is min(b + p̂·1 + (1 − p̂)·V(Z), 1). Leaving out the sink's bonus V(Z)
    can only make a failure more likely.
    """
    alive = np.ones(1)  # the law of the number of wins, on runs that have not failed
    for n in range(1, K):
        alive = np.convolve(alive, [1 - p, p])
        alive[np.arange(n + 1) / n + c / math.sqrt(n) < p] = 0
    return 1 - alive.sum()


@pytest.mark.parametrize("p", [0.1, 0.5, 0.7, 0.95])
@pytest.mark.parametrize("K", [10, 300])
def test_optimism_fails_no_more_often_than_stated(p, K):
    """Lemma 2.3 with S = 3, A = 1, H = 2, and a total failure probability of 0.1."""
    c = hoeffding_constant(0.1 / (3 * 2**2 * K))
    assert chance_of_losing_optimism(c, p, K) <= 0.1


def test_a_quarter_of_the_bonus_is_rejected():
    c = hoeffding_constant(0.1 / (3 * 2**2 * 300))
    assert chance_of_losing_optimism(c / 4, 0.5, 300) > 0.1


@pytest.mark.parametrize("delta", [0.5, 0.1, 0.001])
def test_hoeffding_radius_covers_and_half_of_it_does_not(delta):
    def worst_failure(c):
        n, p = np.arange(1, 200)[:, None], np.linspace(0.05, 0.95, 19)
        low, high = n * p - c * np.sqrt(n), n * p + c * np.sqrt(n)
        return (binom.cdf(np.ceil(low) - 1, n, p) + binom.sf(np.floor(high), n, p)).max()

    assert worst_failure(hoeffding_constant(delta)) <= delta
    assert worst_failure(hoeffding_constant(delta) / 2) > delta


def optimism_margin(seed, share):
    """min(Q − Q*) when each bonus is `share` of the largest error (2.1) that it must cover."""
    rng, H, n = np.random.default_rng(seed), 6, 400
    mdp = hf.MDP(instances.fast(rng, 3, 2), rng.random((3, 2)) / H, H)
    counts, best = rng.multinomial(n, mdp.P), optimal_q(mdp)
    error = np.abs((counts / n - mdp.P) @ best.max(axis=2)[1:].T).max()
    return (ucbvi_q(counts, mdp.r, H, share * error * math.sqrt(n)) - best).min()


@given(instances.seeds)
def test_a_bonus_that_covers_the_error_gives_optimism_at_every_step(seed):
    assert optimism_margin(seed, 1.0) >= -1e-12


def test_a_bonus_that_covers_a_third_of_the_error_is_rejected():
    assert min(optimism_margin(seed, 1 / 3) for seed in range(50)) < -1e-6


def decomposition(seed):
    """Promise minus worth; and for every path, its probability and the three lines of (2.3)."""
    rng, S, H = np.random.default_rng(seed), 3, 4
    mdp = hf.MDP(instances.fast(rng, S, 2), rng.random((S, 2)) / H, H)
    V, policy = np.vstack([rng.random((H, S)), np.zeros(S)]), rng.integers(2, size=(H, S))
    worth, chances, lines = hf.evaluate(mdp, policy), [], []
    for chance, path in instances.paths(mdp.P, lambda h, s: np.eye(2)[policy[h, s]], 0, H):
        h, (s, a, t) = np.arange(H), np.array(path).T
        ahead, r = (mdp.P[s, a] * V[1:]).sum(axis=1), mdp.r[s, a]
        chances.append(chance)
        lines.append([(V[h, s] - r - ahead).sum(), (ahead - V[h + 1, t]).sum(), r.sum() - worth])
    return V[0, 0] - worth, np.array(chances), np.array(lines)


@given(instances.seeds)
def test_regret_decomposition_holds_on_every_path(seed):
    gap, chances, lines = decomposition(seed)
    assert np.allclose(lines.sum(axis=1), gap)
    assert np.allclose(chances @ lines, [gap, 0, 0])


def test_bellman_errors_alone_do_not_bound_the_gap_on_every_path():
    cases = [decomposition(seed) for seed in range(5)]
    assert any((lines[:, 0] < gap - 0.01).any() for gap, _, lines in cases)


def pigeonhole_holds(visits, burn_in=2.0, leading=8.0):
    """Equation (2.4). visits[k, pair] is the number of visits in episode k."""
    (K, pairs), H = visits.shape, visits[0].sum()
    total = (visits / np.sqrt(np.maximum(visits.cumsum(axis=0) - visits, 1))).sum()
    return total <= burn_in * pairs * H + math.sqrt(leading * pairs * H * K)


def taking_turns(pairs, H, K):
    """Each episode is spent wholly on the least-visited pair, whose count is the stalest."""
    return H * np.eye(pairs, dtype=int)[np.arange(K) % pairs]


@given(instances.seeds, st.integers(1, 8), st.integers(1, 500), st.integers(1, 300))
def test_pigeonhole(seed, pairs, H, K):
    rng = np.random.default_rng(seed)
    assert pigeonhole_holds(rng.multinomial(H, rng.dirichlet(np.full(pairs, 0.2), K)))
    assert pigeonhole_holds(taking_turns(pairs, H, K))


def test_pigeonhole_needs_both_terms():
    assert not pigeonhole_holds(taking_turns(4, 10_000, 4), burn_in=0.9)
    assert not pigeonhole_holds(taking_turns(4, 2, 10_000), leading=3.5)


def blind_from(counts, r, H, k, c, share=1.0):
    """Whether Q = 1 wherever share·√(kH)/c steps remain. Some step must be that early."""
    early = H - np.arange(H) >= share * math.sqrt(k * H) / c
    assert early.any()
    return bool((ucbvi_q(counts, r, H, c)[early] > 1 - 1e-12).all())


@given(instances.seeds, st.integers(1, 40), st.floats(0.5, 3))
def test_ucbvi_plans_blind(seed, k, c):
    rng, H = np.random.default_rng(seed), 200
    counts = rng.multinomial((k - 1) * H, rng.dirichlet(np.full(18, 0.3))).reshape(3, 2, 3)
    assert blind_from(counts, rng.integers(2) * rng.random((3, 2)) / H, H, k, c)


def test_blindness_is_nearly_tight_for_one_pair():
    counts, r = np.full((1, 1, 1), 99 * 2000), np.zeros((1, 1))
    assert blind_from(counts, r, 2000, 100, 0.5)
    assert not blind_from(counts, r, 2000, 100, 0.5, share=0.98)


def test_first_action_ties_give_linear_regret_on_lock():
    """Exercise P2.1, episode by episode."""
    lock = hf.envs.lock(10**6)
    floor = hf.solve(lock).value - 6 * np.sqrt(np.arange(1, 301) / 10**6) / 0.5
    assert floor.min() > 0.7
    assert (hf.run(hf.UCBVI(ties="first"), lock, 300).regret >= floor).all()


def test_the_shrunken_bonus_writes_off_an_unlucky_action():
    """Action 1 of `fork` lost its three tries, and all else has been seen in true proportion."""
    H, n = 1000, 10**7
    fork = hf.envs.fork(H)
    counts = np.rint(n * fork.P).astype(int)
    counts[0, 1] = [0, 0, 0, 3]
    best = optimal_q(fork)[0, 0]
    shrunken = ucbvi_q(counts, fork.r, H, 1.6 / math.sqrt(H))[0, 0]
    assert best.argmax() == 1 and shrunken.argmax() == 0
    assert shrunken.max() < best.max() - 0.15
    assert ucbvi_q(counts, fork.r, H, hoeffding_constant(0.1))[0, 0, 1] >= best[1]


def test_the_shrunken_bonus_gets_stuck_on_fork_in_some_runs():
    agent, fork = hf.UCBVI(scale=1.6, shrink=True), hf.envs.fork(1000)
    tries = [hf.run(agent, fork, 40, seed).counts[0, 1].sum() for seed in range(400)]
    assert np.median(tries) > 25
    longer = [hf.run(agent, fork, 1000, int(seed)) for seed in np.argsort(tries)[:5]]
    assert max(run.regret[-500:].mean() for run in longer) > 0.2
