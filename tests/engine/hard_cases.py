"""MDPs on which a planner that only looks at where its jumps land goes wrong."""

import numpy as np

import hfrl_lib as hf
from tests.instances import KINDS


def ordinary(rng, H):
    S = rng.integers(2, 5)
    P = KINDS[rng.choice(list(KINDS))](rng, S, 2, H)
    return hf.MDP(P, rng.random((S, 2)) / H, H)


def near_tie(rng, H):
    """State 0 chooses between two copies of an MDP, whose rewards differ in a late digit."""
    copy = ordinary(rng, H)
    S = copy.n_states
    P, r = np.zeros((2 * S + 1, 2, 2 * S + 1)), np.zeros((2 * S + 1, 2))
    for action, states in enumerate([slice(1, S + 1), slice(S + 1, None)]):
        P[0, action, states.start], P[states, :, states] = 1, copy.P
        r[states] = copy.r * (1 + rng.choice([0, 1e-14, 1e-9, 1e-6]) * rng.normal(size=(S, 2)))
    back = rng.choice([0, 2 / H])
    P[1:] *= 1 - back
    P[1:, :, 0] = back
    shuffled = rng.permutation(len(P))  # so that the copies round differently
    return hf.MDP(P[shuffled][:, :, shuffled], r[shuffled], H)


def short_window(rng, H):
    """Wait for a wage, or commit to slow stages that end in a prize. Committing wins briefly."""
    stages, rate = rng.integers(2, 8), rng.uniform(20, 100)
    P, r = np.zeros((stages + 3, 2, stages + 3)), np.zeros((stages + 3, 2))
    P[0, 0, 0] = P[0, 1, 1] = P[stages + 1 :, :, -1] = r[stages + 1] = 1
    for s in range(1, stages + 1):
        P[s, :, s : s + 2] = 1 - rate / H, rate / H
    committed, best_rate = np.zeros(len(P)), 0.0
    for steps in range(1, H):
        best_rate = max(best_rate, committed[1] / steps)
        committed = r[:, 1] + P[:, 1] @ committed
    r[0, 0] = best_rate * (1 - 10 ** rng.uniform(-4, -2))
    return hf.MDP(P, r, H)


def several_cycles(rng, H):
    """State 0, entered at a random time, picks a cycle. The best pick depends on every phase."""
    lengths = rng.choice([2, 3, 4, 5, 7, 12], 3, replace=False)
    S = lengths.sum() + 2
    P, r = np.zeros((S, 3, S)), np.zeros((S, 3))
    for action, (first, length) in enumerate(
        zip(lengths.cumsum() - lengths + 1, lengths, strict=True)
    ):
        P[0, action, first] = 1
        P[first + np.arange(length), :, first + (np.arange(length) + 1) % length] = 1
        r[first + rng.choice(length, 2, replace=False)] = [[1], [-1]]
    r[0] = rng.permutation([0, -rng.uniform(0.5, 2.5), -rng.uniform(1, 3)])
    P[-1, :, 0], P[-1, :, -1] = 3 / H, 1 - 3 / H
    return hf.MDP(P, r, H)


def mixed_scales(rng, H):
    """Two MDPs, one paying far less than the other, and an action that leaves the richer one."""
    rich, poor = ordinary(rng, H), ordinary(rng, H)
    S, size = rich.n_states, rich.n_states + poor.n_states
    P, r = np.zeros((size, 2, size)), np.vstack([rich.r * 1e9, poor.r * 10 ** rng.uniform(-12, 0)])
    P[:S, :, :S], P[S:, :, S:] = rich.P, poor.P
    P[0, 0] = np.arange(size) == S
    return with_traps(hf.MDP(P, r, H), 10 ** rng.uniform(0, 30))


def with_traps(mdp, cost):
    """Two more actions: one costs `cost`, and one enters a pit that costs that much a step."""
    S, A = mdp.r.shape
    P, r = np.zeros((S + 1, A + 2, S + 1)), np.full((S + 1, A + 2), -cost)
    P[:S, 2:, :S], r[:S, 2:] = mdp.P, mdp.r
    P[:S, 0, :S], P[:, 1, S], P[S, :, S] = mdp.P[:, 0], 1, 1
    r[:S, 1] = mdp.r.min(axis=1)
    return hf.MDP(P, r, mdp.horizon)


def gridworld(side, H, rate, leak):
    """Symmetry ties two actions all along the diagonal. The far corner pays 1/H a step."""
    S, steps = side * side + 1, [(0, 1), (1, 0), (0, -1), (-1, 0)]
    P, r = np.zeros((S, 4, S)), np.zeros((S, 4))
    for s in range(S - 1):
        for b, step in enumerate(steps):
            row, column = np.clip(np.add(divmod(s, side), step), 0, side - 1)
            P[s, :, row * side + column] += rate * np.where(np.arange(4) == b, 0.7, 0.1)
        P[s, :, s] += 1 - rate
    P *= 1 - leak
    P[:, :, -1], P[-1, :, -1], r[-2] = leak, 1, 1 / H
    return hf.MDP(P, r, H)


HARD = {kind.__name__: kind for kind in (near_tie, short_window, several_cycles, mixed_scales)}
