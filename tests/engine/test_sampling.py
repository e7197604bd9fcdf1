"""The sampler's law, against every short path and against closed forms at a billion steps."""

import math
from collections import Counter
from functools import cache

import numpy as np
import pytest
from scipy import stats

import hfrl_lib as hf
from hfrl_lib._engine.sample import first_visits, sampling
from hfrl_lib._engine.sample.draws import _bend, binomial, uniform
from tests.instances import paths

LEVEL = 1e-4  # of every significance test here
P = np.array(
    [
        [[0.5, 0.5, 0.0], [0.1, 0.3, 0.6]],
        [[0.4, 0.2, 0.4], [0.7, 0.0, 0.3]],
        [[0.3, 0.3, 0.4], [0.0, 0.9, 0.1]],
    ]
)
POLICIES = {
    "stationary": hf.Policy.stationary([1, 0, 0]),
    "random": hf.Policy.stationary([[0.3, 0.7], [1, 0], [0, 1]]),
    "two segments": hf.Policy([(3, [1, 0, 0]), (2, [0, 0, 1])]),
    "repeating": hf.Policy.repeating([[1, 0, 0], [[0.5, 0.5], [1, 0], [0, 1]]]),
}
STOP = np.zeros(P.shape, bool)
STOP[1, 0, 1] = STOP[2, 0, 0] = STOP[2, 1, 2] = True


def p_value(law, draws):
    """Pearson's test, with the rare outcomes pooled."""
    seen = Counter(draws)
    assert set(seen) <= set(law), "an impossible outcome was drawn"
    expected = len(draws) * np.array(list(law.values()))
    observed = np.array([seen[outcome] for outcome in law])
    bins = np.where(expected >= 8, np.arange(len(law)), expected.argmin())
    expected, observed = np.bincount(bins, expected), np.bincount(bins, observed)
    return stats.chisquare(observed[expected > 0], expected[expected > 0]).pvalue


@pytest.fixture(params=[False, True], ids=["walk", "halve"])
def either_way(request, monkeypatch):
    if request.param:
        always_halve(monkeypatch)


def always_halve(monkeypatch):
    """Send short paths down the route of long ones."""
    monkeypatch.setattr(sampling, "HALVING_PRICE", 0.0)
    monkeypatch.setattr(sampling, "LONGEST_WALK", 0)


@cache
def task(steps):
    return hf.MDP(P, np.zeros((3, 2)), steps)


def play(policy, steps, rng, until=None):
    episode = hf.Episode(task(steps), rng)
    return episode.follow(policy, until=until), episode


@pytest.mark.parametrize("stop", [None, STOP], ids=["to the end", "with stops"])
@pytest.mark.parametrize("name", POLICIES)
def test_counts_follow_the_law_of_the_enumerated_paths(name, stop, either_way):
    law, rng, draws = Counter(), np.random.default_rng(0), []
    for chance, path in paths(P, POLICIES[name].probabilities, 0, 5, stop):
        counts = np.zeros(P.shape, np.int64)
        np.add.at(counts, tuple(np.transpose(path)), 1)
        stopped = stop is not None and bool(stop[path[-1]])
        law[counts.tobytes(), path[-1][2], len(path), stopped] += chance
    for _ in range(5000):
        seen, episode = play(POLICIES[name], 5, rng, stop)
        draws.append((seen.counts.tobytes(), episode.state, seen.steps, seen.stopped))
    assert p_value(law, draws) > LEVEL


def order_p_value(name, steps, stop=None):
    """Test the joint law of every pair's successors in order, asking in a shuffled order."""
    law, rng, draws = Counter(), np.random.default_rng(1), []
    pairs = list(np.ndindex(3, 2))
    for chance, path in paths(P, POLICIES[name].probabilities, 0, steps, stop):
        law[tuple(tuple(t for *sa, t in path if tuple(sa) == pair) for pair in pairs)] += chance
    for _ in range(4000):
        seen, _ = play(POLICIES[name], steps, rng, stop)
        visits = {pair: int(seen.counts[pair].sum()) for pair in pairs}
        asks = [(*pair, n) for pair in pairs for n in range(visits[pair] + 1)]
        told = {asks[i]: seen.first_visits(*asks[i])[0] for i in rng.permutation(len(asks))}
        draws.append(
            tuple(
                tuple(
                    int((told[s, a, n + 1] - told[s, a, n]).argmax()) for n in range(visits[s, a])
                )
                for s, a in pairs
            )
        )
    return p_value(law, draws)


