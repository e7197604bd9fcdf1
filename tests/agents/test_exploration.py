"""Each branch of Algorithms 2 and 3, on a corridor whose every move is certain."""

from dataclasses import replace

import numpy as np
import pytest

import hfrl_lib as hf
from hfrl_lib import chains
from hfrl_lib.agents.constants import practical
from hfrl_lib.agents.exploration import choose_expedition, collect_samples, explicit_exploration

H = 100
P = np.eye(3)[[[0, 1], [0, 2], [1, 2]]]  # action 0 steps left, action 1 right
CONSTANTS = practical(hf.Task(3, 2, H, 1000, None))  # d′ = 20, d₂ = 10, N₀ = 3
GAMMA, FIRST = 0.9, np.zeros((3, 2), np.int64)


def seen(scarce=None):
    """Counts in which every pair has ample samples but `scarce`, which has only N₀."""
    counts = (1000 * P).astype(np.int64)
    if scarce:
        counts[scarce] = 3 * P[scarce]
    return counts


def choose(counts, start=(0, 1), constants=CONSTANTS):
    return choose_expedition(start, chains.reference_model(counts, 3), counts, constants, FIRST)


def play(algorithm, counts, start=(0, 1), truth=P):
    """What the algorithm returned, the counts that it added, and the episode."""
    episode, after = hf.Episode(hf.MDP(truth, np.zeros((3, 2)), H, start[0])), counts.copy()
    known = [chains.reference_model(counts, 3), after][: 1 if algorithm is collect_samples else 2]
    returned = algorithm(
        episode, start, *known, CONSTANTS, FIRST, lambda record: np.add(after, record.counts, after)
    )
    assert (after - counts == episode._world.counts).all()
    return returned, after - counts, episode


def test_with_enough_samples_nothing_is_triggered_or_played():
    triggered, _, episode = play(explicit_exploration, seen())
    assert not triggered and episode.remaining == H


def test_u_and_v_are_the_discounted_reach_and_visits():
    expedition = choose(seen((2, 1)))
    assert expedition.pair == (2, 1)  # the last pair: the loop does not break before it
    assert expedition.reach_value == pytest.approx(GAMMA**2)
    assert expedition.visits == pytest.approx(10)


def test_the_count_threshold_is_exact():
    counts = seen()
    counts[2, 1, 2] = 48  # 2·N₀·u·v = 48.6
    assert choose(counts) is not None
    counts[2, 1, 2] = 49
    assert choose(counts) is None


def test_a_pair_with_every_successor_known_is_skipped():
    counts = seen((2, 1))
    counts[2, 1] = 3
    eager = replace(CONSTANTS, explore_factor=10)
    assert choose(counts, constants=eager) is None
    counts[2, 1, 0] = 2
    assert choose(counts, constants=eager).pair == (2, 1)


def test_a_pair_out_of_reach_is_skipped():
    assert choose(seen((2, 1)), constants=replace(CONSTANTS, min_reach=0.82)) is None
    assert choose(seen((2, 1)), start=(0, 0)) is None  # π₁ must play a₁, which never leaves


def test_an_expedition_travels_and_then_collects():
    triggered, added, episode = play(explicit_exploration, seen((2, 1)))
    assert triggered and episode.remaining == H - 12
    assert (added[0, 1, 1], added[1, 1, 2], added[2, 1, 2]) == (1, 1, 10)


def test_an_expedition_to_the_state_in_hand_starts_collecting_at_once():
    triggered, added, _ = play(explicit_exploration, seen((0, 0)))
    assert triggered and added[0, 0, 0] == added.sum() == 10


def test_an_unknown_triple_ends_the_journey():
    truth = P.copy()
    truth[1, 1] = [1, 0, 0]
    triggered, added, episode = play(explicit_exploration, seen((2, 1)), truth=truth)
    assert triggered and added[1, 1, 0] == 1 and episode.remaining == H - 2


@pytest.mark.parametrize(("sightings", "steps"), [(2, 1), (3, 10)])
def test_a_triple_ends_the_journey_until_it_is_seen_n0_times(sightings, steps):
    """The other action knows the same move well, and the pair has ample samples: neither counts."""
    truth, counts = P.copy(), seen((2, 1))
    truth[0, 1], counts[0, 1, 0] = [1, 0, 0], sightings
    triggered, added, episode = play(explicit_exploration, counts, truth=truth)
    assert triggered and added[0, 1, 0] == steps and episode.remaining == H - steps


@pytest.mark.parametrize("a", [0, 1])
@pytest.mark.parametrize("start", [(0, 1), (2, 0)])
def test_a_journey_ends_on_arrival_by_a_known_triple(start, a):
    _, added, episode = play(explicit_exploration, seen((1, a)), start)
    assert episode._notes == {"explored": (1, a), "arrived": True, "travel_steps": 1}
    assert added.sum() == 11 and added[1, a].sum() == 5


def test_a_journey_passes_through_other_states():
    _, added, episode = play(explicit_exploration, seen((0, 0)), start=(2, 0))
    assert episode._notes["travel_steps"] == 2 and added[0, 0, 0] == 10


def test_a_journey_is_given_up_after_d1_steps():
    truth, counts = P.copy(), seen((2, 1))
    truth[1, 1], counts[1, 1, 1] = [0, 1, 0], 3
    triggered, added, episode = play(explicit_exploration, counts, truth=truth)
    assert triggered and added[1, 1, 1] == 9 and episode.remaining == H - 10


def test_collection_plays_the_policy_that_returns_most():
    _, added, episode = play(collect_samples, seen(), start=(1, 1))
    assert added[1, 1, 2] == added[2, 0, 1] == 10 and episode.remaining == H - 20
