"""Planning with jumps, against planning one step at a time."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hfrl_lib as hf
from hfrl_lib import planning
from hfrl_lib._engine.plan import induction, rough, schedule
from hfrl_lib.bounds import ConfidenceSet, variance
from tests.instances import KINDS, backward_induction, seeds

PLANNERS = ["true model", "confidence set", "reach", "Hoeffding bonus", "variance bonus"]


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
        "reach": (lambda: planning.plan_to_reach(plausible, goal, H), reaching),
        "Hoeffding bonus": (lambda: planning.plan_with_bonus(counts, r + bonus, H), with_bonus),
        "variance bonus": (
            lambda: planning.plan_with_bonus(counts, r + bonus, H, spread),
            with_bonus,
        ),
    }[planner] + (mdp,)


def step_by_step(plan):
    """Call `plan` with every jump forbidden."""
    advance = induction.advance

    def never_holding(model, memory, log, progress, horizon, tolerance):
        progress["next_hold"] = horizon
        return advance(model, memory, log, progress, horizon, tolerance)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(induction, "advance", never_holding)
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
        accuracy = {"abs": 2e-6} if planner == "variance bonus" else {"rel": 1e-7, "abs": 1e-100}
        assert jumped.values == pytest.approx(step_by_step(plan).values, **accuracy), seed
        if planner == "true model":
            assert hf.evaluate(mdp, jumped.policy) == pytest.approx(jumped.value, rel=1e-9), seed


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
                "reach": (planning.plan_to_reach, plausible, [3], H),
                "Hoeffding bonus": (planning.plan_with_bonus, counts, rate / H + 4 / n, H),
                "variance bonus": (planning.plan_with_bonus, counts, rate / H, H, 2 / np.sqrt(n)),
            }[planner]
            values.append(plan[0](*plan[1:]).values)
        assert np.ptp(values, axis=0).max() < 1e-5, seed


def test_a_policy_that_must_switch_at_every_step_is_exact_or_refused():
    # From state 0, enter a two-cycle on whichever side is paid once more before the end.
    P = np.eye(3)[[[1, 2], [2, 2], [1, 1]]]
    r = np.array([[0, 0.5], [1, 1], [0, 0]])
    best = hf.solve(hf.MDP(P, r, 5001))
    assert len(best.policy.segments) == 5001
    assert best.value == 2500.5
    with pytest.raises(ValueError, match="periodic"):
        hf.solve(hf.MDP(P, r, 10**9))


@pytest.mark.parametrize("planner", PLANNERS)
@pytest.mark.parametrize("kind", KINDS)
def test_plain_python_that_pauses_at_every_turn_gives_the_compiled_plan(monkeypatch, kind, planner):
    plan, _, _ = problem(kind, planner, 1, 700)
    compiled = plan()
    monkeypatch.setattr(induction, "advance", induction.advance.__wrapped__)
    for module in (induction, schedule):
        monkeypatch.setattr(module, "SLICE", 1)
    plain = plan()
    assert plain.values.tolist() == compiled.values.tolist()
    np.testing.assert_equal(plain.policy.segments, compiled.policy.segments)


@pytest.mark.parametrize("planner", PLANNERS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_refused_model_gets_a_rough_plan_only_inside_a_run(monkeypatch, kind, planner):
    plan, _, mdp = problem(kind, planner, 2, 10**5)
    exact = plan()

    def refuse(model, terminal, horizon, max_segments):
        if horizon > 1:
            raise induction.TooIrregularError("for the test")
        return induction.induct(model, terminal, horizon, max_segments)

    class Planning:
        def start(self, task, rng):
            return self

        def play(self, episode):
            monkeypatch.setattr(rough, "induct", refuse)
            self.plan = plan()
            episode.follow(self.plan.policy)

    with pytest.warns(UserWarning, match="in 2 of 2 episodes"):
        result = hf.run(Planning(), mdp, 2)
    assert list(result.trace["rough_plan"]) == ["for the test"] * 2
    assert result.learner.plan.values == pytest.approx(exact.values, abs=0.02)
    with pytest.raises(ValueError, match="for the test"):
        plan()


def test_posterior_sampling_outlives_its_own_periodic_guesses():
    """With so little prior mass, a drawn model is often nearly deterministic."""
    cycle = hf.MDP(np.eye(3)[[[1, 2], [2, 2], [1, 1]]], np.zeros((3, 2)), 10**9)

    class Hopeful(hf.PSRL):
        def start(self, task, rng):  # sure of the cycle, and that one side of it pays
            rewards = np.array([[0, 0.5], [1, 1], [0, 0]]) / task.horizon
            learner = super().start(replace(task, r=rewards), rng)
            learner.counts += (10**15 * cycle.P).astype(int)
            return learner

    with pytest.warns(UserWarning, match="rough plan"):
        assert hf.run(Hopeful(), cycle, 1).trace["rough_plan"].notna().all()
    with warnings.catch_warnings(action="ignore"):
        result = hf.run(hf.PSRL(prior_mass=0.1), hf.envs.river(10**9), 2000, seed=9)
    assert result.counts.sum() == 2000 * 10**9
