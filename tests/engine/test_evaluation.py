"""Policy evaluation against long-double induction."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hfrl_lib._engine.evaluation import policy_values
from hfrl_lib._engine.moves import possible_moves, with_stops
from hfrl_lib._engine.rules import packed
from hfrl_lib._engine.sample import sampling
from tests.engine.forms import compiled, plain
from tests.instances import seeds, slow


def instance(seed, size, n_actions, longest):
    """P, r, four segments of up to three rules, the rules, and a stop mask, all with zeros."""
    rng = np.random.default_rng(seed)

    def rows(*shape):
        weights = rng.random(shape) ** 4
        weights *= weights >= rng.choice([0, 0.3, 1]) * weights.max(axis=-1, keepdims=True)
        return weights / weights.sum(axis=-1, keepdims=True)

    P, ends = rows(size, n_actions, size), rng.integers(1, longest, 4).cumsum()
    r, stop = rng.normal(size=(size, n_actions)), rng.random(P.shape) < 0.05
    periods = rng.choice([1, 1, 2, 3], 4)
    segments = np.column_stack([ends, periods.cumsum() - periods, periods])
    return P, r, segments, rows(periods.sum(), size, n_actions), stop


def step_by_step(P, r, segments, rules, steps):
    exact = np.zeros(len(P), np.longdouble)
    for h in reversed(range(steps)):
        _, first, period = segments[segments[:, 0].searchsorted(h, side="right")]
        exact = (rules[first + h % period] * (r + P @ exact)).sum(axis=1)
    return exact.astype(float)


@given(seeds, st.integers(1, 7), st.integers(1, 3), st.sampled_from([3, 20, 400]), st.booleans())
def test_values_match_step_by_step_induction(seed, size, n_actions, longest, stops):
    P, r, segments, rules, stop = instance(seed, size, n_actions, longest)
    steps, moves = int(segments[-1, 0] * 0.7), with_stops(possible_moves(P), stop & stops)
    values = policy_values(moves, r, packed(segments, list(rules)), steps)
    exact = step_by_step(P * ~(stop & stops), r, segments, rules, steps)
    np.testing.assert_allclose(values, exact, atol=1e-10)


@pytest.mark.parametrize("seed", range(3))
def test_a_slow_chain_of_many_states_needs_no_squaring_to_be_right(seed):
    _, r, segments, rules, _ = instance(seed, 30, 2, 2000)
    P, steps = slow(np.random.default_rng(seed), 30, 2, 2000), int(segments[-1, 0])
    values = policy_values(possible_moves(P), abs(r), packed(segments, list(rules)), steps)
    np.testing.assert_allclose(values, step_by_step(P, abs(r), segments, rules, steps), rtol=1e-11)


@pytest.mark.parametrize("seed", range(8))
def test_plain_python_gives_the_compiled_values_and_paths(seed):
    P, r, segments, rules, stop = instance(seed, 5, 2, 10 ** (seed + 1))

    def results():
        moves = with_stops(possible_moves(P), stop & (seed % 3 == 0))
        policy, steps = packed(segments, list(rules)), int(segments[-1, 0])
        path = sampling.sample_path(np.random.default_rng(seed), moves, policy, 0, steps)
        return path.log.tolist(), policy_values(moves, r, policy, steps).tolist()

    assert plain(results) == compiled(results)
