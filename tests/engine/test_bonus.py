"""MVP's planner, on structured cases and against induction in long double."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hfrl_lib import bounds, planning
from hfrl_lib._engine.plan import induction
from tests.engine.hard_cases import HARD
from tests.instances import KINDS, seeds


def in_long_double(counts, r, H, spread, policy):
    """The optimal values and the policy's. The variance is half the mean squared difference."""
    P = np.array(counts, np.longdouble)
    P /= P.sum(axis=2, keepdims=True)

    def backup(V):
        variance = ((P @ (V[:, None] - V) ** 2) * P).sum(axis=2) / 2
        return np.minimum(r + P @ V + spread * np.sqrt(variance), 1)

    best = played = np.zeros(len(P), np.longdouble)
    for steps, actions in reversed(policy.segments):
        for _ in range(steps):
            best, played = backup(best).max(axis=1), backup(played)[np.arange(len(P)), actions]
    return best.astype(float), played.astype(float)


def check(counts, r, H, spread):
    plan = planning.plan_with_bonus(counts, r, H, spread)
    best, played = in_long_double(counts, r, H, spread, plan.policy)
    np.testing.assert_allclose([plan.values, played], [best, best], rtol=1e-7, atol=1e-120)


@pytest.mark.parametrize(("a", "b"), list(product([1, 3, 7], [2, 9, 10**9])))
def test_next_states_of_equal_value_add_no_bonus(a, b):
    counts = [[[0, a, b], [0, 1, 0]], [[0, 1, 0]] * 2, [[0, 0, 1]] * 2]
    plan = planning.plan_with_bonus(counts, [[0.3, 0.25], [0, 0], [0, 0]], 2, spread=0.5)
    assert plan.values[0] == pytest.approx(0.3, rel=1e-15) and plan.policy.action(0, 0) == 0


@pytest.mark.parametrize("scale", [1e-3, 1e-9, 1e-60])
def test_the_scale_of_the_rewards_changes_nothing(scale):
    counts = [[[1e3, 1e4, 10]], [[1, 1e6, 10]], [[10, 10, 1e4]]]
    plan = planning.plan_with_bonus(counts, [[scale], [0], [0]], 10**5, spread=0.01)
    assert plan.values[0] / scale == pytest.approx(4.2328854, rel=1e-7)


@pytest.mark.parametrize("H", [10**6, 10**9, 10**12])
def test_one_slow_exit_has_a_closed_form(H):
    """The bonus is then c√(p(1 − p)) · V, which slows the leak."""
    p, c = 4 / H, 0.5 / np.sqrt(H)
    plan = planning.plan_with_bonus([[[H - 4, 4]], [[0, 1]]], [[1 / H], [0]], H, spread=c)
    leak = p - c * np.sqrt(p * (1 - p))
    assert plan.values[0] == pytest.approx(-np.expm1(H * np.log1p(-leak)) / leak / H, rel=1e-7)


BONUSES = {"MVP's": (4, 2), "none fixed": (0, 2), "the printed ratio": (0.6, 5.1)}


@pytest.mark.parametrize("bonus", BONUSES)
@pytest.mark.parametrize("kind", [*KINDS, *HARD])
@pytest.mark.parametrize("seed", range(3))
def test_values_and_policies_match_long_double_induction(seed, kind, bonus):
    rng, H, (fixed, factor) = np.random.default_rng(seed), 1500, BONUSES[bonus]
    P = KINDS[kind](rng, 4, 2, H) if kind in KINDS else HARD[kind](rng, H).P
    n = np.round(H * 10 ** rng.uniform(0, 3, P.shape[:2])).astype(int)
    r = rng.random(n.shape) ** 4 / H * (1 if fixed else 1e-9) + fixed / n
    check(rng.multinomial(n, P * (1 - 1e-15)), r, H, factor / np.sqrt(n))


@given(seeds)
def test_small_whole_counts_with_many_ties(seed):
    rng = np.random.default_rng(seed)
    counts = rng.choice([0, 0, 1, 3, 9], (4, 2, 4)) + np.eye(4)[rng.integers(4, size=(4, 2))]
    check(counts, rng.choice([0, 0, 0.05, 0.25, 0.3], (4, 2)), 6, rng.choice([0, 0.1, 0.5], (4, 2)))


@given(seeds, st.floats(0.01, 1.4))
def test_a_reward_of_half_the_squared_spread_magnifies_no_error(seed, c):
    """Lemma A.5."""
    rng = np.random.default_rng(seed)
    p, V = rng.dirichlet(np.full(4, 0.2), 500), 1 - rng.random((500, 4)) ** 6
    U = V * (1 + 1e-6 * rng.choice([-1, 1], V.shape))
    Q = [c * c / 2 + (p * x).sum(axis=1) + c * np.sqrt(bounds.variance(p, x)) for x in (U, V)]
    assert (abs(Q[0] - Q[1]) <= 1e-6 * Q[1] * (1 + 1e-8)).all()


def test_plans_that_disagree_are_refused(monkeypatch):
    counts, r = [[[1e6, 1, 2]], [[1, 1e6, 3]], [[0, 0, 1]]], [[1e-9], [0], [0]]
    monkeypatch.setattr(induction, "TOLERANCE", 100.0)
    with pytest.raises(ValueError, match="magnifies"):
        planning.plan_with_bonus(counts, r, 10**6, spread=0.005)
