import numpy as np
import pytest

from agent3d_ros.navigation.recognition.candidate import CandidateVote, TargetCandidate
from support.robots import blob_at


def voted(*votes):
    """Each is the distance of a view, and its chance."""
    return TargetCandidate(blob_at(0, 0), [CandidateVote(x, 0, 1, chance) for x, chance in votes])


@pytest.mark.parametrize(
    ("votes", "is_confirmed", "is_open"),
    [
        ([(2, 0.99)], False, True),
        ([(2, 0.4), (3, 0.4)], True, True),
        ([(2, 0.3), (3, 0.4)], False, True),
        ([(2, 0.9), (3, 0.1)], False, True),
        ([(5, 0.9), (6, 0.9)], False, True),
        ([(1, 0.3), (2, 0.3), (3, 0.3)], False, False),
        ([(2, 0.1)], False, False),
    ],
)
def test_two_good_views_confirm_a_candidate_if_one_is_near(votes, is_confirmed, is_open):
    candidate = voted(*votes)
    assert (candidate.is_confirmed, candidate.is_open) == (is_confirmed, is_open)


def test_a_view_in_which_it_is_hidden_says_little_and_each_place_votes_once():
    candidate = voted((2, 0.84))
    assert candidate.needs_look_from(np.array([0, 2.0]))
    candidate.vote_hidden(np.array([0, 2.0]))
    assert candidate.belief == pytest.approx(0.8)
    assert not candidate.needs_look_from(np.array([0.3, 2.0]))


def test_a_stray_point_does_not_bring_a_thing_nearer():
    candidate = TargetCandidate(np.vstack([blob_at(0, 0), (1.9, 0, 0)]))
    assert candidate.gaps_m(np.array([2.0, 0])) == pytest.approx(1.9)


def test_a_part_of_a_thing_and_its_whole_are_one_candidate():
    whole = TargetCandidate(np.linspace((0, 0, 0), (2, 0, 0), 200))
    end, other = TargetCandidate(whole.points[:30]), TargetCandidate(whole.points + np.array([0, 1, 0]))
    assert end.is_same(whole, 0.3)
    assert whole.is_same(end, 0.3)
    assert not whole.is_same(other, 0.3)
