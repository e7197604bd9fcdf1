"""The variance and the radii against closed forms, and the confidence set against an LP solver."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import linprog

import hfrl_lib as hf
from hfrl_lib import bounds, planning
from hfrl_lib.bounds import ConfidenceSet
from tests.instances import fast, seeds

DELTA = 2 * math.exp(-3)  # ι = 3
RADII = {
    "hoeffding": lambda delta: bounds.hoeffding_radius(10, delta=delta),
    "bennett": lambda delta: bounds.bennett_radius(0.1, 10, delta=delta),
    "empirical": lambda delta: bounds.empirical_bernstein_radius(0.1, 10, delta=delta),
    "freedman": lambda delta: bounds.freedman_radius(0.1, delta=delta),
}


def test_variance_of_a_coin_and_a_die():
    assert bounds.variance([0.9, 0.1], [0, 1]) == pytest.approx(0.09)
    assert bounds.variance([Fraction(1, 6)] * 6, range(1, 7)) == pytest.approx(35 / 12)


@given(seeds)
def test_variance_broadcasts_over_rows_and_values(seed):
    rng = np.random.default_rng(seed)
    P, V = fast(rng, 4, 3), rng.random((5, 4))
    expected = np.moveaxis(P @ V.T**2 - (P @ V.T) ** 2, 2, 0)
    np.testing.assert_allclose(bounds.variance(P, V[:, None, None]), expected, atol=1e-14)


def test_variance_keeps_its_digits_for_a_rare_move_between_large_values():
    found = bounds.variance([1 - 1e-12, 1e-12], [1000, 1001])
    assert found == pytest.approx(1e-12, rel=1e-9, abs=0)


def test_variance_of_an_unvisited_pair_is_zero():
    assert bounds.variance([[0, 0], [0.5, 0.5]], [3, 5]).tolist() == [0, 1]


def test_variance_accepts_rounded_rows_and_leaves_them_alone():
    p = np.full(3, 1 / 3, np.float16)
    assert bounds.variance(p, [0, 0, 3]) == pytest.approx(2)
    assert (p == np.float16(1 / 3)).all()


@pytest.mark.parametrize(
    ("p", "v", "error", "message"),
    [
        ([0.5, 0.5], [1, 2, 3], ValueError, r"shapes \(2,\) and \(3,\)"),
        ([0.5, 0.5], [[1], [2]], ValueError, "last axis"),
        (1, 1, ValueError, "last axis"),
        ([], [], ValueError, "last axis"),
        (np.eye(2), np.ones((3, 2)), ValueError, "do not broadcast"),
        ([[1, 0], [3, 7]], [0, 1], ValueError, r"p\[1\] sums to 10, not 1"),
        ([1.5, -0.5], [0, 1], ValueError, r"p\[1\] is -0.5"),
        ([np.nan, 1], [0, 1], ValueError, r"p\[0\] is nan"),
        ([0.5, 0.5], [0, np.inf], ValueError, r"v\[1\] is inf"),
        ([[1], [0.5, 0.5]], [0, 1], ValueError, "p is ragged"),
        ([0.5, 0.5], ["a", "b"], TypeError, "v must be an array"),
    ],
)
def test_variance_explains_bad_input(p, v, error, message):
    with pytest.raises(error, match=message):
        bounds.variance(p, v)


def test_hoeffding_radius():
    np.testing.assert_allclose(bounds.hoeffding_radius([6, 150], delta=DELTA), [1 / 2, 1 / 10])


def test_bennett_radius():
    found = bounds.bennett_radius([[0], [1 / 4]], [6, 150], delta=DELTA)
    np.testing.assert_allclose(found, [[1 / 2, 1 / 50], [1, 1 / 10 + 1 / 50]])


def test_empirical_bernstein_radius():
    found = bounds.empirical_bernstein_radius([[0], [1 / 4]], [7, 151], delta=2 * DELTA)
    np.testing.assert_allclose(found, [[7 / 6, 7 / 150], [1 / 2 + 7 / 6, 1 / 10 + 7 / 150]])


def test_freedman_radius():
    np.testing.assert_allclose(bounds.freedman_radius([0, 6, 24], delta=DELTA), [1, 7, 13])
    np.testing.assert_allclose(bounds.freedman_radius(6, [0, 5], delta=DELTA), [6, 11])


@pytest.mark.parametrize("name", RADII)
def test_a_radius_of_numbers_is_a_number_that_grows_with_confidence(name):
    assert isinstance(RADII[name](0.1), float)
    assert 0 < RADII[name](0.999) < RADII[name](0.1) < RADII[name](1e-299) < math.inf


def test_radii_take_the_largest_counts_and_empty_arrays():
    n = np.array([2**63 - 1])
    assert bounds.hoeffding_radius(n, delta=DELTA) == pytest.approx([math.sqrt(3) / 2**32], abs=0)
    assert bounds.bennett_radius([], 5, delta=DELTA).shape == (0,)


@pytest.mark.parametrize("name", RADII)
@pytest.mark.parametrize("delta", [0, 1, -0.1, 3.0, math.nan])
def test_delta_must_be_a_probability(name, delta):
    with pytest.raises(ValueError, match="delta"):
        RADII[name](delta)


@pytest.mark.parametrize(
    ("radius", "arguments", "error", "message"),
    [
        (bounds.hoeffding_radius, ([4, 0],), ValueError, r"n\[1\] is 0, but must be at least 1"),
        (bounds.hoeffding_radius, (math.inf,), ValueError, "n is inf"),
        (bounds.hoeffding_radius, ("ten",), TypeError, "n must be an array"),
        (bounds.bennett_radius, (100, 0.25), ValueError, "n is 0.25"),
        (bounds.bennett_radius, (-0.1, 5), ValueError, "variance is -0.1"),
        (bounds.bennett_radius, ([0, 0], [1, 2, 3]), ValueError, r"and n of shape \(3,\) do not"),
        (bounds.empirical_bernstein_radius, (0, 1), ValueError, "must be at least 2"),
        (bounds.empirical_bernstein_radius, (math.nan, 5), ValueError, "variance is nan"),
        (bounds.empirical_bernstein_radius, ([0, 0], [2, 3, 4]), ValueError, "do not broadcast"),
        (bounds.freedman_radius, (-1,), ValueError, "budget is -1"),
        (bounds.freedman_radius, (1, -1), ValueError, "max_step is -1"),
        (bounds.freedman_radius, ([1, 2], [1, 2, 3]), ValueError, "budget of shape"),
    ],
)
def test_radii_explain_bad_input(radius, arguments, error, message):
    with pytest.raises(error, match=message):
        radius(*arguments, delta=0.1)


@st.composite
def count_tables(draw):
    S, A = draw(st.integers(1, 4)), draw(st.integers(1, 2))
    entries = st.just(0) | st.integers(0, 30) | st.integers(0, 10**5)
    counts = draw(arrays(np.int64, (S, A, S), elements=entries, fill=st.nothing()))
    return counts * draw(arrays(bool, (S, A, 1), elements=st.sampled_from([True, True, False])))


iotas = st.sampled_from([0.01, 1.0, math.log(20)])


def printed_intervals(row, iota):
    """HF Section 4's interval for each probability of one pair, cut to [0, 1]."""
    N = sum(row)
    if N == 0:
        return [(0, 1)] * len(row)
    radii = [math.sqrt(4 * count * iota / N**2) + 5 * iota / N for count in row]
    return [(max(n / N - w, 0), min(n / N + w, 1)) for n, w in zip(row, radii, strict=True)]


