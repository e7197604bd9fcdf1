"""A stand-in for `np_random` that can try every way in which its draws can fall."""

from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np


class Script:
    """Outside `law`, a draw's possible results are equally likely, so that rare ones are met."""

    def __init__(self) -> None:
        self.coin, self.chance, self.preparing = Random(0), 1.0, False
        self.forks: list[list[int]] = []  # for each draw so far, the results still to try
        self.depth: int | None = None  # the draws so far in this play, inside `law`

    def law(self, play: Callable[[], Any], *before: Callable[[], Any]) -> dict[Any, float]:
        """The probability of each result of `play()`, called each time after all of `before`."""
        law: dict[Any, float] = {}
        for _ in range(10_000):
            self.preparing = True
            for prepare in before:
                prepare()
            self.chance, self.depth, self.preparing = 1.0, 0, False
            result, self.depth = play(), None
            law[result] = law.get(result, 0.0) + self.chance
            while self.forks and len(self.forks[-1]) == 1:
                self.forks.pop()
            if not self.forks:
                return law
            self.forks[-1].pop()
        raise ValueError("its draws can fall in too many ways. Draw once, from a list")

    def pick(self, weights: Any) -> int:
        possible: list[int] = (weights > 0).nonzero()[0].tolist()
        if self.depth is None:
            picked = self.coin.choice(possible)
        elif self.depth > 20:
            raise ValueError("it draws again and again. Draw once, from a list")
        else:
            self.forks += [possible] * (self.depth == len(self.forks))
            picked, self.depth = self.forks[self.depth][-1], self.depth + 1
        self.chance *= float(weights[picked])
        return picked

    def choice(self, a: Any, *, p: Any = None) -> Any:
        options = np.arange(a) if np.ndim(a) == 0 else np.asarray(a)
        weights = np.ones(len(options)) if p is None else np.asarray(p, float)
        return options[self.pick(weights / weights.sum())]

    def integers(self, low: int, high: int | None = None, *, dtype: Any = None) -> Any:
        return self.choice(low if high is None else range(low, high))

    def uniform(self) -> Any:
        return self.coin.random() if self.preparing else RandomNumber(self)  # a float is faster

    random = uniform


class RandomNumber:
    """A uniform draw from [0, 1). It can only be compared, and each comparison narrows it."""

    __array_ufunc__ = None  # so that `array > self` comes to `__lt__`

    def __init__(self, script: Script) -> None:
        self.script, self.low, self.high = script, 0.0, 1.0

    def __lt__(self, bounds: Any) -> Any:
        inside = {
            x for x in np.ravel(bounds).tolist() if self.low < x < self.high - 1e-13
        }  # rounding
        edges = np.array([self.low, *sorted(inside), self.high])
        i = self.script.pick((edges[1:] - edges[:-1]) / (self.high - self.low))
        self.low, self.high = edges[i], edges[i + 1]
        return self.low < bounds

    def __gt__(self, bounds: Any) -> Any:
        return np.logical_not(self < bounds)

    __le__, __ge__ = __lt__, __gt__
