"""A uniform sample of a stream whose length is not known in advance."""

import numpy as np

from hfrl_lib.policy import Policy


class Reservoir:
    """Holds up to `size` of the policies offered so far, each as likely as any other."""

    def __init__(self, size: int, rng: np.random.Generator) -> None:
        self.size, self.rng, self.offered = size, rng, 0
        self.kept: list[Policy] = []

    def offer(self, policy: Policy) -> None:
        """Consider the next policy."""
        self.offered += 1
        if len(self.kept) < self.size:
            self.kept.append(policy)
        elif (slot := self.rng.integers(self.offered)) < self.size:
            self.kept[slot] = policy
