"""`from_gymnasium` gives the MDP that an environment plays, or refuses, and leaves no trace."""

import pickle
import random
import threading
import time
from collections import Counter

import gymnasium
import matplotlib.pyplot as plt
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv

import hfrl_lib as hf

pytestmark = pytest.mark.filterwarnings("error")
H, HOLES, TABLE = 100, (5, 7, 11, 12), FrozenLakeEnv().P


def lake(**settings):
    return gymnasium.make("FrozenLake-v1", **settings)


def values(pay=lambda s, t, r: r, ends=lambda t: False, slip=0.0):
    """The lake's optimal values by plain induction. With chance `slip` an action is random."""
    V = np.zeros(16)
    for _ in range(H):
        Q = np.zeros((16, 4))
        for s, a in np.ndindex(16, 4):
            for p, t, r, done in TABLE[s][a]:
                Q[s, a] += p * (pay(s, t, r) + (0 if done or ends(t) else V[t]))
        V = (1 - slip) * Q.max(axis=1) + slip * Q.mean(axis=1)
    return V


def value(env, **settings):
    return hf.solve(hf.from_gymnasium(env, H, **settings)).value


class Changed(gymnasium.Wrapper):
    """`change(self, t, reward, terminated, truncated)` gives what a step returns."""

    def __init__(self, change, env=None, **memory):
        super().__init__(env or lake())
        self.change, self.memory = change, memory

    def reset(self, **settings):
        self.last, info = super().reset(**settings)
        self.steps = 0
        vars(self).update(pickle.loads(pickle.dumps(self.memory)))
        return self.last, info

    def step(self, action):
        *outcome, info = super().step(action)
        self.steps += 1
        outcome = self.change(self, *outcome)
        self.last = outcome[0]
        return *outcome, info


def paying(pay, env=None, **memory):
    return Changed(lambda self, t, r, *ends: (t, pay(self, t, r), *ends), env, **memory)


class Starting(gymnasium.Wrapper):
    def __init__(self, draw):
        super().__init__(lake())
        self.draw, self.episodes = draw, 0

    def reset(self, **settings):
        _, info = super().reset(**settings)
        self.episodes += 1
        self.unwrapped.s = self.draw(self)
        return self.unwrapped.s, info


class Painful(FrozenLakeEnv):
    def step(self, action):
        t, r, terminated, truncated, info = super().step(action)
        return t, -1 if terminated and not r else r, terminated, truncated, info


class Impatient(FrozenLakeEnv):
    def reset(self, **settings):
        self.steps = 0
        return super().reset(**settings)

    def step(self, action):
        t, r, terminated, _, info = super().step(action)
        self.steps += 1
        return t, r, terminated, self.steps >= 12, info


class Forwarding(gymnasium.RewardWrapper):
    """As all wrappers were up to Gymnasium 0.29."""

    def __getattr__(self, name):
        return getattr(self.env, name)

    def reward(self, reward):
        return 10 * reward


class Trembling(gymnasium.ActionWrapper):
    def action(self, action):
        return self.action_space.sample() if self.np_random.random() < 0.1 else action


