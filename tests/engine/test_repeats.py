"""Tasks whose best policy repeats with a cycle, at any horizon."""

import numpy as np
import pytest

import hfrl_lib as hf
from hfrl_lib import chains
from tests.engine.hard_cases import several_cycles
from tests.instances import backward_induction, periodic


def sutton_and_barto(H):
    """Their Example 3.5. The best walk earns 10 in every five steps."""
    P, r = np.zeros((25, 4, 25)), np.zeros((25, 4))
    for s in range(25):
        for a, step in enumerate([(-1, 0), (1, 0), (0, 1), (0, -1)]):
            row, column = np.add(divmod(s, 5), step)
            moved = (5 * row + column, 0) if 0 <= row < 5 and 0 <= column < 5 else (s, -1)
            t, r[s, a] = {1: (21, 10), 3: (13, 5)}.get(s, moved)
            P[s, a, t] = 1
    return hf.MDP(P, r, H)


@pytest.mark.parametrize("H", [10**6, 10**9 + 3, 10**12 - 1])
def test_the_textbooks_gridworld_is_solved_evaluated_and_played(H):
    mdp, short = sutton_and_barto(H), 100 + H % 5
    values = backward_induction(lambda V: mdp.r + mdp.P @ V, 25, short)[0].max(axis=1)
    values += 2 * (H - short)
    best = hf.solve(mdp)
    assert best.values == pytest.approx(values, abs=1e-3)
    assert chains.value(mdp.P, mdp.r, best.policy, H) == pytest.approx(values, abs=1e-3)
    assert (hf.simulate(mdp, best.policy).sum(axis=2) * mdp.r).sum() == values[0]
    assert "5 rules in turn" in best.policy._repr_html_()


@pytest.mark.parametrize("agent", [hf.MVP(), hf.UCBVI(), hf.PSRL(), hf.RMIS(), hf.HorizonFree()])
def test_agents_play_it(agent):
    result = hf.run(agent, sutton_and_barto(10**6), 3)
    assert result.counts.sum() == 3 * 10**6 and (result.regret <= 3 * 10**6).all()


@pytest.mark.parametrize("H", [5001, 10**9 + 1])
def test_a_policy_that_must_switch_at_every_step(H):
    """From state 0, enter a two-cycle on whichever side is paid once more before the end."""
    best = hf.solve(hf.MDP(np.eye(3)[[[1, 2], [2, 2], [1, 1]]], [[0, 0.25], [1, 1], [0, 0]], H))
    assert best.value == pytest.approx((H - 1) / 2 + 0.25, abs=1e-6)
    assert [best.policy.action(h, 0) for h in (0, 1, 2, H - 2, H - 1)] == [1, 0, 1, 0, 1]
    if H == 5001:
        assert [rule[0] for _, rule in best.policy.segments] == [1, 0] * 2500 + [1]
    else:
        with pytest.raises(ValueError, match="repeats 2 rules"):
            _ = best.policy.segments


@pytest.mark.parametrize("seed", range(20))
def test_cycles_that_slip_are_planned_at_a_billion_steps(seed):
    rng, H = np.random.default_rng(seed), 10**9
    mdp = hf.MDP(periodic(rng, 5, 2, H), rng.random((5, 2)) / H, H)
    mdp = mdp if seed % 4 else several_cycles(rng, H)
    best = hf.solve(mdp)
    played = chains.value(mdp.P, mdp.r, best.policy, H)
    assert played == pytest.approx(best.values, abs=1e-7 * abs(best.values).max())


@pytest.mark.parametrize("seed", range(6))
def test_posterior_sampling_plans_its_nearly_deterministic_guesses(seed):
    """Each plan must be worth what it says, in the model that was drawn."""
    drawn, best_value = [], chains.best_value

    def spy(P, r, steps, preference):
        drawn.append((P, r, best_value(P, r, steps, preference)))
        return drawn[-1][2]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chains, "best_value", spy)
        hf.run(hf.PSRL(prior_mass=0.04), hf.envs.snooze(1e9), 20, seed=seed)
    for P, r, plan in drawn:
        np.testing.assert_allclose(chains.value(P, r, plan.policy, 1e9), plan.values, rtol=1e-7)


def test_a_repeating_policy_goes_round_its_rules():
    policy = hf.Policy.repeating([[0, 1], [[0.5, 0.5], [1, 0]], [1, 1]])
    assert policy.horizon is None and len(policy.segments) == 3
    assert [policy.probabilities(10**11 * 3 + h, 0)[1] for h in range(4)] == [0, 0.5, 1, 0]
    mdp = hf.MDP(np.eye(2)[:, None, :].repeat(2, axis=1), [[0, 1], [0, 0]], 3 * 10**9 + 2)
    assert hf.evaluate(mdp, policy) == pytest.approx(1.5 * 10**9 + 0.5, abs=1e-3)
