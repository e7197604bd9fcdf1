import numpy as np
import pytest

import hfrl_lib as hf
from hfrl_lib import bounds, certificates
from tests.instances import KINDS, backward_induction


def is_true(certificate, mdp):
    policy, lower, upper = certificate
    return lower <= hf.evaluate(mdp, policy) + 1e-12 and hf.solve(mdp).value <= upper + 1e-12


@pytest.mark.parametrize("seed", range(20))
def test_the_ends_are_those_of_plain_induction(seed):
    rng, S, A, H = np.random.default_rng(seed), 4, 2, 40
    P = list(KINDS.values())[seed % 4](rng, S, A, H)
    counts, start = rng.multinomial(rng.choice([0, 30, 10**4], (S, A)), P), rng.dirichlet([1] * S)
    r = rng.normal(seed % 3 - 1, 0.5, (S, A))
    rows = bounds.BettingSet(counts, 0.05).best_rows
    ends = [
        start @ backward_induction(lambda V, z=z: r + rows(z * V) @ V, S, H)[0].max(axis=1)
        for z in (-1, 1)
    ]
    found = hf.certify(counts, r, H, start, 0.05)
    assert found.lower <= ends[0] and ends[1] <= found.upper
    assert found[1:] == pytest.approx(ends, abs=1e-4)


def runs_that_are_ever_wrong(runs):
    """Someone who looks after each of 25 batches, and has the better-looking action played more."""
    mdp, wrong = hf.envs.race(10**9, gap=0.3), 0
    for seed in range(runs):
        rng, counts, true = np.random.default_rng(seed), np.zeros((3, 2, 3), np.int64), True
        counts[1:, :, 2], favourite = 10**12, 0
        for batch in range(1, 26):
            for a in range(2):
                counts[0, a] += rng.multinomial(
                    10**8 * batch * (1 + 3 * (a == favourite)), mdp.P[0, a]
                )
            certificate = hf.certify(counts, mdp.r, mdp.horizon)
            true, favourite = true and is_true(certificate, mdp), certificate.policy.action(0, 0)
        wrong += not true
    return wrong


def test_coverage_at_all_times_with_a_narrow_interval_as_the_control(monkeypatch):
    assert runs_that_are_ever_wrong(100) <= 10

    def narrow(counts, failure):
        wide = bounds.BettingSet(counts, failure)
        ends = (wide.centre + (end - wide.centre) / 10 for end in (wide.lower, wide.upper))
        return bounds.ConfidenceSet.from_bounds(*ends)

    monkeypatch.setattr(certificates, "BettingSet", narrow)
    assert runs_that_are_ever_wrong(30) > 15


@pytest.mark.parametrize("max_total", [None, 1])
@pytest.mark.parametrize(
    "agent", [hf.Uniform(), hf.MVP(ties="first"), hf.CollectOnSight()], ids=str
)
@pytest.mark.parametrize("task", ["race", "lock", "river", "snooze"])
def test_any_agents_counts_will_do(task, agent, max_total):
    mdp = getattr(hf.envs, task)(10**9)
    for episodes in (1, 200):
        counts = hf.run(agent, mdp, episodes).counts
        assert is_true(hf.certify(counts, mdp.r, mdp.horizon, max_total=max_total), mdp)


def test_nothing_is_assumed_of_the_total_unless_it_is_given():
    nothing, r = np.zeros((2, 1, 2)), [[0], [3]]
    assert hf.certify(nothing, r, 10)[1:] == pytest.approx((0, 27), rel=1e-6)
    assert hf.certify(nothing, r, 10, max_total=6)[1:] == (0, 6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"counts": -np.ones((2, 1, 2))}, "counts"),
        ({"counts": np.full((2, 1, 2), 0.5)}, "whole"),
        ({"r": np.zeros((2, 1, 2))}, "r must have shape"),
        ({"horizon": 0}, "horizon"),
        ({"horizon": 1e13}, "horizon"),
        ({"start": 2}, "start"),
        ({"failure": 1}, "failure"),
        ({"max_total": 1}, "max_total"),
        ({"r": [[-1], [0]], "max_total": 1}, "max_total"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        hf.certify(**{"counts": np.ones((2, 1, 2)), "r": [[1], [1]], "horizon": 5} | change)
