"""Planning with jumps, against planning one step at a time."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hfrl_lib as hf
from hfrl_lib import planning
from hfrl_lib._engine.plan import induction
from hfrl_lib.bounds import ConfidenceSet, variance
from tests.engine.forms import compiled, plain
from tests.instances import KINDS, backward_induction, seeds

PLANNERS = [
    "true model",
    "confidence set",
    "worst rows",
    "reach",
    "Hoeffding bonus",
    "variance bonus",
]


def problem(kind, planner, seed, H):
    """A call of the library's planner, one NumPy backup of the same problem, and the true MDP."""
    rng = np.random.default_rng(seed)
    S, A = rng.integers(2, 7), rng.integers(2, 4)
    P = KINDS[kind](rng, S, A, H)
    r = rng.random((S, A)) * (rng.random((S, A)) < 0.5) / H
    visits = np.round(H * 10 ** rng.uniform(0, 4, (S, A))).astype(int)
    counts, mdp = rng.multinomial(visits, P), hf.MDP(P, r, H)
    plausible, P_hat = ConfidenceSet(counts, 1.0), counts / visits[:, :, None]
    goal = np.arange(S) == S - 1
    spread = 2 / np.sqrt(visits) * (planner == "variance bonus")
    bonus = 4 / visits if planner == "variance bonus" else 0.5 / np.sqrt(H) / np.sqrt(visits)

    def with_bonus(V):
        return np.minimum(r + bonus + P_hat @ V + spread * np.sqrt(variance(P_hat, V)), 1)

    def reaching(V):
        return np.maximum(
            plausible.best_rows(np.maximum(V, goal)) @ np.maximum(V, goal), goal[:, None]
        )

    return {
        "true model": (lambda: hf.solve(mdp), lambda V: r + P @ V),
        "confidence set": (
            lambda: planning.plan_optimistically(plausible, r, H),
            lambda V: np.minimum(r + plausible.best_rows(V) @ V, 1),
        ),
        "worst rows": (
            lambda: planning.plan_pessimistically(plausible, r, H),
            lambda V: r + plausible.best_rows(-V) @ V,
        ),
        "reach": (lambda: planning.plan_to_reach(plausible, goal, H), reaching),
        "Hoeffding bonus": (lambda: planning.plan_with_bonus(counts, r + bonus, H), with_bonus),
        "variance bonus": (
            lambda: planning.plan_with_bonus(counts, r + bonus, H, spread),
            with_bonus,
        ),
    }[planner] + (mdp,)


def step_by_step(plan):
    """Call `plan` with every jump forbidden."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(induction, "_by_jumps", induction._by_steps)
        return plan()


@pytest.mark.parametrize("planner", PLANNERS)
@given(st.sampled_from(list(KINDS)), seeds, st.sampled_from([1, 2, 17, 300]))
def test_the_compiled_steps_are_plain_backward_induction(planner, kind, seed, H):
    plan, backup, mdp = problem(kind, planner, seed, H)
    Q = backward_induction(backup, mdp.n_states, H)
    exact = step_by_step(plan)
    assert exact.values == pytest.approx(Q[0].max(axis=1), abs=1e-10)
    for h in {0, H // 2, H - 1}:
        for s in range(mdp.n_states):
            assert Q[h, s, exact.policy.action(h, s)] == pytest.approx(Q[h, s].max(), abs=1e-10)


@pytest.mark.parametrize("planner", PLANNERS)
@pytest.mark.parametrize("kind", KINDS)
def test_jumps_agree_with_steps(kind, planner):
    for seed in range(30):
        H = (1000, 10_007, 60_000)[seed % 3]
        plan, _, mdp = problem(kind, planner, seed, H)
        jumped = plan()
        assert jumped.values == pytest.approx(step_by_step(plan).values, 1e-7, 1e-100), seed
        if planner == "true model":
            assert hf.evaluate(mdp, jumped.policy) == pytest.approx(jumped.value, rel=1e-7), seed


@pytest.mark.parametrize("planner", PLANNERS)
def test_slow_problems_keep_their_limit_up_to_the_longest_horizon(planner):
    """With rates of order 1/H, values converge as H grows: rounding must not undo that."""
    for seed in range(10):
        rng = np.random.default_rng(seed)
        moves, dwell = rng.integers(0, 400, (4, 2, 4)), rng.uniform(100, 300, (4, 2))
        rate, values = rng.random((4, 2)) ** 2, []
        for H in (10**7, 10**9, 10**12):
            counts = moves + np.eye(4)[:, None, :] * np.round(dwell * H)[:, :, None]
            n, plausible = counts.sum(axis=2), ConfidenceSet(counts, 1.0)
            plan = {
                "true model": (hf.solve, hf.MDP(counts / n[:, :, None], rate / H, H)),
                "confidence set": (planning.plan_optimistically, plausible, rate / H, H),
                "worst rows": (planning.plan_pessimistically, plausible, rate / H, H),
                "reach": (planning.plan_to_reach, plausible, [3], H),
                "Hoeffding bonus": (planning.plan_with_bonus, counts, rate / H + 4 / n, H),
                "variance bonus": (planning.plan_with_bonus, counts, rate / H, H, 2 / np.sqrt(n)),
            }[planner]
            values.append(plan[0](*plan[1:]).values)
        assert np.ptp(values, axis=0).max() < 1e-5, seed


@pytest.mark.parametrize("planner", PLANNERS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("H", [50, 10**9])
def test_plain_python_gives_the_compiled_plan(kind, planner, H):
    plan, _, _ = problem(kind, planner, 1, H)
    fast, slow = compiled(plan), plain(plan)
    assert slow.values.tolist() == fast.values.tolist()
    np.testing.assert_equal(slow.policy._rules, fast.policy._rules)


def test_actions_that_were_not_looked_at_could_not_have_won():
    """With many actions most are skipped. The best one here trails for long, and then leads."""
    rng, S, A, H = np.random.default_rng(0), 30, 20, 150
    P = 0.03 * rng.dirichlet(np.full(S, 0.1), (S, A)) + 0.97 * np.eye(S)[:, None, :]
    r = 0.05 * rng.normal(size=(S, A)) + rng.normal(size=(S, 1))
    Q = backward_induction(lambda V: r + P @ V, S, H)
    assert (Q[0].argmax(axis=1) != Q[-1].argmax(axis=1)).sum() > S / 2
    assert hf.solve(hf.MDP(P, r, H)).values == pytest.approx(Q[0].max(axis=1), abs=1e-9)


def test_a_refusal_stops_a_run_and_says_why(monkeypatch):
    """Cycles of these lengths come round together only after 510,510 steps."""
    lengths = np.array([2, 3, 5, 7, 11, 13, 17])
    S, firsts = lengths.sum() + 1, lengths.cumsum() - lengths + 1
    following = np.arange(S) + 1
    following[firsts + lengths - 1] = firsts
    P = np.eye(S + 1)[following[:, None].repeat(7, axis=1), :S]
    P[0], r = np.eye(S)[firsts], np.zeros((S, 7))
    r[firsts] = lengths[:, None] / 1e9

    class Planner:
        def start(self, task, rng):
            return self

        def play(self, episode):
            hf.chains.best_value(P, r, 10**9)

    monkeypatch.setattr(induction, "MAX_EFFORT", 10_000)
    with pytest.raises(ValueError, match="repeat in no cycle"):
        hf.run(Planner(), hf.envs.race(10), 1)