class OwnCoin(gymnasium.RewardWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.rng = np.random.default_rng(0)

    def reward(self, reward):
        return reward * self.rng.binomial(3, 0.2)


def patched():
    env = lake()
    step = env.step
    env.step = lambda action: (lambda t, r, *rest: (t, 3 * r, *rest))(*step(action))
    return env


def peeking():
    env = lake()
    return wrappers.TransformReward(env, lambda r: r - (env.unwrapped.s in HOLES))


def recoded(code, space, env=None):
    return wrappers.TransformObservation(env or lake(), code, space)


PLAIN = values()
READABLE = {
    "scaled": (lambda: wrappers.TransformReward(lake(), lambda r: 10 * r), 7.441902878),
    "forwarding": (lambda: Forwarding(lake().unwrapped), 7.441902878),
    "subclass": (Painful, values(lambda s, t, r: r - (t in HOLES))[0]),
    "peeking": (peeking, values(lambda s, t, r: r - (t in HOLES))[0]),
    "patched": (patched, 3 * PLAIN[0]),
    "other start": (lambda: Starting(lambda self: 14), PLAIN[14]),
    "random start": (
        lambda: Starting(lambda self: self.np_random.choice([2, 14], p=[1e-6, 1 - 1e-6])),
        1e-6 * PLAIN[2] + (1 - 1e-6) * PLAIN[14],
    ),
    "uniform start": (lambda: Starting(lambda self: self.np_random.integers(4)), PLAIN[:4].mean()),
    "shaped": (
        lambda: paying(lambda self, t, r: r + (t - self.last) / 50),
        values(lambda s, t, r: r + (t - s) / 50)[0],
    ),
    "rare prize": (
        lambda: paying(lambda self, t, r: r * 1e6 * (self.np_random.uniform() < 2e-6)),
        2 * PLAIN[0],
    ),
    "terminates": (
        lambda: Changed(lambda self, t, r, done, cut: (t, r, done or t == 9, cut)),
        values(ends=lambda t: t == 9)[0],
    ),
    "never ends": (
        lambda: Changed(lambda self, t, r, *_: (t, t == 15, False, False), lake(is_slippery=False)),
        H - 5,
    ),
    "own time limit": (
        lambda: Changed(lambda self, t, r, done, cut: (t, r, done, self.steps >= 3)),
        PLAIN[0],
    ),
    "trembling": (lambda: Trembling(lake()), values(slip=0.1)[0]),
    "turned": (lambda: wrappers.TransformAction(lake(), lambda a: (a + 1) % 4, None), PLAIN[0]),
    "left or down": (
        lambda: wrappers.TransformAction(lake(is_slippery=False), int, spaces.Discrete(2)),
        0,
    ),
    "limited": (lambda: paying(lambda self, t, r: r, lake(max_episode_steps=1)), PLAIN[0]),
    "own limit inside": (lambda: wrappers.TimeLimit(Impatient(), 50), PLAIN[0]),
    "two moves a step": (
        lambda: wrappers.RepeatAction(
            wrappers.TransformReward(
                lake(desc=["SFFFG"], is_slippery=False, max_episode_steps=-1), lambda r: r - 0.1
            ),
            2,
        ),
        0.6,
    ),
    "recorded": (lambda: wrappers.Autoreset(wrappers.RecordEpisodeStatistics(lake())), PLAIN[0]),
    "recorded beneath": (
        lambda: wrappers.ClipReward(wrappers.RecordEpisodeStatistics(lake()), 0, 0.5),
        PLAIN[0] / 2,
    ),
    "window": (lambda: lake(render_mode="human"), PLAIN[0]),
    "frames": (lambda: Forwarding(lake(render_mode="rgb_array_list")), 10 * PLAIN[0]),
    "exported": (
        lambda: wrappers.TransformReward(hf.to_gymnasium(hf.from_gymnasium(lake(), 9)), np.sqrt),
        PLAIN[0],
    ),
}


@pytest.mark.parametrize("name", READABLE)
def test_the_value_is_that_of_real_play(name):
    make, wanted = READABLE[name]
    assert value(make()) == pytest.approx(wanted, rel=1e-9)


def test_a_penalty_for_holes():
    assert value(Painful()) == pytest.approx(0.580821, abs=1e-6)


def test_actions_are_numbered_as_the_outermost_wrapper_has_them():
    mdp = hf.from_gymnasium(wrappers.TransformAction(lake(), lambda a: (a + 1) % 4, None), H)
    plain = hf.from_gymnasium(TABLE, H, 0)
    np.testing.assert_allclose(mdp.P, np.roll(plain.P, -1, axis=1), atol=1e-15)


def test_a_state_that_no_episode_reaches_is_wrapped_too():
    walled = wrappers.TransformReward(lake(desc=["SHFG"], is_slippery=False), lambda r: 10 * r)
    assert hf.solve(hf.from_gymnasium(walled, H)).values.tolist() == [0, 0, 10, 0]
    assert value(walled, start=2) == 10


def test_a_given_start_is_not_read():
    assert value(Starting(redrawn), start=14) == pytest.approx(PLAIN[14])


def test_a_wrapped_taxi():
    taxi = wrappers.TransformReward(gymnasium.make("Taxi-v4"), lambda r: 2 * r)
    assert value(taxi) == pytest.approx(2 * 7.93)


def corridor(length, chance=0.8, prize=1):
    """Action 1 moves right with this chance, and the far end pays and terminates."""

    def move(p, t):
        return p, t, prize * (t == length), t == length

    P = {s: [[move(1, s)], [move(chance, s + 1), move(1 - chance, s)]] for s in range(length)}
    return P | {length: [[(1, length, 0, True)]] * 2}


class Corridor(gymnasium.Env):
    """It plays `moves`, which may not be its table, and keeps its state under any name."""

    def __init__(self, moves, place, draw, first=0):
        self.observation_space, self.action_space = spaces.Discrete(len(moves)), spaces.Discrete(2)
        self.P, self.initial_state_distrib = corridor(len(moves) - 1), np.eye(len(moves))[0]
        self.moves, self.place, self.draw, self.first = moves, place, draw, first

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.rng = np.random.default_rng(seed)
        self.state = vars(self)[self.place] = self.first
        return self.state, {}

    def step(self, action):
        outcomes = self.moves[vars(self)[self.place]][action]
        drawn = self.draw(self).choice(len(outcomes), p=[p for p, *_ in outcomes])
        _, self.state, *rest = outcomes[drawn]
        vars(self)[self.place] = self.state
        return self.state, *rest, False, {}


UNSTEERABLE = [
    ("position", lambda env: env.np_random),
    ("s", lambda env: np.random),
    ("s", lambda env: env.rng),
]


@pytest.mark.parametrize(("place", "draw"), UNSTEERABLE)
def test_an_own_step_that_cannot_be_steered_is_held_against_its_table(place, draw):
    wanted = value(corridor(70), start=0)
    assert 0.9 < value(Corridor(corridor(70), place, draw)) == wanted < 1
    for env, cause in [
        (Corridor(corridor(70, prize=2), place, draw), r"\(69, 1\) gave .*\(70, 2.0, True\)"),
        (Corridor(corridor(70, chance=0.7), place, draw), "where its chance is 0.[28]"),
        (Corridor(corridor(70), place, draw, first=1), "reset gives 0 0 times"),
        (wrappers.ClipReward(Corridor(corridor(70), place, draw), 0, 0.5), "0.5, True"),
        (Changed(cut_short, Corridor(corridor(70), place, draw)), "never got to try"),
    ]:
        with pytest.raises(ValueError, match=cause):
            value(env)


def cut_short(self, t, r, terminated, truncated):
    return t, r, terminated, self.steps >= 9


@pytest.mark.parametrize("place", ["s", "state"])
def test_an_own_step_that_can_be_steered_is_read_whatever_its_table_says(place):
    moves = corridor(70, chance=0.79, prize=2)
    env = Corridor(moves, place, lambda env: env.np_random, first=3)
    assert value(env) == pytest.approx(value(moves, start=3), rel=1e-12)
    late = paying(lambda self, t, r: r * (self.steps < 500), Corridor(corridor(3), place, env.draw))
    with pytest.raises(ValueError, match="the time counts"):
        value(late)


def first_visit(self, t, r):
    new = t not in self.seen
    self.seen.add(t)
    return r + new


def key_needed(self, t, r):
    self.key = t if t == 3 else self.key
    return 0 if self.key is None else r


def counted_in_a_closure():
    visits = Counter()
    return paying(lambda self, t, r: visits.update([t]) or r + visits[t] ** -0.5)


def redrawn(self):
    while (s := self.np_random.integers(15)) in HOLES:
        pass
    return s


class Reseeding(gymnasium.Wrapper):
    def reset(self, **settings):
        return super().reset(seed=42)


PAST, OTHER = "the past or the time", "other than self.np_random"
COIN = np.random.default_rng(0)
UNREADABLE = {
    "late": (lambda: paying(lambda self, t, r: r * (self.steps < 900)), PAST),
    "late on 8x8": (
        lambda: paying(lambda self, t, r: r * (self.steps < 200), lake(map_name="8x8")),
        PAST,
    ),
    "discounted": (lambda: paying(lambda self, t, r: r * 0.99**self.steps), PAST),
    "novelty": (lambda: paying(first_visit, seen=set()), PAST),
    "key": (lambda: paying(key_needed, key=None), PAST),
    "closure": (counted_in_a_closure, PAST),
    "normalised": (lambda: wrappers.NormalizeReward(lake()), PAST),
    "timeout fine": (lambda: Changed(lambda _, t, r, done, cut: (t, r - cut, done, cut)), PAST),
    "own timeout fine": (
        lambda: Changed(lambda self, t, r, done, _: (t, r - (cut := self.steps > 200), done, cut)),
        PAST,
    ),
    "truncates": (
        lambda: Changed(lambda self, t, r, done, cut: (t, r, done, cut or t == 9)),
        "terminated=True",
    ),
    "sticky": (lambda: wrappers.StickyAction(lake(), 1e-3), PAST),
    "curriculum": (lambda: Starting(lambda self: 14 if self.episodes < 100 else 0), "starts in"),
    "noise": (lambda: paying(lambda self, t, r: r + self.np_random.normal()), "normal"),
    "jitter": (lambda: paying(lambda self, t, r: r + self.np_random.random()), "RandomNumber"),
    "own coin": (lambda: OwnCoin(lake()), OTHER),
    "notebook's coin": (lambda: paying(lambda *_: COIN.random() < 1e-9), OTHER),
    "NumPy's coin": (lambda: Starting(lambda _: np.random.choice(2)), OTHER),  # noqa: NPY002
    "Python's coin": (lambda: paying(lambda *_: random.random() < 1e-9), OTHER),
    "new coin": (lambda: paying(lambda *_: np.random.default_rng().integers(2)), PAST),
    "clock": (lambda: paying(lambda *_: time.time()), PAST),
    "redrawn": (lambda: Starting(redrawn), "Draw once"),
    "reseeded": (lambda: Reseeding(lake()), "reseeds"),
    "rows only": (lambda: recoded(lambda s: s // 4, spaces.Discrete(4)), "number of its state"),
    "renumbered": (lambda: recoded(lambda s: 15 - s, None), "number of its state"),
    "one-hot": (lambda: wrappers.FlattenObservation(lake()), "number of its state"),
    "actions from 1": (
        lambda: wrappers.TransformAction(lake(), int, spaces.Discrete(2, start=1)),
        "numbered from 0",
    ),
    "broken": (lambda: paying(lambda self, t, r: {}[t]), "raised KeyError"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_what_is_no_readable_mdp_is_refused_with_its_cause(name):
    make, cause = UNREADABLE[name]
    with pytest.raises(ValueError, match=rf"cannot be read as an MDP.*{cause}.*unwrapped\.P"):
        hf.from_gymnasium(make(), H)


class Diary(gymnasium.Wrapper):
    """It changes nothing of play, and keeps records."""

    def __init__(self, env):
        super().__init__(env)
        self.rewards, self.visits = [], np.zeros(16)
        self.figure, self.lock = plt.figure(), threading.Lock()

    def step(self, action):
        t, r, *rest = super().step(action)
        self.rewards.append(r)
        self.visits[t] += 1
        print(t)
        return t, r, *rest


def test_a_wrapper_that_only_keeps_records_is_read_and_records_nothing(capsys):
    env = Diary(lake(render_mode="human"))
    before, figures = dict(vars(env)), plt.get_fignums()
    assert value(env) == pytest.approx(PLAIN[0])
    assert vars(env).keys() == before.keys() and all(vars(env)[k] is before[k] for k in before)
    assert not (env.rewards or env.visits.any() or capsys.readouterr().out)
    assert plt.get_fignums() == figures and env.unwrapped.window_surface is None
    plt.close(env.figure)


@pytest.mark.parametrize("wrap", [Trembling, OwnCoin, lambda env: wrappers.StickyAction(env, 0.5)])
def test_an_episode_in_progress_goes_on_as_if_nothing_had_happened(wrap):
    def history(interrupted):
        env = wrap(recorded := wrappers.RecordEpisodeStatistics(lake(max_episode_steps=9)))
        env.action_space.seed(1)
        seen = [env.reset(seed=1)[0]]
        for k in range(60):
            if interrupted and k in (2, 31):
                try:
                    assert hf.from_gymnasium(env, H).start[0] == 1
                except ValueError:
                    assert not isinstance(env, Trembling)
            seen.append(env.step(k % 4)[:4])
            seen.append(any(seen[-1][2:]) and env.reset()[0])
        return seen, list(recorded.length_queue)

    assert history(True) == history(False)


def test_the_global_generators_are_put_back():
    before, numpys = random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002
    with pytest.raises(ValueError):
        hf.from_gymnasium(Starting(lambda _: random.choice([0, 1])), H)
    hf.from_gymnasium(Corridor(corridor(3), "s", lambda _: np.random), H)
    assert pickle.dumps(np.random.get_state()) == numpys  # noqa: NPY002
    assert random.getstate() == before
