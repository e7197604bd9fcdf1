import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hfrl_lib as hf
from hfrl_lib._engine.sample.sampling import Path
from hfrl_lib.episode import Record
from tests.instances import fast, seeds


class Literal:
    """MVP's Algorithm 1, one step at a time."""

    def __init__(self, agent, S, A, H):
        self.agent, self.triggered = agent, False
        self.N, self.theta, self.n, self.r_hat = np.zeros((4, S, A))
        self.N3, self.P_hat = np.zeros((2, S, A, S))
        self.Q = np.ones((H, S, A))

    def step(self, s, a, t, r):
        self.N[s, a] += 1
        self.theta[s, a] += r
        self.N3[s, a, t] += 1
        if math.log2(N := self.N[s, a]).is_integer():
            self.r_hat[s, a] = 2 * self.theta[s, a] / N if N >= 2 else self.theta[s, a]
            self.theta[s, a] = 0
            self.P_hat[s, a] = self.N3[s, a] / N
            self.n[s, a] = N
            self.triggered = True

    def end_episode(self):
        triggered, self.triggered = self.triggered, False
        agent, V = self.agent, np.zeros(len(self.N))
        for h in reversed(range(len(self.Q))) if triggered else ():
            for s, a in np.ndindex(self.N.shape):
                p, r, x = self.P_hat[s, a], self.r_hat[s, a], agent.iota / max(self.n[s, a], 1)
                variance = p @ (V - p @ V) ** 2
                b = agent.c1 * math.sqrt(variance * x) + agent.c2 * math.sqrt(r * x) + agent.c3 * x
                self.Q[h, s, a] = min(r + p @ V + b, 1)
            V = self.Q[h].max(axis=1)
        return triggered


def assert_same(learner, literal):
    assert (learner.counts == literal.N3).all()
    assert np.allclose(learner.frozen_counts, literal.n[:, :, None] * literal.P_hat)
    assert np.allclose(learner.reward_estimate, literal.r_hat)
    assert np.allclose(learner.recent_reward, literal.theta)
    H, S, _ = literal.Q.shape
    for h in range(H):
        played = [literal.Q[h, s, learner.plan.policy.action(h, s)] for s in range(S)]
        assert np.allclose(played, literal.Q[h].max(axis=1))
        assert np.allclose(played, learner.plan_for(H - h).values)


class RecordedEpisode:
    """An episode that is played step by step, and shows each step to the transcription too."""

    def __init__(self, mdp, rng, literal):
        self.mdp, self.rng, self.literal, self.state, self.notes = mdp, rng, literal, 0, {}

    def note(self, **facts):
        self.notes |= facts

    def follow(self, policy):
        mdp, s, log = self.mdp, 0, []
        for h in range(mdp.horizon):
            a = policy.action(h, s)
            t = self.rng.choice(mdp.n_states, p=mdp.P[s, a])
            self.literal.step(s, a, t, mdp.transition_rewards[s, a, t])
            log.append((h + 1, t, np.ravel_multi_index((s, a, t), mdp.P.shape), 1))
            s = t
        return Record(
            Path(np.array(log), {}, mdp.horizon, False), False, mdp.transition_rewards, self.rng
        )


@pytest.mark.parametrize(
    ("agent", "H", "K"),
    [(hf.MVP(), 1, 300), (hf.MVP(), 7, 200), (hf.MVP(iota=0.3), 40, 60), (hf.MVP.paper(), 2, 3000)],
)
def test_matches_a_literal_transcription(agent, H, K):
    rng = np.random.default_rng(H)
    mdp = hf.MDP(fast(rng, 3, 2), rng.random((3, 2, 3)) / (4 * H), H)
    learner, literal = agent.start(hf.Task(3, 2, H, K, None), rng), Literal(agent, 3, 2, H)
    for k in range(K):
        learner.play(episode := RecordedEpisode(mdp, rng, literal))
        assert episode.notes["replanned"] == literal.end_episode()
        if episode.notes["replanned"] or k == K - 1:
            assert_same(learner, literal)
    assert literal.Q.min() < 0.9  # or the cap would hide any difference


@given(seeds, st.sampled_from([10, 1000, 10**9]))
def test_replans_at_most_once_a_doubling(seed, H):
    result = hf.run(hf.MVP(), hf.envs.random(H, 2, 2, seed), 200, seed)
    assert 0 < result.trace.replanned.sum() <= 4 * (math.log2(200 * H) + 1)
    frozen, visits = result.learner.frozen_counts.sum(axis=2), result.counts.sum(axis=2)
    assert (frozen & (frozen - 1) == 0).all() and (frozen <= visits).all()
    assert (visits < np.maximum(2 * frozen, 1)).all()


def test_learns_a_bandit_whose_rewards_are_random():
    bandit = hf.envs.bandit([0.3, 0.5, 0.7])  # Uniform loses 0.2 an episode
    runs = [hf.run(hf.MVP(), bandit, 4000, seed) for seed in range(10)]
    assert np.mean([run.regret[-1000:] for run in runs]) < 0.02
    assert np.mean([run.regret[:3] for run in runs]) == pytest.approx(0.2)  # it was not told r
