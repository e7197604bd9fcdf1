import pickle
import random
from dataclasses import dataclass

import gymnasium
import numpy as np
import pytest
from scipy import stats

import hfrl_lib as hf

AGENTS = [hf.HorizonFree(), hf.RMIS(), hf.MVP(), hf.UCBVI(), hf.PSRL(), hf.Uniform()]
DEADLINE = hf.envs.deadline(20)


@dataclass
class Scripted:
    play: object

    def start(self, task, rng):
        return self


def test_regret_of_a_whole_policy_is_its_exact_loss():
    mdp = hf.envs.bandit([[0.2, 0.9], [0.6, 0.5]])
    result = hf.run(Scripted(lambda episode: episode.follow([0, 0, 0, 0])), mdp, 200)
    in_context_0 = result.counts[0].sum()
    assert 70 < in_context_0 < 130
    assert sorted(result.regret) == pytest.approx([0] * (200 - in_context_0) + [0.7] * in_context_0)


def test_regret_of_an_episode_in_pieces_is_unbiased():
    def play(episode):
        episode.follow([1, 1, 1], 12, until=[1])
        episode.step(1 if episode.remaining > 8 else 0)
        episode.follow([0, 0, 0])

    loss = hf.solve(DEADLINE).value - hf.evaluate(DEADLINE, [[1, 1, 1]] * 12 + [[0, 0, 0]] * 8)
    regret = hf.run(Scripted(play), DEADLINE, 4000).regret
    assert regret.min() < 0
    assert stats.ttest_1samp(regret, loss).pvalue > 1e-4


@pytest.mark.parametrize("agent", AGENTS, ids=lambda agent: type(agent).__name__)
@pytest.mark.parametrize("H", [30, 10**12])
def test_a_seed_decides_the_run_and_no_global_state_is_touched(agent, H):
    def global_state():
        return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002

    before = global_state()
    first, again, other = (hf.run(agent, hf.envs.lock(H), 40, seed) for seed in (1, 1, 2))
    assert (first.regret == again.regret).all() and (first.counts == again.counts).all()
    assert (first.counts != other.counts).any()
    assert first.counts.sum() == 40 * H
    assert global_state() == before


