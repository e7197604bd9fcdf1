"""Flags, the printed constants with other settings, and warm starts."""

from dataclasses import fields, replace

import numpy as np
import pytest

import hfrl_lib as hf

AGENTS = [hf.HorizonFree, hf.RMIS, hf.MVP, hf.UCBVI, hf.QLearning, hf.PSRL, hf.Uniform]
FLAGS = [(agent, f.name) for agent in AGENTS for f in fields(agent) if "bool" in str(f.type)]
RACE = hf.envs.race(20)
EARLIER = np.rint(10**9 * RACE.P).astype(np.int64)


def started(agent):
    task = hf.Task(RACE.n_states, RACE.n_actions, RACE.horizon, 100, RACE.r)
    return agent.start(task, np.random.default_rng(0))


@pytest.mark.parametrize(("agent", "name"), FLAGS)
def test_a_flag_is_true_or_false(agent, name):
    assert getattr(agent(**{name: np.True_}), name)
    with pytest.raises(TypeError, match=f"{name} must be True or False, not 'False'"):
        agent(**{name: "False"})


@pytest.mark.parametrize("agent", [hf.HorizonFree, hf.RMIS, hf.MVP])
def test_paper_takes_the_other_settings(agent):
    assert agent.paper(0.2, ties="first", iota=3) == replace(agent.paper(0.2), ties="first", iota=3)
    with pytest.raises(ValueError, match="ties must be"):
        agent.paper(ties="last")
    with pytest.raises(TypeError, match="'tie'"):
        agent.paper(tie="first")


@pytest.mark.parametrize("in_place", [True, False])
@pytest.mark.parametrize("agent", [hf.UCBVI(), hf.PSRL(), hf.RMIS(), hf.HorizonFree(repeats=1)])
def test_a_warm_start_is_planned_with_and_added_to(agent, in_place):
    learner = started(agent)
    learner.counts = np.add(learner.counts, EARLIER, out=learner.counts if in_place else None)
    for seed in range(100):
        learner.play(episode := hf.Episode(RACE, seed))
    assert (learner.counts - EARLIER).sum() == 100 * RACE.horizon
    believed = episode._notes.get("optimistic_value") or episode._notes["sampled_value"]
    assert believed == pytest.approx(hf.solve(RACE).value, abs=0.005)


@pytest.mark.parametrize("agent", [hf.RMIS, hf.PSRL, hf.HorizonFree])
def test_a_warm_start_says_nothing_of_rewards_that_are_learnt(agent):
    learner = started(agent(learn_rewards=True))
    learner.counts += EARLIER
    learner.play(hf.Episode(RACE))
    assert getattr(learner, "stage2", learner).rewards.visits.sum() == RACE.horizon


@pytest.mark.parametrize("played", [0, 3])
@pytest.mark.parametrize("agent", [hf.MVP(), hf.UCBVI(learn_rewards=True)])
def test_a_warm_start_that_would_need_rewards_is_refused(agent, played):
    learner = started(agent)
    for seed in range(played):
        learner.play(hf.Episode(RACE, seed))
    learner.counts += EARLIER
    with pytest.raises(ValueError, match=r"counts was changed.*For a warm start"):
        learner.play(hf.Episode(RACE))


def test_q_learning_goes_on_from_an_earlier_runs_tables():
    agent = hf.QLearning(scale=0.001)
    earlier, learner = hf.run(agent, RACE, 300).learner, started(agent)
    learner.Q[:], learner.visits[:] = earlier.Q, earlier.visits
    for each in (earlier, learner):
        each.play(hf.Episode(RACE))
    assert (learner.Q == earlier.Q).all()
