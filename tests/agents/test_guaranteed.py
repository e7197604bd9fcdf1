"""The theorems' agents, against the hypotheses as the book states them."""

import math
from dataclasses import replace

import numpy as np
import pytest

import hfrl_lib as hf

SIZES = [(2, 1, 200, 1), (5, 2, 10**9, 1000), (30, 7, 10**12, 10**6)]


@pytest.mark.parametrize("failure", [0.999, 0.1, 1e-100])
@pytest.mark.parametrize(("S", "A", "H", "K"), [*SIZES, (1, 1, 1, 1), (3, 2, 64, 16)])
def test_mvp_fails_with_the_chance_that_was_asked_for(S, A, H, K, failure):
    agent = hf.MVP.guaranteed(failure).agent_for(hf.Task(S, A, H, K, None))
    delta, triggers = 2 * math.exp(-agent.iota), math.floor(math.log2(K * H)) + 1
    assert 8 * S**2 * A * H * triggers * delta == pytest.approx(failure, rel=1e-9, abs=0)
    assert delta <= 1 / math.e
    assert (agent.c1, agent.c2, agent.c3) == (460 / 9, 2 * math.sqrt(2), 544 / 9)


@pytest.mark.parametrize("failure", [0.999, 0.1, 1e-100])
@pytest.mark.parametrize(("S", "A", "H", "K"), SIZES)
def test_horizon_free_has_the_proofs_constants(S, A, H, K, failure):
    task = hf.Task(S, A, H, K, None)
    agent = hf.HorizonFree.guaranteed(failure).agent_for(task)
    used = agent.constants(task)
    delta = 2 * math.exp(-used.iota)
    L, C = -math.log(delta), 90 * S * (S + 2) * math.log(S)
    J = 1 + math.floor(math.log2(C * K / delta) / 5)
    assert S**2 * A * (J + 5) * delta <= failure and delta <= 1 / math.e
    assert used.known_count == pytest.approx(256 * S**2 * L)
    assert used.repeats == pytest.approx(400 * L)
    assert (used.explore_factor, used.min_reach) == (810 * S**2, 1 / (1200 * S))
    assert used.collect_steps == used.sampling_steps // (20 * S * math.log(S)) >= 1
    assert used.stage1_episodes == K and not used.end_stage1_early and not agent.learn_rewards


def test_stage_one_ends_only_after_the_books_number_of_episodes():
    """The companion of Chapter 11 has 144Γ = 2.4e19 for five states, so K₁ = √(17ΓK) there."""
    K = 24 * 10**18
    agent = hf.HorizonFree.guaranteed().agent_for(hf.Task(5, 2, 10**6, K, None))
    assert agent.stage1_episodes / K == pytest.approx(math.sqrt(17 / 144), rel=0.03)


@pytest.mark.parametrize(("S", "least"), [(2, 109), (3, 326), (5, 1121)])
def test_short_episodes_are_given_to_mvp(S, least):
    short, long = (hf.Task(S, 2, H, 50, None) for H in (least - 1, least))
    agent = hf.HorizonFree.guaranteed(0.2)
    assert agent.agent_for(short) == hf.MVP.guaranteed(0.2).agent_for(short)
    assert agent.agent_for(long).constants(long).collect_steps == 1


def test_one_state_costs_nothing():
    mdp = hf.MDP(np.ones((1, 3, 1)), [[2e-10, 9e-10, 8e-10]], 10**9)
    assert hf.run(hf.HorizonFree.guaranteed(), mdp, 20).regret == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("H", [10, 10**9])
@pytest.mark.parametrize("agent", [hf.MVP.guaranteed(), hf.HorizonFree.guaranteed()], ids=str)
def test_it_plays_as_its_agent_does_and_for_no_more_episodes(agent, H):
    mdp = hf.envs.race(H)
    run = hf.run(agent, mdp, 30)
    same = hf.run(agent.agent_for(hf.Task(3, 2, H, 30, mdp.r)), mdp, 30)
    assert np.array_equal(run.counts, same.counts)
    with pytest.raises(ValueError, match="set for 30 episodes"):
        run.learner.play(hf.Episode(mdp))
    with pytest.raises(TypeError):
        replace(agent, iota=1)
