"""No input may crash a kernel, index out of bounds, or shut out Ctrl-C."""

import signal
import threading
import time
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hfrl_lib as hf
from hfrl_lib import bounds, chains, planning
from tests.engine.forms import compiled, plain
from tests.instances import KINDS, seeds

JUNK = [
    None, "1", -1, 0, 1, 3, 2.5, True, 1e300, 10**30, float("nan"), float("inf"), 1j, [], [[]],
    {0, 7}, {"a": 1}, [0, 1], [[0, 1, 9]], [-1, 0, 0], np.zeros((0, 0, 0)), np.ones((2, 2, 2)),
    np.ones((3, 1), bool), np.full((3, 2), np.nan), np.full((3, 2, 3), 1e99), np.full((3, 2), 1e99),
    np.zeros((3, 2, 3)), hf.Policy.uniform(2, 2), hf.Policy([(1, [0, 0, 3])]),
]  # fmt: skip


def valid_calls():
    mdp, counts, order = hf.envs.random(12, 3), np.arange(18).reshape(3, 2, 3), np.ones((3, 2))
    P, r, plausible = mdp.P, mdp.r, bounds.ConfidenceSet(counts, 1)
    return [
        (lambda *a: hf.solve(hf.MDP(*a)).values, P, r, 12, 0),
        (lambda *a: hf.max_total_reward(hf.MDP(*a)), P, r, 12, 0),
        (hf.evaluate, mdp, [0, 1, 0]),
        (hf.simulate, mdp, [0, 1, 0], 0),
        (lambda *a: hf.run(*a).regret, hf.MVP(), mdp, 2, 0),
        (lambda *a: hf.Episode(mdp).follow(*a).counts, [0, 1, 0], 5, [2]),
        (hf.Episode(mdp).follow([0, 0, 0]).first_visits, 0, 0, 1),
        (lambda a: hf.Episode(mdp).step(a), 0),
        (lambda *a: hf.evaluate(mdp, hf.Policy([a])), 12, [0, 1, 0]),
        (lambda *a: bounds.ConfidenceSet(*a[:2]).best_rows(a[2]), counts, 1, [0, 1, 2]),
        (planning.plan_optimistically, plausible, r, 12, order),
        (planning.plan_pessimistically, plausible, r, 12, order),
        (lambda *a: bounds.ConfidenceSet.from_bounds(*a).centre, P - 0.1, P + 0.1),
        (lambda a: hf.evaluate(mdp, hf.Policy.repeating(a)), [[0, 1, 0], [1, 1, 1]]),
        (planning.plan_to_reach, plausible, [2], 12, order),
        (planning.plan_with_bonus, counts, r, 12, order, order),
        (chains.value, P, r, [0, 1, 0], 12),
        (chains.best_value, P, r, 12),
        (chains.reach, P, [2], [0, 1, 0], 12),
        (chains.best_reach, P, [2], 12),
        (chains.discounted_value, P, r, [0, 1, 0], 12),
        (chains.best_discounted_value, P, r, 12, order),
        (chains.best_discounted_reach, P, 2, 12, order, (0, 1)),
        (chains.reference_model, counts, 3),
        (chains.clip, P, [2]),
        (chains.cut, chains.clip(P, [2])),
    ]


def test_junk_in_any_argument_gives_a_finite_answer_or_a_refusal():
    for function, *arguments in valid_calls():
        function(*arguments)
        for i, junk in ((i, junk) for i in range(len(arguments)) for junk in JUNK):
            with suppress(ValueError, TypeError):
                answer = function(*arguments[:i], junk, *arguments[i + 1 :])
                answer = answer.values if isinstance(answer, planning.Plan) else answer
                parts = answer if isinstance(answer, tuple) else [answer]
                assert all(np.isfinite(part).all() for part in parts), (function, i, junk)


@settings(max_examples=150)
@given(
    seeds,
    st.sampled_from([hf.HorizonFree, hf.RMIS, hf.MVP, hf.UCBVI, hf.PSRL, hf.Uniform]),
    st.sampled_from(list(KINDS)),
    st.tuples(st.integers(1, 4), st.integers(1, 3)),
    st.sampled_from([1, 2, 3, 11, 1000, 10**7, 10**12]),
)
def test_every_agent_finishes_on_any_small_mdp(seed, agent, kind, sizes, H):
    rng = np.random.default_rng(seed)
    P = KINDS[kind](rng, *sizes, H)
    mdp = hf.MDP(P, rng.random(P.shape) / H, H, rng.dirichlet(np.ones(sizes[0])))
    result = hf.run(agent(), mdp, 8, seed)
    assert result.counts.sum() == 8 * H and result.counts.min() >= 0
    assert not result.counts[P == 0].any() and np.abs(result.regret).max() < 2


@pytest.mark.parametrize(
    "test",
    [
        test_junk_in_any_argument_gives_a_finite_answer_or_a_refusal,
        test_every_agent_finishes_on_any_small_mdp,
    ],
)
def test_the_kernels_get_the_types_they_declare_and_stay_in_bounds(test):
    plain(test)


@pytest.mark.parametrize(
    "call",
    [
        hf.solve,
        hf.max_total_reward,
        lambda mdp: hf.evaluate(mdp, [0] * mdp.n_states),
        lambda mdp: hf.simulate(mdp, [0] * mdp.n_states),
        lambda mdp: hf.run(hf.HorizonFree(), hf.envs.random(10**9, min(mdp.n_states, 99)), 999),
    ],
)
def test_ctrl_c_reaches_a_long_call(call):
    """Left alone, each call takes far longer. This guards against that; `make bench` times it."""
    compiled(lambda: call(hf.envs.random(100, 2)))
    P = hf.envs.random(10**12, 2000).P.copy()
    P[:999] = hf.envs.random(100, 2000).P[:999]  # some states are slow, and some fast
    P[1000:, :, :1000], P[:1000, :, 1000:] = 0, 0
    large = hf.MDP(P / P.sum(axis=2, keepdims=True), hf.envs.random(10**12, 2000).r, 10**12)
    timer = threading.Timer(1, signal.raise_signal, [signal.SIGINT])
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    start = time.process_time()
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            call(large)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, before)
    assert time.process_time() - start < 15
    assert hf.solve(hf.envs.bandit([0.2, 0.5])).value == 0.5


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer that sends signals")
@pytest.mark.parametrize("agent", [hf.Uniform(), hf.UCBVI(), hf.MVP(), hf.HorizonFree()])
def test_ctrl_c_at_any_moment_is_a_keyboard_interrupt(agent):
    """Short kernels spend much of their time in numba's conversions, the risky place."""
    mdp = hf.envs.lock(1000)
    expected = compiled(lambda: hf.run(agent, mdp, 100).regret)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for delay in np.random.default_rng(0).uniform(1e-4, 3e-3, 150):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, delay)
                hf.run(agent, mdp, 10**5)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert (hf.run(agent, mdp, 100).regret == expected).all()
