import pickle
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from quantecon.markov import DiscreteDP, backward_induction

import hfrl_lib as hf
from hfrl_lib import chains


def quantecon_value(env, horizon):
    """Solve the raw table, with every termination sent to one added state."""
    core = env.unwrapped
    S, A = len(core.P), len(core.P[0])
    P, r = np.zeros((S + 1, A, S + 1)), np.zeros((S + 1, A))
    P[S, :, S] = 1
    for s, a in np.ndindex(S, A):
        for chance, t, reward, terminated in core.P[s][a]:
            P[s, a, S if terminated else t] += chance
            r[s, a] += chance * reward
    with pytest.warns(UserWarning, match="infinite horizon"):
        problem = DiscreteDP(r, P, 1.0)
    return core.initial_state_distrib @ backward_induction(problem, horizon)[0][0, :S]


@pytest.mark.parametrize(
    ("name", "horizon", "value"),
    [
        ("FrozenLake-v1", 10, 0.0414062897),
        ("FrozenLake-v1", 100, 0.7441902878),
        ("Taxi-v4", 200, 7.93),
        ("CliffWalking-v1", 200, -13),
    ],
)
def test_optimal_values_equal_quantecons(name, horizon, value):
    env = gymnasium.make(name)
    ours = hf.solve(hf.from_gymnasium(env, horizon)).value
    assert ours == pytest.approx(quantecon_value(env, horizon), abs=1e-9)
    assert ours == pytest.approx(value, abs=1e-9)


@pytest.mark.parametrize(("size", "value"), [("4x4", 14 / 17), ("8x8", 1)])
def test_frozen_lake_in_a_billion_steps(size, value):
    mdp = hf.from_gymnasium(gymnasium.make("FrozenLake-v1", map_name=size), 10**9)
    best = hf.solve(mdp)
    assert mdp.horizon == 10**9 and hf.max_total_reward(mdp) == 1
    assert best.value == pytest.approx(value, abs=1e-8)
    assert hf.evaluate(mdp, best.policy) == pytest.approx(value, abs=1e-8)


def test_repeats_add_up_and_only_a_lively_ending_is_copied():
    table = {
        0: {0: [(0.1, 1, 4, False), (0.3, 1, 0, False), (0.4, 1, 7, True), (0.2, 2, 1, True)]},
        1: {0: [(1.0, 0, 0, False)]},
        2: {0: [(1.0, 2, 0, True)]},
    }
    mdp = hf.from_gymnasium(SimpleNamespace(P=table), 5, start=0)
    assert mdp.state_names == ("0", "1", "2", "1 (end)")
    assert mdp.P[0, 0] == pytest.approx([0, 0.4, 0.2, 0.4])
    assert mdp.transition_rewards[0, 0] == pytest.approx([0, 1, 1, 7])
    assert mdp.P[3, 0, 3] == 1 and mdp.r[3, 0] == 0


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (gymnasium.make("CartPole-v1"), "no transition table"),
        ("FrozenLake-v1", "gymnasium.make"),
        (gymnasium.make("Taxi-v4", fickle_passenger=True), "fickle_passenger=False"),
        (SimpleNamespace(P={0: {0: [(1.0, 0, 0, False)]}}), "pass start="),
        (SimpleNamespace(P={0: {0: [(1.0, 3, 0, False)]}}), r"next state in env.P\[0\]\[0\]"),
        (SimpleNamespace(P={1: {0: [(1.0, 0, 0, False)]}}), "numbered from 0"),
        (SimpleNamespace(P={0: {0: [(1.0, 0, 0)]}}), r"must list \(probability, next state"),
        (SimpleNamespace(P=np.ones((1, 1, 1))), r"must list \(probability, next state"),
    ],
)
def test_an_unusable_environment_is_refused(env, message):
    with pytest.raises((ValueError, TypeError), match=message):
        hf.from_gymnasium(env, 10)


def test_a_bare_table_is_taken_at_its_word():
    taxi = gymnasium.make("Taxi-v4", fickle_passenger=True).unwrapped
    mdp = hf.from_gymnasium(taxi.P, 200, start=taxi.initial_state_distrib)
    assert hf.solve(mdp).value == pytest.approx(7.93)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("FrozenLake-v1", {"success_rate": 0.8, "reward_schedule": (5, -2, -0.1)}),
        ("FrozenLake-v1", {"success_rate": 1.0}),
        ("CliffWalking-v1", {"is_slippery": True}),
        ("Taxi-v4", {"is_rainy": True}),
    ],
)
def test_play_that_agrees_with_the_table_gives_the_tables_own_numbers(name, settings):
    env = gymnasium.make(name, **settings)
    played = hf.from_gymnasium(gymnasium.wrappers.TransformReward(env, float), 30)
    listed = hf.from_gymnasium(env.unwrapped.P, 30, env.unwrapped.initial_state_distrib)
    for name in ("P", "start", "transition_rewards"):
        np.testing.assert_allclose(getattr(played, name), getattr(listed, name), rtol=1e-11)
    assert hf.solve(played).value == pytest.approx(quantecon_value(env, 30), abs=1e-9)


