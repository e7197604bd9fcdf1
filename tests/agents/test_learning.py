"""The agents end to end, with their one set of default constants."""

import gymnasium
import numpy as np
import pytest

import hfrl_lib as hf

LEARNERS = pytest.mark.parametrize("agent", [hf.HorizonFree, hf.RMIS, hf.MVP])


def mean_regret(agent, mdp, episodes=2000, seeds=3):
    """By episode."""
    return np.mean([hf.run(agent, mdp, episodes, seed).regret for seed in range(seeds)], axis=0)


@LEARNERS
@pytest.mark.parametrize("name", ["race", "deadline", "lock", "river", "door", "fork"])
def test_late_episodes_lose_under_a_tenth_of_uniforms(agent, name):
    mdp = getattr(hf.envs, name)(100)
    assert mean_regret(agent(), mdp)[-500:].mean() < mean_regret(hf.Uniform(), mdp, 1)[0] / 10


def test_horizon_free_learns_frozen_lake():
    lake = hf.from_gymnasium(gymnasium.make("FrozenLake-v1"), 100)
    assert mean_regret(hf.HorizonFree(), lake, 20_000, seeds=1)[-2000:].mean() < 0.02


@LEARNERS
@pytest.mark.parametrize("env", [hf.envs.lock, hf.envs.deadline, hf.envs.river])
def test_regret_is_flat_in_the_horizon(agent, env):
    base, *longer = (mean_regret(agent(), env(H), seeds=2).sum() for H in (10**3, 10**6, 10**9))
    assert all(base / 1.5 < regret < 1.5 * base for regret in longer)


@pytest.mark.parametrize("env", [hf.envs.lock, hf.envs.deadline, hf.envs.river])
def test_ucbvi_suffers_from_the_horizon(env):
    short, long = (mean_regret(hf.UCBVI(), env(H)).sum() for H in (10, 10**6))
    assert long > 10 * short


def test_psrl_learns_the_lock_at_a_billion_steps():
    assert mean_regret(hf.PSRL(), hf.envs.lock(10**9), 300)[-100:].mean() < 0.01