@pytest.mark.parametrize(
    ("name", "steps", "stop"),
    [
        ("stationary", 6, None),
        ("random", 5, None),
        ("two segments", 5, None),
        ("random", 6, STOP),
        ("repeating", 6, None),
        ("repeating", 5, STOP),
    ],
)
def test_first_visits_have_the_joint_law_of_a_real_path(name, steps, stop, monkeypatch):
    always_halve(monkeypatch)
    assert order_p_value(name, steps, stop) > LEVEL


def test_shuffling_every_exit_would_be_caught(monkeypatch):
    def any_exit(piece, s):
        weights = (piece.sources == s) * piece.counts
        return piece.rng.choice(len(weights), p=weights / weights.sum())

    always_halve(monkeypatch)
    monkeypatch.setattr(first_visits.Piece, "last_exit", any_exit)
    with pytest.raises(AssertionError, match="impossible"):
        order_p_value("stationary", 6)


@pytest.mark.parametrize("H", [10**9, 10**12])
def test_a_stopping_time_is_exponential(H, either_way):
    mdp, rng, times, wins = hf.envs.race(H), np.random.default_rng(2), [], 0
    for _ in range(1500):
        episode = hf.Episode(mdp, rng)
        if (seen := episode.follow([1, 1, 1], until=[1, 2])).stopped:
            times.append(seen.steps / H)
            wins += episode.state == 1
    assert stats.kstest(times, stats.truncexpon(4, scale=1 / 4).cdf).pvalue > LEVEL
    assert stats.binomtest(len(times), 1500, 1 - np.exp(-4)).pvalue > LEVEL
    assert stats.binomtest(wins, len(times), 3 / 4).pvalue > LEVEL


def test_a_fast_chain_obeys_its_central_limit_theorem():
    H, up, down, rng = 10**9, 0.2, 0.3, np.random.default_rng(3)
    mdp = hf.MDP([[[1 - up, up]], [[down, 1 - down]]], np.zeros((2, 1)), H)
    counts = np.array([hf.simulate(mdp, [0, 0], rng)[:, 0] for _ in range(1500)])
    assert (counts.sum(axis=(1, 2)) == H).all()
    assert set(counts[:, 0, 1] - counts[:, 1, 0]) == {0, 1}
    spread = np.sqrt(H * up * down * (2 - up - down) / (up + down) ** 3)
    in_state_1 = counts[:, 1].sum(axis=1)
    assert stats.kstest(in_state_1, stats.norm(H * up / (up + down), spread).cdf).pvalue > LEVEL


def test_first_visits_among_billions_are_binomial_and_nested():
    mdp, rng = hf.MDP(np.full((2, 1, 2), 0.5), np.zeros((2, 1)), 10**10), np.random.default_rng(4)
    n, first, second = 2**30, [], []
    for _ in range(500):
        seen = hf.Episode(mdp, rng).follow([0, 0])
        both = seen.first_visits(0, 0, 2 * n)[0][1]
        first.append(seen.first_visits(0, 0, n)[0][1])
        second.append(both - first[-1])
    for half in (first, second):
        assert stats.kstest(half, stats.norm(n / 2, np.sqrt(n) / 2).cdf).pvalue > LEVEL
    assert stats.pearsonr(first, second).pvalue > LEVEL


def test_first_visits_under_a_repeating_policy_are_binomial_among_billions():
    mdp, rng = hf.MDP(np.full((2, 2, 2), 0.5), np.zeros((2, 2)), 10**10), np.random.default_rng(4)
    policy, n = hf.Policy.repeating([[0, 0], [0, 1], [1, 1]]), 2**30
    seen = [hf.Episode(mdp, rng).follow(policy).first_visits(0, 0, n)[0] for _ in range(30)]
    assert (np.sum(seen, axis=1) == n).all()
    assert stats.kstest(np.array(seen)[:, 1], stats.norm(n / 2, np.sqrt(n) / 2).cdf).pvalue > LEVEL


