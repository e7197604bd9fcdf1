"""Each branch of Algorithm 1, and the printed constants."""

import copy
import math

import numpy as np
import pytest

import hfrl_lib as hf
from hfrl_lib.bounds import ConfidenceSet

H = 100  # d = 80 and d′ = 20
CORRIDOR = hf.MDP(np.eye(3)[[[0, 1], [0, 2], [1, 2]]], np.zeros((3, 2)), H)
TWO_STATES = [[[0.7, 0.3], [0.4, 0.6]], [[0.5, 0.5], [0.2, 0.8]]]


def stage1_episode(omitted, mdp=CORRIDOR, believed=CORRIDOR, **settings):
    """One episode of a learner that has ample samples of `believed`, and omits these pairs."""
    learner = hf.HorizonFree(**settings).start(hf.Task(3, 2, H, 1000, mdp.r), None)
    learner.counts += (before := (10**6 * believed.P).astype(np.int64))
    learner.omitted[:] = False
    learner.omitted[tuple(np.transpose(omitted))] = True
    learner.play(episode := hf.Episode(copy.copy(mdp)))  # a copy, whose counts start from 0
    assert (learner.counts - before == episode._world.counts).all() and episode.remaining == 0
    return learner, episode._notes, episode._world.counts


def two_states(horizon):
    return hf.MDP(TWO_STATES, np.array([[0.1, 0], [0.3, 1]]) / horizon, horizon)


def test_it_goes_straight_to_an_omitted_pair_and_collects_there():
    learner, notes, added = stage1_episode([(2, 1)])
    assert (notes["branch"], notes["target"], notes["reach_steps"]) == ("collect", (2, 1), 2)
    assert added[2, 1, 2] >= 20
    assert (added.sum(axis=2) > 0).all()  # the rest of the episode was random
    assert learner.collections[2, 1] == learner.collections.sum() == 1 and learner.omitted[2, 1]


def test_the_first_state_counts_as_reached():
    _, notes, _ = stage1_episode([(0, 1), (2, 1)])
    assert (notes["target"], notes["reach_steps"]) == ((0, 1), 0)


def test_enough_collections_take_only_that_pair_out_of_the_omitted_set():
    learner, _, _ = stage1_episode([(2, 0), (2, 1)], repeats=1)
    assert np.argwhere(learner.omitted).tolist() == [[2, 1]]


def test_a_triggered_episode_is_no_collection():
    learner, notes, _ = stage1_episode([(2, 1)], repeats=1, explore_factor=1e9)
    assert notes["branch"] == "explore" and learner.omitted[2, 1] and not learner.collections.any()


def test_a_miss_uses_up_the_first_phase():
    walled = hf.MDP(np.eye(3)[[[0, 1], [0, 1], [1, 2]]], np.zeros((3, 2)), H)
    learner, notes, _ = stage1_episode([(2, 1)], walled)
    assert (notes["branch"], notes["reach_steps"]) == ("miss", 80) and not learner.collections.any()


@pytest.mark.parametrize("early", [True, False])
def test_stage_2_takes_over_with_stage_1s_samples(early):
    agent = hf.HorizonFree(end_stage1_early=early, stage1_episodes=150)
    result = hf.run(agent, hf.envs.lock(1000), 200)
    trace, stage1 = result.trace, (result.trace.stage == 1).sum()
    assert stage1 == ((trace.omitted > 0).sum() if early else 150)
    assert trace.stage.is_monotonic_increasing and trace.omitted.is_monotonic_decreasing
    assert (trace.branch == "collect").sum() == 5 * 10  # five repeats for each pair
    assert (result.learner.stage2.counts == result.counts).all()


def test_without_stage_1_it_is_rmis():
    agents = hf.HorizonFree(stage1_episodes=0), hf.RMIS()
    ours, plain = (hf.run(agent, hf.envs.fork(1000), 100).regret for agent in agents)
    assert (ours == plain).all()


@pytest.mark.parametrize("name", ["deadline", "lock", "river", "fork"])
def test_values_are_optimistic_with_the_printed_radius(name):
    mdp, margins = getattr(hf.envs, name)(1000), []
    best = hf.solve(mdp).values

    def check(k, learner):
        if ConfidenceSet(learner.counts, math.log(20)).contains(mdp.P):
            plausible = ConfidenceSet(learner.counts, learner.agent.iota)
            margins.append(hf.planning.plan_optimistically(plausible, mdp.r, 1000).values - best)

    result = hf.run(hf.RMIS.paper(), mdp, 500, after_episode=check)
    assert len(margins) > 450 and np.min(margins) > -1e-5
    assert (result.trace.optimistic_value > best[0] - 1e-5).all()
    assert result.trace.optimistic_value.min() < 0.999  # and not only thanks to the cap


def test_the_printed_d2_needs_the_horizon_that_its_error_gives():
    with pytest.raises(ValueError, match=r"d₂.*at least 109"):
        hf.run(hf.HorizonFree.paper(), two_states(108), 5)
    assert hf.HorizonFree.paper().constants(hf.Task(2, 2, 109, 5, None)).collect_steps == 1


def test_the_printed_k1_needs_the_episodes_that_its_warning_gives():
    with pytest.warns(UserWarning, match="at least 12,271 episodes"):
        result = hf.run(hf.HorizonFree.paper(), two_states(1000), 30)
    assert (result.trace.stage == 1).all()
    K1 = [
        hf.HorizonFree.paper().constants(hf.Task(2, 2, 999, K, None)).stage1_episodes
        for K in (12_270, 12_271)
    ]
    assert K1 == [12_270, 12_270]


def test_the_printed_constants_run_through_both_stages():
    result = hf.run(hf.HorizonFree.paper(), two_states(10**9), 20_000)
    trace = result.trace
    assert (trace.omitted > 0).sum() == 1 + 4 * math.ceil(400 * math.log(10))
    assert (trace.stage == 1).sum() == math.floor(math.sqrt(2**9 * 2**3 * math.log(20) * 20_000))
    assert trace.stage.iloc[-1] == 2 and result.regret[-1000:].max() < 1e-6


@pytest.mark.parametrize(
    ("settings", "branch", "lengths"),
    [({}, "collect", [80, 20]), ({"explore_factor": 1e30}, "explore", [80, 10])],
)
def test_each_phase_of_stage_1_has_its_own_length(monkeypatch, settings, branch, lengths):
    """d = H(S + 1)/(S + 2). A collection lasts d′ = H − d, and an expedition's end d₂ = d′/2."""
    asked, follow = [], hf.Episode.follow

    def spy(self, policy, steps=None, until=None):
        asked.append(steps)
        return follow(self, policy, steps, until)

    monkeypatch.setattr(hf.Episode, "follow", spy)
    _, notes, _ = stage1_episode([(0, 0)], **settings)
    assert notes["branch"] == branch and asked == [*lengths, None]