ALONG_THE_CLIFF = np.array([1] * 35 + [2] + [0] * 12)  # up, right to the far side, and down


@pytest.mark.parametrize(
    "policy",
    [
        ALONG_THE_CLIFF,
        np.tile(ALONG_THE_CLIFF, (20, 1)),
        hf.Policy.stationary(ALONG_THE_CLIFF),
        hf.Policy.stationary(np.eye(4)[ALONG_THE_CLIFF]),
        hf.Policy([(5, ALONG_THE_CLIFF), (15, ALONG_THE_CLIFF)]),
    ],
)
def test_an_added_end_state_needs_no_action(policy):
    cliff = hf.from_gymnasium(gymnasium.make("CliffWalking-v1"), 20)
    assert cliff.n_states == 49 and hf.evaluate(cliff, policy) == -13
    assert chains.value(cliff.P, cliff.r, policy, 20)[36] == -13
    assert hf.simulate(cliff, policy)[48].sum() == 7
    assert hf.evaluate(hf.rescaled(cliff), policy) == pytest.approx(1)  # no path earns more


def test_a_state_whose_action_matters_needs_one():
    cliff = hf.from_gymnasium(gymnasium.make("CliffWalking-v1"), 20)
    choosy = hf.MDP([[[0, 1], [0, 1]]] * 2, [[0, 0], [0, 1]], 5)
    for mdp, actions in [(cliff, ALONG_THE_CLIFF[:47]), (choosy, [0])]:
        for policy in (actions, hf.Policy.stationary(actions)):
            with pytest.raises(ValueError, match=r"actions of shape|the MDP has"):
                hf.evaluate(mdp, policy)


@pytest.mark.parametrize(("name", "value"), [("CliffWalking-v1", -13), ("Taxi-v4", 7.93)])
def test_rescaled_standard_tasks_run_and_keep_their_optimum(name, value):
    mdp = hf.from_gymnasium(gymnasium.make(name), 50)
    scaled = hf.rescaled(mdp)
    assert hf.evaluate(mdp, hf.solve(scaled).policy) == pytest.approx(value)
    assert 0 < hf.run(hf.MVP(), scaled, 2).regret.min() < 1


EXPORTED = [
    hf.envs.snooze(10**9),
    hf.envs.bandit([[0.2, 0.9], [0.5, 0.0]]),
    hf.envs.deep_sea(3),
    hf.envs.river_swim(1),
    hf.from_gymnasium(gymnasium.make("CliffWalking-v1"), 9),
    hf.rescaled(hf.from_gymnasium(gymnasium.make("CliffWalking-v1"), 9)),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mdp", EXPORTED)
def test_an_exported_mdp_passes_the_checker_and_comes_back_whole(mdp):
    env = pickle.loads(pickle.dumps(hf.to_gymnasium(mdp)))
    check_env(env, skip_render_check=True)  # it draws nothing
    back = hf.from_gymnasium(gymnasium.wrappers.TimeLimit(env, 5), mdp.horizon)
    assert back.state_names == mdp.state_names and (back.start == mdp.start).all()
    np.testing.assert_allclose(back.P, mdp.P, rtol=1e-15)
    paid = np.where(mdp.P > 0, mdp.transition_rewards, 0)
    np.testing.assert_allclose(back.transition_rewards, paid, rtol=1e-15)


def test_stepping_an_exported_mdp_earns_the_policys_value():
    mdp = hf.envs.deadline(12)
    env, best, totals = hf.to_gymnasium(mdp), hf.solve(mdp), np.zeros(2000)
    for seed in range(len(totals)):
        (s, _), h, over = env.reset(seed=seed), 0, False
        while not over:
            s, reward, terminated, truncated, _ = env.step(best.policy.action(h, s))
            totals[seed], h, over = totals[seed] + reward, h + 1, terminated or truncated
            assert (terminated, truncated) == (s == 2, h == 12 and s != 2)
    assert abs(totals.mean() - best.value) < 4 * totals.std() / np.sqrt(len(totals))


def test_an_exported_mdp_refuses_a_bad_step():
    env = hf.to_gymnasium(hf.envs.race(10))
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    env.reset()
    with pytest.raises(ValueError, match="from 0 to 1, not -1"):
        env.step(-1)