@given(count_tables(), iotas)
def test_the_intervals_are_the_printed_ones(counts, iota):
    plausible = ConfidenceSet(counts, iota)
    expected = np.array([[printed_intervals(row, iota) for row in rows] for rows in counts])
    np.testing.assert_allclose(plausible.lower, expected[..., 0], atol=1e-14)
    np.testing.assert_allclose(plausible.upper, expected[..., 1], atol=1e-14)
    np.testing.assert_allclose(plausible.centre * counts.sum(axis=2, keepdims=True), counts)


@given(count_tables(), iotas, st.data())
def test_best_rows_solve_the_linear_programme(counts, iota, data):
    S = len(counts)
    values = data.draw(arrays(float, S, elements=st.integers(-8, 8), fill=st.nothing())) / 8
    plausible = ConfidenceSet(counts, iota)
    rows = plausible.best_rows(values)
    assert plausible.contains(rows)
    np.testing.assert_allclose(rows.sum(axis=2), 1)
    for pair in np.ndindex(counts.shape[:2]):
        intervals = printed_intervals(counts[pair], iota)
        best = linprog(-values, A_eq=np.ones((1, S)), b_eq=[1], bounds=intervals)
        assert rows[pair] @ values == pytest.approx(-best.fun, abs=1e-7)


@given(count_tables(), iotas, seeds)
def test_contains_agrees_with_the_printed_intervals(counts, iota, seed):
    rng, plausible = np.random.default_rng(seed), ConfidenceSet(counts, iota)
    edges = np.array([[printed_intervals(row, iota) for row in rows] for rows in counts])
    inside, anywhere = plausible.best_rows(rng.random(len(counts))), fast(rng, *counts.shape[:2])
    for share in (0, 1e-3, 0.1, 1):
        P = (1 - share) * inside + share * anywhere
        expected = ((edges[..., 0] - 1e-13 <= P) & (edges[..., 1] + 1e-13 >= P)).all()
        assert plausible.contains(P) == expected


@pytest.mark.parametrize(("p", "inside"), [(0.3749, 0), (0.375, 1), (0.625, 1), (0.6251, 0)])
def test_the_boundary_belongs_to_the_set(p, inside):
    plausible = ConfidenceSet([[[100, 100]], [[0, 0]]], iota=1)  # the radius is (20 + 5)/200
    assert plausible.contains([[[p, 1 - p]], [[1, 0]]]) == inside


