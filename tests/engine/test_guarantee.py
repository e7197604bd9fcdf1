"""The promise of book/api.md: values and policies within 1e-7 of each state's own scale."""

import copy
import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hfrl_lib as hf
from hfrl_lib import chains
from hfrl_lib._engine import numerics
from hfrl_lib._engine.plan import induction, polynomials
from tests.engine.hard_cases import HARD, gridworld, near_tie, with_traps
from tests.instances import KINDS, seeds

ACCURACY = 1e-7


def in_long_double(mdp, policy):
    """V*₁, the policy's values, and the largest |V*| met on the way, by plain induction."""
    P, r, states = mdp.P.astype(np.longdouble), mdp.r.astype(np.longdouble), range(mdp.n_states)
    P /= P.sum(axis=2, keepdims=True)
    best = played = scale = np.zeros(mdp.n_states, np.longdouble)
    for steps, actions in reversed(policy.segments):
        pays, chain = r[states, actions], P[states, actions]
        for _ in range(steps):
            best, played = (r + P @ best).max(axis=1), pays + chain @ played
            scale = np.maximum(scale, abs(best))
    return best, played, scale


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", HARD)
def test_hard_cases_match_long_double_induction(kind, seed):
    mdp = HARD[kind](np.random.default_rng(seed), (1000, 3001, 10_000)[seed % 3])
    solution = hf.solve(mdp)
    best, played, scale = in_long_double(mdp, solution.policy)
    assert (abs(solution.values - best) <= ACCURACY * scale).all()
    assert (best - played <= ACCURACY * scale).all()


@pytest.mark.parametrize("H", [10**6, 10**9, 10**12])
@pytest.mark.parametrize("seed", range(8))
def test_scaling_and_traps_change_nothing(seed, H):
    rng = np.random.default_rng(seed)
    P = KINDS[("slow", "fast", "mixed")[seed % 3]](rng, 4, 2, H)
    mdp = hf.MDP(P, rng.random((4, 2)) / H, H)
    values = hf.solve(mdp).values
    for factor in (1e-280, 1e-9, 1e80):
        scaled = hf.solve(hf.MDP(mdp.P, mdp.r * factor, H))
        np.testing.assert_allclose(scaled.values / factor, values, rtol=ACCURACY)
    for cost in (1.0, 1e6, 1e30):
        trapped = with_traps(mdp, cost)
        solution = hf.solve(trapped)
        played = chains.value(trapped.P, trapped.r, solution.policy, H)
        np.testing.assert_allclose([solution.values[:4], played[:4]], [values] * 2, rtol=ACCURACY)


@pytest.mark.parametrize("H", [10**6, 10**9, 10**12])
@pytest.mark.parametrize("wage", [0, 1e-6, 1e-3])
def test_a_wage_far_below_rounding_is_collected(wage, H):
    """Wait for wage/H a step, and gamble at the last moment on a prize of 1 at odds of 1 to 2."""
    P, r = np.zeros((3, 2, 3)), np.array([[0, wage / H], [1, 1], [0, 0]])
    P[0, 0], P[0, 1, 0], P[1:, :, 2] = [0, 1 / 3, 2 / 3], 1, 1
    mdp = hf.MDP(P, r, H)
    solution, best = hf.solve(mdp), 1 / 3 + wage * (H - 2) / H
    assert [solution.value, hf.evaluate(mdp, solution.policy)] == pytest.approx(
        [best] * 2, rel=1e-9
    )


@pytest.mark.parametrize("seed", range(12))
def test_near_ties_are_planned_at_a_billion_steps(seed):
    mdp = near_tie(np.random.default_rng(seed), 10**9)
    solution = hf.solve(mdp)
    played = chains.value(mdp.P, mdp.r, solution.policy, mdp.horizon)
    np.testing.assert_allclose(played, solution.values, rtol=ACCURACY)


@pytest.mark.parametrize("H", [10**9, 10**12])
@pytest.mark.parametrize("leaks", [0, 3])
def test_exact_ties_do_not_stop_the_jumps(leaks, H):
    """The walk mixes at once, so the value is the best long-run rate times the time survived."""
    short = [hf.solve(gridworld(4, steps, 1, 0)).value * steps for steps in (200, 250)]
    survived = -math.expm1(-leaks) / leaks if leaks else 1
    solution = hf.solve(gridworld(4, H, 1, leaks / H))
    assert solution.value == pytest.approx((short[1] - short[0]) / 50 * survived, rel=ACCURACY)


@pytest.mark.parametrize("H", [10**9, 10**12])
def test_a_value_a_hundred_million_times_smaller_than_its_neighbours_keeps_its_digits(H):
    """Thirty slow stages: the chance of finishing is the tail of a Poisson law, up to O(1/H)."""
    P = np.eye(31) * (1 - 8 / H) + np.eye(31, k=1) * 8 / H
    P[-1, -1] = 1
    hurry_or_wait = np.stack([np.eye(31), P], axis=1)
    tail = sum(math.exp(-8) * 8**k / math.factorial(k) for k in range(30, 90))
    assert chains.best_reach(hurry_or_wait, [30], H).values[0] == pytest.approx(
        tail, rel=1e3 / H, abs=0
    )


