"""Chapter 4: MVP Lemma 3, and the constants that one backup needs."""

import math

import numpy as np
import pytest

import hfrl_lib as hf
from hfrl_lib.bounds import variance

ROOT, FLOOR = 20 / 3, 400 / 9
PRINTED = hf.MVP.paper()


def f(p, v, t, root=ROOT, floor=FLOOR):
    """Equation (4.1), with t = ι/n."""
    return np.vecdot(p, v) + np.maximum(root * np.sqrt(variance(p, v) * t), floor * t)


def backup(p, v, t, r_hat, c1, c2, c3):
    """Equation (4.2) before the cap."""
    bonus = c1 * np.sqrt(variance(p, v) * t) + c2 * np.sqrt(r_hat * t) + c3 * t
    return r_hat + np.vecdot(p, v) + bonus


@pytest.fixture(scope="module")
def cases():
    """Rows p, values low ≤ high in [0, 1], and t: at random, then with one rare state worth 0."""
    rng, size = np.random.default_rng(0), 20_000
    p = rng.dirichlet([0.3] * 3, size)
    low, high = np.sort(rng.beta(0.3, 0.3, (2, size, 3)), axis=0)
    t = 10 ** rng.uniform(-7, 0, size)
    grid = np.meshgrid([1e-3, 0.01, 0.5], [1e-4, 1], np.geomspace(1e-7, 1, 3000))
    rare, raised, sizes = (axis.ravel() for axis in grid)
    zero, one = np.zeros_like(rare), np.ones_like(rare)
    return (
        np.vstack([p, np.column_stack([rare, 1 - rare, zero])]),
        np.vstack([low, np.column_stack([zero, one, one])]),
        np.vstack([high, np.column_stack([raised, one, one])]),
        np.append(t, sizes),
    )


@pytest.mark.parametrize("root", [0.5, 2, ROOT])
def test_f_is_monotone_exactly_when_the_floor_is_the_square(cases, root):
    p, low, high, t = cases

    def deepest_dip(floor):
        return (f(p, low, t, root, floor) - f(p, high, t, root, floor)).max()

    assert deepest_dip(root**2) <= 1e-13
    assert deepest_dip(0.97 * root**2) > 1e-10


def test_f_covers_the_confidence_radius(cases):
    p, v, _, t = cases

    def slack(root):
        radius = 2 * np.sqrt(variance(p, v) * t) + 14 / 3 * t
        return (f(p, v, t, root, root**2) - np.vecdot(p, v) - radius).min()

    least = 1 + math.sqrt(17 / 3)  # Exercise P4.1
    assert slack(ROOT) > 0
    assert slack(least) > -1e-13
    assert slack(0.99 * least) < -1e-6


def test_f_is_not_monotone_on_negative_values():
    p, t = np.array([0.1, 0.9]), 9 / 1600
    low, high = f(p, np.array([-1, 1]), t), f(p, np.array([-2 / 3, 1]), t)
    assert (low, high) == pytest.approx((11 / 10, 13 / 12))
    assert low > high


def test_the_backup_itself_is_not_monotone():
    constants = PRINTED.c1, PRINTED.c2, PRINTED.c3
    low, high = (backup([0.5, 0.5], [x, 0.2], 4 / 1024, 0, *constants) for x in (0, 0.2))
    assert (low, high) == pytest.approx((59 / 90, 157 / 360))
    assert 1 > low > high


@pytest.mark.parametrize("c", [0.5, 2])
def test_a_dip_is_at_most_a_quarter_of_c_squared_t(cases, c):
    p, low, high, t = cases
    dips = (f(p, low, t, c, 0) - f(p, high, t, c, 0)) / (c**2 * t / 4)
    assert 0.99 < dips.max() <= 1


@pytest.mark.parametrize(
    ("c1", "c2", "c3", "enough"),
    [
        (PRINTED.c1, PRINTED.c2, PRINTED.c3, True),
        (20 / 3, math.sqrt(8), 484 / 9, True),  # Lemma 4.4
        (2, math.sqrt(8), 15, True),  # Exercise P4.2
        (2, math.sqrt(8), 14.9, False),
        (1.9, math.sqrt(8), 15, False),
        (2, 2.7, 15, False),
    ],
)
def test_a_backup_covers_the_best_truth_that_the_radii_allow(cases, c1, c2, c3, enough):
    p, optimal, guess, t = cases
    r_hat = np.array([[0], [0.01], [0.5]])
    truth = backup(p, optimal, t, r_hat, 2, math.sqrt(8), 14 / 3 + 28 / 3)  # the edge of (4.3)
    assert (backup(p, guess, t, r_hat, c1, c2, c3) >= truth - 1e-13).all() == enough
