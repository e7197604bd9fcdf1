"""What someone who brings an MDP needs: its values, its rescaling, and errors with a remedy."""

from itertools import product

import numpy as np
import pytest
import scipy.sparse
from quantecon.markov import DiscreteDP, backward_induction

import hfrl_lib as hf
from hfrl_lib import chains
from tests.instances import fast


@pytest.mark.filterwarnings("ignore:infinite horizon")
def test_values_at_every_step_equal_quantecons():
    rng = np.random.default_rng(0)
    P, r, H = fast(rng, 4, 3), rng.normal(size=(4, 3)), 400
    values, _ = backward_induction(DiscreteDP(r, P, 1.0), H)
    best = hf.solve(hf.MDP(P, r, H))
    for h in (0, 1, 57, H - 1):
        assert best.V(h) == pytest.approx(values[h])
        assert best.Q(h) == pytest.approx(r + P @ values[h + 1])
    assert not best.V(H).any()
    with pytest.raises(ValueError, match="h must be from 0 to 399"):
        best.Q(H)


def test_values_half_way_through_a_billion_steps():
    half_way = hf.solve(hf.envs.race(1e9)).V(5e8)
    assert half_way == pytest.approx([0.75 * (1 - np.exp(-2)), 1, 0])


@pytest.mark.parametrize("seed", range(10))
def test_rescaling_is_one_increasing_affine_map_of_every_policys_value(seed):
    rng = np.random.default_rng(seed)
    r = (rng.normal(size=(3, 2, 3)) + rng.choice([-9, 0, 9])) * 10.0 ** rng.integers(-20, 20)
    mdp = hf.MDP(fast(rng, 3, 2), r, 3, [0.5, 0.5, 0], state_names="abc")
    scaled = hf.rescaled(mdp)
    policies = np.reshape(list(product(range(2), repeat=9)), (-1, 3, 3))[::5]
    before, after = ([hf.evaluate(m, policy) for policy in policies] for m in (mdp, scaled))
    assert np.corrcoef(before, after)[0, 1] == pytest.approx(1, abs=1e-12)
    assert hf.max_total_reward(scaled) == pytest.approx(1) and scaled.r.min() >= 0
    assert scaled.state_names == ("a", "b", "c")


@pytest.mark.parametrize("reward", [0, -3, 1e100, -1e100])
def test_rescaling_rewards_that_leave_no_choice(reward):
    mdp = hf.rescaled(hf.MDP([[[1]]], [[reward]], 10**12))
    assert hf.run(hf.Uniform(), mdp, 1).regret == pytest.approx(0, abs=1e-9)


P, R = np.array([[[1.0, 0], [0, 1]], [[0, 1], [0, 1]]]), np.array([[0.0, 1], [2, 3]])
BANNED = np.array([[False, False], [False, True]])


@pytest.mark.parametrize(
    "call",
    [
        lambda: hf.MDP(P, np.where(BANNED, -np.inf, R), 5),
        lambda: hf.MDP(P, np.where(BANNED[..., None], -np.inf, P), 5),
        lambda: hf.MDP(P, np.where(BANNED, np.nan, R), 5),
        lambda: hf.MDP(P, np.ma.array(R, mask=BANNED), 5),
        lambda: hf.MDP(np.where(BANNED[..., None], 0, P), np.where(BANNED, -np.inf, R), 5),
        lambda: hf.MDP(np.where(BANNED[..., None], np.nan, P), R, 5),
        lambda: chains.best_value(P, np.where(BANNED, -np.inf, R), 5),
    ],
)
def test_a_forbidden_action_is_told_what_to_write(call):
    with pytest.raises(ValueError, match=r"P\[s, a\] = P\[s, b\] and r\[s, a\] = r\[s, b\]"):
        call()


@pytest.mark.parametrize("kind", [scipy.sparse.csr_matrix, scipy.sparse.coo_array])
@pytest.mark.parametrize("box", [list, tuple, lambda parts: np.array(parts, dtype=object)])
def test_the_remedy_for_sparse_matrices_works(kind, box):
    by_action = box([kind(P[:, a]) for a in range(2)])
    with pytest.raises(TypeError, match="P holds sparse matrices") as refusal:
        hf.MDP(by_action, R, 5)
    remedy = str(refusal.value).split("pass ")[1].split(". With")[0]
    assert (hf.MDP(eval(remedy, {"np": np, "P": by_action}), R, 5).P == P).all()
    with pytest.raises(TypeError, match=r"P is sparse.*reshape it to \(S, A, S\)"):
        hf.MDP(kind(P.reshape(4, 2)), R, 5)
    with pytest.raises(TypeError, match=r"r is sparse.*r.todense\(\)"):
        hf.MDP(P, kind(R), 5)


def test_river_swim_has_the_usual_numbers():
    mdp = hf.envs.river_swim(20)
    right = 0.6 * np.eye(6) + 0.35 * np.eye(6, k=1) + 0.05 * np.eye(6, k=-1)
    right[0, :2], right[5, 4] = (0.4, 0.6), 0.4
    assert mdp.P[:, 1] == pytest.approx(right)
    assert mdp.P[:, 0].argmax(axis=1).tolist() == [0, 0, 1, 2, 3, 4] and mdp.P[:, 0].max(1).all()
    assert hf.evaluate(mdp, [0] * 6) == pytest.approx(0.005)
    assert hf.max_total_reward(mdp) == pytest.approx(15 / 20)  # five steps upstream pay nothing


@pytest.mark.parametrize("size", [1, 2, 7])
def test_one_path_in_two_to_the_size_finds_deep_seas_treasure(size):
    mdp = hf.envs.deep_sea(size, seed=size)
    assert mdp.horizon == size and hf.solve(mdp).value == hf.max_total_reward(mdp) == 1
    at_random = hf.evaluate(mdp, hf.Policy.uniform(mdp.n_states, 2))
    assert at_random == pytest.approx(2.0**-size + 0.01 / 2)


def test_no_fixed_action_solves_deep_sea():
    mdp = hf.envs.deep_sea(10)
    assert max(hf.evaluate(mdp, [a] * mdp.n_states) for a in range(2)) <= 0.01