@given(seeds, st.integers(1, 12), st.floats(0.1, 1))
def test_a_polynomial_is_followed_up_to_its_first_root_and_no_further(seed, degree, length):
    roots = np.random.default_rng(seed).uniform(-1, 1.5, degree)
    coefficients = np.polynomial.polynomial.polyfromroots(roots)
    coefficients *= -np.sign(coefficients[0])
    first = min([length, *roots[roots > 0]])
    reached = polynomials.stays_negative(coefficients.tolist(), degree, length)
    assert 0 < reached <= first * (1 + 1e-9)
    assert reached >= first * 0.99 or degree > 3  # a very flat one takes several jumps


@pytest.mark.parametrize(
    "coefficients", [[1e-300, -1], [math.nan, 0], [-1, math.nan], [-1, math.inf]]
)
def test_a_polynomial_that_starts_above_zero_or_is_no_number_proves_nothing(coefficients):
    assert polynomials.stays_negative(coefficients, 1, 1.0) <= 0


@given(seeds)
def test_a_gain_whose_terms_cancel_is_right_to_its_last_digits(seed):
    rng = np.random.default_rng(seed)
    there, here, weight, residues = *rng.random(3).tolist(), 1e-17 * rng.random()
    exact = Fraction(weight) * (Fraction(there) - Fraction(here) + Fraction(residues))
    reward = -float(exact)
    gain = numerics.add_weighted_gap(reward, weight, there, here, residues)
    assert abs(sum(map(Fraction, gain)) - (exact + Fraction(reward))) < 1e-30


@pytest.mark.parametrize("lifetime", [10**3, 10**9, 10**12])
@pytest.mark.parametrize("seed", range(12))
def test_discounted_optima_match_exact_enumeration(seed, lifetime):
    """Rewards that differ in their fifth digit, against every rule's value in fractions."""
    rng = np.random.default_rng(seed)
    P = KINDS[list(KINDS)[seed % 4]](rng, 3, 2, lifetime)
    r, discount = 0.5 + 1e-5 * rng.random((3, 2)), 1 - Fraction(1, lifetime)

    def exact_values(actions):
        rows = [[Fraction(p) for p in P[s, a]] for s, a in enumerate(actions)]
        system = np.eye(3, dtype=int) - discount * np.array([np.array(x) / sum(x) for x in rows])
        table = np.column_stack([system, [Fraction(r[s, a]) for s, a in enumerate(actions)]])
        for s in range(3):
            pivot = table[s] / table[s, s]
            table = table - np.outer(table[:, s], pivot)
            table[s] = pivot
        return table[:, 3].astype(float)

    best = np.max([exact_values(actions) for actions in product(range(2), repeat=3)], axis=0)
    plan = chains.best_discounted_value(P, r, lifetime)
    played = exact_values(plan.policy.segments[0][1])
    np.testing.assert_allclose([plan.values, played], [best] * 2, rtol=ACCURACY)


@pytest.mark.parametrize("lifetime", [10**6, 10**9, 10**12])
def test_close_calls_in_many_states_do_not_add_up(lifetime):
    """Each of 100 stages is two states that swap, and its second action leaves a shade sooner."""
    leave, P = np.array([1, 1 + 9e-9]) / lifetime, np.zeros((201, 2, 201))
    for s in range(200):
        P[s, :, s ^ 1], P[s, :, s // 2 * 2 + 2] = 1 - leave, leave
    P[200, :, 200] = 1
    per_stage = leave[1] * (lifetime - 1) / (1 + leave[1] * (lifetime - 1))
    best = chains.best_discounted_reach(P, 200, lifetime).values[0]
    assert best == pytest.approx(per_stage**100, rel=ACCURACY, abs=0)


@pytest.mark.parametrize("H", [10**4, 10**8, 10**10, 10**12])
@pytest.mark.parametrize("agent", [hf.RMIS, hf.HorizonFree, hf.MVP, hf.UCBVI, hf.PSRL])
def test_a_hundredfold_tighter_tolerance_leaves_regret_curves_alone(monkeypatch, agent, H):
    """On this task a decision hangs on rewards of 1/H, so an absolute tolerance would show."""
    usual = hf.run(agent(), hf.envs.snooze(H), 500).regret.cumsum()
    monkeypatch.setattr(induction, "TOLERANCE", induction.TOLERANCE / 100)
    np.testing.assert_allclose(
        hf.run(agent(), hf.envs.snooze(H), 500).regret.cumsum(), usual, atol=1e-3
    )


@pytest.mark.parametrize("H", [10**4, 10**8, 10**12])
@pytest.mark.parametrize("task", [hf.envs.lock, hf.envs.door, hf.envs.river])
@pytest.mark.parametrize("agent", [hf.RMIS, hf.MVP, hf.UCBVI, hf.PSRL])
def test_a_tighter_tolerance_leaves_each_episodes_regret_alone(monkeypatch, agent, task, H):
    """From the same data, since moving a switch by one step can change a seed's later draws."""
    mdp, tolerance, shifts = task(H), induction.TOLERANCE, []

    def compare(episode, learner):
        values = []
        for tightening in (100, 1):
            monkeypatch.setattr(induction, "TOLERANCE", tolerance / tightening)
            twin = copy.deepcopy(learner)
            twin.play(hf.Episode(mdp, episode))
            values.append(hf.evaluate(mdp, twin.plan.policy))
        shifts.append(abs(values[0] - values[1]))

    regret = hf.run(agent(), mdp, 100, after_episode=compare).regret.sum()
    assert sum(shifts) <= 1e-3 * regret  # thinner than the line of a plotted curve
