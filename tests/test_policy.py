import numpy as np
import pytest
from hypothesis import given

import hfrl_lib as hf
from tests.instances import fast, paths, seeds

RACE = hf.envs.race(10)


@given(seeds)
def test_evaluate_is_the_mean_over_all_paths(seed):
    rng = np.random.default_rng(seed)
    P, r = fast(rng, 3, 2), rng.normal(size=(3, 2, 3))
    policy = hf.Policy([(2, rng.integers(2, size=3)), (2, rng.dirichlet([1, 1], 3))])
    every_path = paths(P, policy.probabilities, 0, 4)
    mean = sum(chance * sum(r[move] for move in path) for chance, path in every_path)
    assert hf.evaluate(hf.MDP(P, r, 4), policy) == pytest.approx(mean)


def test_a_table_of_actions_and_its_segments_are_one_policy():
    mdp, table = hf.envs.deadline(10), [[1, 0, 0]] * 7 + [[0, 0, 0]] * 3
    policy = hf.Policy([(7, [1, 0, 0]), (3.0, [0, 0, 0])])
    assert [[policy.action(h, s) for s in range(3)] for h in range(10)] == table
    assert hf.evaluate(mdp, table) == hf.evaluate(mdp, policy)
    assert hf.evaluate(mdp, hf.Policy(policy.segments)) == hf.evaluate(mdp, policy)
    assert "<td>7 to 9</td><td>[0 0 0]</td>" in policy._repr_html_()


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ([0, 2, 0], r"policy\[1\] is 2, but the actions are 0 to 1"),
        ([0, -1, 0], r"policy\[1\] is -1"),
        ([0, 0.5, 0], r"policy\[1\] is 0.5"),
        ([0], r"shape \(3,\) or \(H, 3\)"),
        ([[0, 0, 0]] * 9, "covers 9 steps"),
        ([[0, 0, 0]] * 11, "covers 11 steps"),
        (np.full((3, 2), 0.5), "Policy.stationary"),
        (hf.Policy.uniform(3, 3), "actions 0 to 2"),
        (hf.Policy.stationary([0, 5, 0]), "actions 0 to 5"),
        (lambda s: 0, "policy must be"),
    ],
)
@pytest.mark.parametrize("use", [hf.evaluate, hf.simulate])
def test_a_bad_policy_is_refused(use, policy, message):
    with pytest.raises((ValueError, TypeError), match=message):
        use(RACE, policy)


def test_one_row_of_probabilities_is_told_to_become_a_table():
    with pytest.raises(ValueError, match="Probabilities need a row for each state"):
        hf.Policy.stationary([0.1, 0.9])
