import numpy as np
import pytest

from agent3d_ros.navigation.recognition.candidate import HIDDEN_ODDS, MISS_ODDS, CandidateVote, TargetCandidate
from support.robots import blob_at


def voted(*votes):
    """Each is the distance of a view, its chance, and perhaps its close-up's odds."""
    return TargetCandidate(blob_at(0, 0), [CandidateVote(x, 0, *rest) for x, *rest in votes])


@pytest.mark.parametrize(
    ("votes", "is_confirmed", "is_pursued"),
    [
        ([(2, 0.99)], False, True),
        ([(2, 0.4), (3, 0.5)], True, True),
        ([(2, 0.4), (3, 0.45)], False, True),
        ([(2, 0.9), (3, 0.1)], False, False),
        ([(3.3, 0.9), (4, 0.9)], False, True),
        ([(1, 0.3), (2, 0.3), (3, 0.3)], False, False),
        ([(2, 0.1)], False, False),
    ],
)
def test_two_good_views_confirm_a_candidate_if_one_is_near(votes, is_confirmed, is_pursued):
    candidate = voted(*votes)
    assert (candidate.is_confirmed, candidate.is_pursued) == (is_confirmed, is_pursued)


def test_what_once_had_a_fair_chance_stays_open_for_a_ban():
    candidate = voted((2, 0.6), (3, 0.1))
    assert (candidate.is_pursued, candidate.is_open) == (False, True)
    assert voted((1, 0.4, -1), (2, 0.4, -1), (3, 0.4, -1)).is_open
    assert not voted((1, 0.3), (2, 0.3), (3, 0.3)).is_open


def test_fusing_the_same_views_again_adds_nothing():
    assert voted((1, 0.7), (2, 0.7), (3, 0.7)).belief == 0.7
    assert voted((1, 0.6, 0.3), (2, 0.6, 0.3), (3, 0.6, 0.3)).belief == voted((1, 0.6, 0.3)).belief


def test_it_is_sure_only_after_two_looks_from_near():
    assert (voted((4, 0.9), (2.8, 0.9)).belief, voted((4, 0.9), (2.8, 0.9)).is_settled) == (0.79, False)
    assert voted((4, 0.9), (2.8, 0.9), (1.5, 0.9)).belief == 0.9


def test_a_close_up_counts_either_way_but_makes_nothing_sure():
    assert [voted((2, 0.7, odds)).belief for odds in (-1, 0.3, 2)] == [0.46, 0.76, 0.79]


def test_a_miss_counts_against_a_find_and_a_view_in_which_it_is_hidden_counts_less():
    beliefs = []
    for odds in (MISS_ODDS, HIDDEN_ODDS):
        candidate = voted((2, 0.9), (3, 0.9))
        assert candidate.needs_look_from(np.array([0, 2.0]))
        candidate.vote_against(np.array([0, 2.0]), odds)
        assert not candidate.needs_look_from(np.array([0.3, 2.0]))
        beliefs.append(candidate.belief)
    assert beliefs == [0.77, 0.87]


def test_a_doubtful_thing_of_a_stored_map_is_visited_and_is_no_second_view():
    lead = TargetCandidate.remembered(blob_at(0, 0), 0.1)
    assert (lead.belief, lead.is_pursued) == (0.1, True)
    lead.votes.append(CandidateVote(2, 0, 0.9))
    assert not lead.is_confirmed


def test_a_stray_point_does_not_bring_a_thing_nearer():
    candidate = TargetCandidate(np.vstack([blob_at(0, 0), (1.9, 0, 0)]))
    assert candidate.gaps_m(np.array([2.0, 0])) == pytest.approx(1.9)


def test_a_part_of_a_thing_and_its_whole_are_one_candidate():
    whole = TargetCandidate(np.linspace((0, 0, 0), (2, 0, 0), 200))
    end, other = TargetCandidate(whole.points[:30]), TargetCandidate(whole.points + np.array([0, 1, 0]))
    assert end.is_same(whole, 0.3)
    assert whole.is_same(end, 0.3)
    assert not whole.is_same(other, 0.3)