@pytest.mark.parametrize("H", [3, 49, 10**9 + 7])
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_a_reward_of_one_over_h_is_allowed(H, kind):
    mdp = hf.MDP([[[1]]], np.array([[1 / H]], kind), H)
    assert hf.run(hf.HorizonFree(), mdp, 3).regret == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("agent", "mdp", "episodes", "message"),
    [
        (hf.MVP, DEADLINE, 5, r"write MVP\(\)"),
        (object(), DEADLINE, 5, "method start"),
        (hf.MVP(), hf.envs.lock, 5, "mdp must be an MDP"),
        (hf.MVP(), DEADLINE, 0, "episodes must be from 1"),
        (hf.MVP(), DEADLINE, 2.5, "episodes must be a whole number"),
        (hf.MVP(), DEADLINE, 10**12, "episodes must be from 1 to 10,000,000"),
        (hf.MVP(), hf.envs.lock(10**12), 10**7, "at most 9,223,372 episodes"),
        (Scripted(lambda e: e.step(0)), DEADLINE, 5, "episode 1 unfinished, with 19"),
        (Scripted(lambda e: e.follow([0, 0, 0], 21)), DEADLINE, 5, "overran"),
        (Scripted(lambda e: [e.step(0) for _ in range(21)]), DEADLINE, 5, "overran"),
        (Scripted(lambda e: e.step(2)), DEADLINE, 5, "action 2 does not exist"),
        (Scripted(lambda e: e.step(-1)), DEADLINE, 5, "action -1 does not exist"),
        (Scripted(lambda e: e.step(None)), DEADLINE, 5, "action must be a whole number"),
        (Scripted(lambda e: e.follow([0, 0, 0], until=[3])), DEADLINE, 5, "states are 0 to 2"),
    ],
)
def test_a_bad_run_is_refused(agent, mdp, episodes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        hf.run(agent, mdp, episodes)


@pytest.mark.parametrize("delta", [0, 1, -0.1, 10, float("nan"), "0.1"])
@pytest.mark.parametrize("agent", [hf.HorizonFree, hf.RMIS, hf.MVP])
def test_a_bad_delta_is_refused(agent, delta):
    with pytest.raises((ValueError, TypeError), match="delta"):
        agent.paper(delta)


def test_kept_policies_are_a_uniform_sample_of_the_whole_ones():
    policies, kept = [hf.Policy.uniform(3, 2) for _ in range(8)], []
    for seed in range(400):
        script = iter(enumerate(policies))

        def play(episode, script=script):
            k, policy = next(script)
            if k < 2:
                episode.step(0)
            episode.follow(policy)

        sample = hf.run(Scripted(play), DEADLINE, 8, seed, keep_policies=2).policies
        assert sample[0] is not sample[1]
        kept += map(policies.index, sample)
    assert min(kept) == 2
    assert stats.chisquare(np.bincount(kept)[2:]).pvalue > 1e-4


def test_the_kept_policies_lose_the_mean_regret():
    result = hf.run(hf.MVP(), DEADLINE, 100, keep_policies=100)
    losses = [
        hf.solve(DEADLINE).value - hf.evaluate(DEADLINE, policy) for policy in result.policies
    ]
    assert np.mean(losses) == pytest.approx(result.regret.mean())
    assert (result.regret == hf.run(hf.MVP(), DEADLINE, 100).regret).all()
    assert f"<td>1 to 25</td><td>{result.regret[:25].sum():.4g}</td>" in result._repr_html_()


def test_policies_are_refused_when_there_are_none():
    stepper = Scripted(lambda episode: [episode.step(0) for _ in range(20)])
    with pytest.raises(ValueError, match="no episode was played as one whole policy"):
        _ = hf.run(stepper, DEADLINE, 3, keep_policies=1).policies
    with pytest.raises(ValueError, match="keep_policies"):
        _ = hf.run(hf.MVP(), DEADLINE, 3).policies


@pytest.mark.parametrize("agent", [hf.MVP(), hf.UCBVI(), hf.QLearning(), hf.PSRL()])
@pytest.mark.parametrize(("factor", "shift"), [(1000, 0), (1e-3, -1), (50, -20)])
def test_regret_is_in_the_tasks_own_units(agent, factor, shift):
    """The agent sees the same task each time, so only the units differ."""
    P, r = [[[0.5, 0.5], [1, 0]], [[0, 1], [0.25, 0.75]]], np.array([[0, 0.25], [0.5, 1]])
    own = hf.MDP(P, factor * r + shift, 8)
    plain, seen = hf.run(agent, hf.rescaled(own), 40), hf.run(agent, own, 40)
    assert (seen.counts == plain.counts).all() and plain.regret.sum() > 0
    assert seen.regret == pytest.approx(plain.regret * 7 * factor, abs=1e-9 * factor)


def test_a_task_that_meets_the_papers_assumption_is_shown_as_it_is():
    shown = []

    class Looking(hf.Uniform):
        def start(self, task, rng):
            shown.append(task.r)
            return super().start(task, rng)

    for mdp in (hf.envs.bandit([0.1, 0.2]), hf.envs.snooze(100)):
        hf.run(Looking(), mdp, 1)
        assert (shown[-1] == mdp.r).all()


def test_never_leaving_the_cliffs_start_loses_a_billion():
    cliff = hf.from_gymnasium(gymnasium.make("CliffWalking-v1"), 10**9)
    into_the_wall = Scripted(lambda episode: episode.follow([3] * cliff.n_states))
    assert hf.run(into_the_wall, cliff, 1).regret == pytest.approx([10**9 - 13], rel=1e-12)
    table = hf.sweep({"it": into_the_wall}, cliff, episodes=1, seeds=[0], n_jobs=1, progress=False)
    assert table.cumulative_regret.item() == pytest.approx(10**9 - 13, rel=1e-12)


@pytest.mark.parametrize("dtype", [np.int64, float])
def test_a_record_adds_its_counts_to_any_table(dtype):
    record = hf.Episode(hf.envs.river_swim(1000)).follow(hf.Policy.uniform(6, 2))
    for table in (np.ones((6, 2, 6), dtype), np.ones((6, 2, 6), dtype, order="F")):
        record.add_to(table)
        assert (table == record.counts + 1).all()
    assert (record.visits == record.counts.sum(axis=2)).all() and record.visits.sum() == 1000
    with pytest.raises(ValueError, match="must have shape"):
        record.add_to(np.zeros((2, 2, 2), dtype))