@pytest.mark.parametrize("iota", [0, 0.01, 3])
def test_an_unvisited_pair_allows_every_row(iota):
    plausible = ConfidenceSet(np.zeros((3, 1, 3)), iota)
    assert (plausible.lower == 0).all() and (plausible.upper == 1).all()
    assert (plausible.centre == 0).all()
    assert plausible.contains(np.eye(3)[:, None, :])
    assert (plausible.best_rows([0.2, 0.9, 0.5]) == [0, 1, 0]).all()


def test_the_set_shares_no_array_with_its_caller():
    counts = np.full((2, 1, 2), 100.0)
    plausible = ConfidenceSet(counts, iota=1)
    for array in (counts, plausible.centre, plausible.lower, plausible.best_rows([0, 1])):
        array[:] = 0
    np.testing.assert_allclose(plausible.centre, 0.5)
    np.testing.assert_allclose(plausible.best_rows([0, 1])[0, 0], [0.375, 0.625])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ConfidenceSet(np.ones((2, 2)), 1), r"counts must have shape \(S, A, S\)"),
        (lambda: ConfidenceSet([[[-1]]], 1), r"counts\[0, 0, 0\] is -1"),
        (lambda: ConfidenceSet([[[1]]], -1), "iota must be from 0"),
        (lambda: ConfidenceSet([[[1]]], 1).contains([1]), "P must have shape"),
        (lambda: ConfidenceSet([[[1]]], 1).best_rows([0, 1]), "values must have shape"),
    ],
)
def test_the_set_explains_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("seed", range(4))
def test_plans_in_a_box_of_ones_own_match_a_linear_programme(seed):
    rng = np.random.default_rng(seed)
    P, r = fast(rng, 3, 2), rng.random((3, 2)) / 4
    lower, upper = P - 0.3 * rng.random(P.shape), P + 0.3 * rng.random(P.shape)
    box = ConfidenceSet.from_bounds(lower, upper)
    assert box.contains(P) and box.contains(box.centre) and not box.contains(upper.clip(0) + 0.1)
    for planner, sign in [(planning.plan_optimistically, -1), (planning.plan_pessimistically, 1)]:
        V = np.zeros(3)
        for _ in range(4):
            Q = r.copy()
            for pair in np.ndindex(3, 2):
                limits = np.column_stack([lower[pair].clip(0), upper[pair]])
                Q[pair] += sign * linprog(sign * V, A_eq=[[1] * 3], b_eq=[1], bounds=limits).fun
            V = Q.max(axis=1)
        assert planner(box, r, 4).values == pytest.approx(V, rel=1e-9)


@pytest.mark.parametrize("H", [10**3, 10**9, 10**12])
def test_a_box_round_one_rate_gives_the_values_of_its_two_ends(H):
    lower, upper = np.zeros((2, 1, 2)), np.ones((2, 1, 2))
    rates = 2.0 ** -H.bit_length() * np.array([1, 5])  # exact, so that 1 minus them is too
    lower[0, 0], upper[0, 0], lower[1, 0, 1] = [1 - rates[1], rates[0]], [1, rates[1]], 1
    box, r = ConfidenceSet.from_bounds(lower, upper), [[1 / H], [0]]
    plans = planning.plan_optimistically(box, r, H), planning.plan_pessimistically(box, r, H)
    survived = -np.expm1(H * np.log1p(-rates)) / (rates * H)
    assert [plan.values[0] for plan in plans] == pytest.approx(survived, rel=1e-7)


def test_a_subclasss_bounds_are_honoured():
    mdp = hf.envs.deadline(10**6)

    class Exact(ConfidenceSet):
        lower = upper = property(lambda self: mdp.P)

    plausible = Exact(np.zeros(mdp.P.shape), 1.0)
    for planner in (planning.plan_optimistically, planning.plan_pessimistically):
        assert planner(plausible, mdp.r, 10**6).values == pytest.approx(hf.solve(mdp).values, 1e-7)
    assert plausible.best_rows([0, 1, 0]) == pytest.approx(mdp.P)


@pytest.mark.parametrize("name", ["best_rows", "contains"])
def test_a_set_that_may_be_no_box_is_refused(name):
    plausible = type("Ball", (ConfidenceSet,), {name: lambda self, x: x})(np.ones((2, 1, 2)), 1.0)
    with pytest.raises(TypeError, match=f"Ball has its own {name}"):
        planning.plan_to_reach(plausible, [1], 5)


@pytest.mark.parametrize(
    ("lower", "upper", "message"),
    [(0.6, 0.9, "lower bounds sum to 1.2"), (0, 0.4, "upper bounds to 0.8"), (0.5, 0.4, "above")],
)
def test_an_empty_box_is_refused(lower, upper, message):
    with pytest.raises(ValueError, match=message):
        ConfidenceSet.from_bounds(np.full((2, 1, 2), lower), np.full((2, 1, 2), upper))