def stream_from(seed):
    return [int(np.random.default_rng(seed).integers(2**62))]


def test_uniform_draws_are_the_top_bits_of_splitmix64():
    def reference(state):  # in Python's unbounded integers
        z = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    outputs = [reference((1234567 + i * 0x9E3779B97F4A7C15) % 2**64) for i in range(1, 100)]
    assert outputs[:2] == [6457827717110365317, 3203168211198807973]
    stream = [1234567]
    assert [uniform(stream) for _ in outputs] == [(z >> 11) / 2**53 for z in outputs]


@pytest.mark.parametrize(
    ("n", "p"),
    [
        (1, 0.3), (7, 0.5), (19, 0.5), (10**12, 3e-12), (10**12, 2e-13),  # by hops
        (20, 0.5), (60, 0.3), (900, 0.2), (10**12, 1.1e-11), (10**12, 0.4),  # by rejection
    ],
)  # fmt: skip
@pytest.mark.parametrize("flipped", [False, True])
def test_binomial_draws_have_the_binomial_law(n, p, flipped):
    stream, law = stream_from(5), stats.binom(n, p)
    odds = (1 - p, p) if flipped else (p, 1 - p)
    drawn = np.array([binomial(stream, n, *odds) for _ in range(10_000)])
    edges = np.unique(law.ppf(np.linspace(0.002, 0.998, 40)))
    edges = edges[edges < n]
    observed = np.bincount(
        edges.searchsorted(n - drawn if flipped else drawn), None, len(edges) + 1
    )
    expected = len(drawn) * np.diff(law.cdf(edges), prepend=0, append=1)
    assert stats.chisquare(observed, expected).pvalue > LEVEL


@pytest.mark.parametrize(("k", "m"), [(0, 12), (99, 130), (250, 99), (10**12 + 900, 10**12)])
def test_ratios_of_factorials_keep_their_digits(k, m):
    low, high = sorted((k, m))
    exact = math.fsum(math.log1p((j - m - 1) / (m + 1)) for j in range(low + 1, high + 1))
    assert _bend(k, m) == pytest.approx(exact if k > m else -exact, abs=1e-11)


def test_a_long_wait_is_shared_among_the_actions_that_stay(either_way):
    """Until the first exit, the visits to each action's self-loop are negative multinomial."""
    stay, rule = np.array([0.99, 0.96, 1.0]), np.array([0.5, 0.3, 0.2])
    P = np.stack([np.column_stack([stay, 1 - stay]), [[0, 1]] * 3])
    mdp, rng = hf.MDP(P, np.zeros((2, 3)), 10**6), np.random.default_rng(6)
    policy, counts = hf.Policy.stationary([rule, rule]), []
    for _ in range(4000):
        episode = hf.Episode(mdp, rng)
        counts.append(episode.follow(policy, until=[1]).counts[0])
    stays, exits = np.transpose(counts, (2, 1, 0))
    leaving = rule @ (1 - stay)
    for a in range(3):
        waits = stats.geom(leaving / (leaving + rule[a] * stay[a]), loc=-1)
        assert p_value({n: waits.pmf(n) for n in range(2000)}, stays[a].tolist()) > LEVEL
    assert stats.binomtest(exits[0].sum(), 4000, 0.5 * 0.01 / leaving).pvalue > LEVEL


def test_a_long_log_loses_no_move():
    actions = np.random.default_rng(7).integers(2, size=5000)
    P = np.eye(3)[[[1, 2], [2, 0], [0, 1]]]  # action a moves a + 1 places round a circle
    states = np.append(0, np.cumsum(actions + 1) % 3)
    r = np.random.default_rng(8).random(P.shape)
    seen = hf.Episode(hf.MDP(P, r, 5000)).follow(np.repeat(actions[:, None], 3, axis=1))
    counts = np.zeros(P.shape, np.int64)
    np.add.at(counts, (states[:-1], actions, states[1:]), 1)
    assert (seen.counts == counts).all() and seen.steps == 5000
    np.testing.assert_allclose(seen.rewards, (counts * r).sum(axis=2))
