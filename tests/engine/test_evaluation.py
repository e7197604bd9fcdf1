"""Policy evaluation against long-double induction, and the cutting of work into slices."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hfrl_lib._engine import evaluation, moves
from hfrl_lib._engine.evaluation import NO_STOP, policy_values
from hfrl_lib._engine.sample import halving, sampling
from tests.instances import seeds


def instance(seed, size, n_actions, longest):
    """P, r, rules, ends and a stop mask, all with zeros among their entries."""
    rng = np.random.default_rng(seed)

    def rows(*shape):
        weights = rng.random(shape) ** 4
        weights *= weights >= rng.choice([0, 0.3, 1]) * weights.max(axis=-1, keepdims=True)
        return weights / weights.sum(axis=-1, keepdims=True)

    P, ends = rows(size, n_actions, size), rng.integers(1, longest, 4).cumsum()
    r, stop = rng.normal(size=(size, n_actions)), rng.random(P.shape) < 0.05
    return P, r, rows(4, size, n_actions), ends, stop


@given(seeds, st.integers(1, 7), st.integers(1, 3), st.sampled_from([3, 20, 200]), st.booleans())
def test_values_match_step_by_step_induction(seed, size, n_actions, longest, stops):
    P, r, rules, ends, stop = instance(seed, size, n_actions, longest)
    steps, exact = int(ends[-1] * 0.7), np.zeros(size, np.longdouble)
    for h in reversed(range(steps)):
        q = r + (P * ~(stop & stops)) @ exact
        exact = (rules[ends.searchsorted(h, side="right")] * q).sum(axis=1)
    values = policy_values(P, r, rules, ends, steps, stop if stops else NO_STOP)
    np.testing.assert_allclose(values, exact.astype(float), atol=1e-10)


@pytest.mark.parametrize("halve", [False, True], ids=["walk", "halve"])
@pytest.mark.parametrize("seed", range(4))
@np.errstate(over="ignore")
def test_the_size_of_a_slice_changes_nothing(monkeypatch, seed, halve):
    """Run as plain Python, and pausing at every chance, the kernels give the compiled results."""
    P, r, rules, ends, stop = instance(seed, 5, 2, 10 ** (seed + 1))

    def results():
        listed = moves.with_stops(moves.possible_moves(P), stop & (seed % 2 == 0))
        rng, steps = np.random.default_rng(seed), int(ends[-1])
        log, *_ = sampling.sample_policy(rng, listed, rules, ends, 0, steps, halve)
        return log.tolist(), evaluation.values_over(listed, r, rules, ends, steps).tolist()

    compiled = results()
    for module in (evaluation, halving, sampling):
        monkeypatch.setattr(module, "SLICE", 1)
    monkeypatch.setattr(evaluation, "_back_up", evaluation._back_up.__wrapped__)
    monkeypatch.setattr(sampling, "_play", sampling._play.__wrapped__)
    assert results() == compiled
