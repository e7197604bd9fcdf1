"""Which states lead to which. Agents use it to skip plans whose answer is known."""

import numpy as np

from hfrl_lib._arrays import Bools, Floats, Ints


def reachable(model: Floats, start: tuple[int, int]) -> Bools:
    """The states to which some path leads, if the pair `start` is played whenever it can be."""
    leads_to = model.sum(axis=1) > 0
    leads_to[start[0]] = model[start] > 0
    reached = new = np.arange(len(model)) == start[0]
    while (new := leads_to[new].any(axis=0) & ~reached).any():
        reached = reached | new
    return np.asarray(reached)


def can_recur(counts: Ints) -> Bools:
    """The pairs from which seen triples lead back to the pair's state, (S, A)."""
    seen = counts > 0
    leads_to = seen.any(axis=1) + np.eye(len(seen))
    for _ in range(len(seen).bit_length()):  # each round doubles the length of the paths
        leads_to = np.sign(leads_to @ leads_to)
    return np.asarray((seen * leads_to.T[:, None, :]).any(axis=2))
