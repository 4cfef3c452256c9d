"""The decisions of the approach and of the policies, with a scripted robot and made-up candidates and rooms."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from agent3d_ros import InputError
from agent3d_ros.navigation.recognition.candidate import CandidateVote, TargetCandidate
from agent3d_ros.navigation.recognition.target import target_of
from agent3d_ros.navigation.search.approach import CandidateApproach
from agent3d_ros.navigation.search.decision import Decision, Once
from agent3d_ros.navigation.search.frontier_policy import FrontierPolicy
from agent3d_ros.navigation.search.policies import Policies, landmark_of
from agent3d_ros.navigation.search.room_policy import RoomPolicy
from support.robots import LABELS, ScriptedSight, blob_at, navigator_at, place_of, scene_with, wall

TWO_ROOMS = scene_with("kitchen", "bedroom")


def seen(x, y, votes=2, z=0.5, chance=0.9):
    return TargetCandidate(blob_at(x, y, z), [CandidateVote(x - 2, y + i, chance) for i in range(votes)])


def finding(*candidates):
    return SimpleNamespace(candidates=list(candidates), notice=lambda *arguments: None)


def approach(navigator, *candidates, words="the chair"):
    return CandidateApproach(navigator, target_of(place_of(words), LABELS), finding(*candidates), None)


@pytest.mark.parametrize(
    ("votes", "what", "away_m"), [(1, "check a possible chair", 1.8), (2, "go to the chair", 0.85)]
)
def test_a_candidate_is_checked_from_afar_and_a_confirmed_one_is_gone_to(votes, what, away_m):
    decision = approach(navigator_at(1, 2), seen(4, 2, votes)).decide()
    assert decision.what == what
    assert math.dist(decision.goal, (4, 2)) == pytest.approx(away_m, abs=0.1)
    assert decision.face == pytest.approx((4, 2, 0.5))


def test_the_nearer_candidate_comes_first_and_one_upstairs_never():
    decision = approach(navigator_at(1, 2), seen(5, 2), seen(1.7, 2)).decide()
    assert (decision.what, decision.reason) == ("stop", "The chair is 0.6 m away (2 views, 90% sure).")
    assert approach(navigator_at(1, 2), seen(1.7, 2, z=3.3)).decide(searched_all=True) is None


def test_a_candidate_on_the_wrong_side_or_behind_a_wall_waits_until_all_is_searched():
    for waiting in (
        approach(navigator_at(1, 2), seen(1.7, 2), words="the east chair"),
        approach(navigator_at(2.72, 2.02, walls=wall(3, 0, 5)), seen(4.5, 2)),
    ):
        assert waiting.decide() is None
        assert waiting.decide(searched_all=True).what == "stop"


def test_a_probable_candidate_gets_one_more_look_and_is_then_said_to_be_probable():
    assert approach(navigator_at(1, 2), seen(1.7, 2, chance=0.6)).decide().what == "check a possible chair"
    decision = approach(navigator_at(1, 2), seen(1.7, 2, votes=3, chance=0.6)).decide()
    assert (decision.reason, decision.chance) == (
        "This is probably the chair. It is 0.6 m away (3 views, 60% sure).",
        0.6,
    )


def test_a_probable_candidate_that_has_no_viewpoint_left_is_settled():
    candidate = seen(5.9, 2, chance=0.6)
    approach(navigator_at(1, 2, walls=wall(3, 0, 5)), candidate).decide()
    assert candidate.is_settled


def test_a_search_goes_on_for_a_while_past_a_probable_find_and_prefers_a_sure_one():
    qualifiers = SimpleNamespace(hold_for=lambda *arguments: True)
    verification = SimpleNamespace(qualifiers=qualifiers, review=lambda: None, surfaces=None)
    navigator = navigator_at(1, 2)
    probable = seen(1.7, 2, votes=3, chance=0.64)
    waiting = replace(approach(navigator, probable), verification=verification)
    assert waiting.decide() is None
    assert waiting.decide(searched_all=True).chance == 0.64
    navigator.begin_search(max_moves=4)
    navigator.stops += 2
    assert waiting.decide().what == "stop"
    navigator.begin_search()
    navigator.stops += 3
    assert waiting.decide() is None
    navigator.stops += 1
    assert waiting.decide().what == "stop"
    waiting.detector.candidates.append(seen(5, 2))
    assert waiting.decide().face == pytest.approx((5, 2, 0.5))


def test_a_search_with_no_candidate_explores_and_then_gives_up():
    navigator = navigator_at(1, 2, walls=wall(3, 0, 4))
    policy = FrontierPolicy(navigator, target_of(place_of("the chair"), LABELS), finding())
    decisions = []
    while (decision := policy.decide()).goal is not None:
        decisions.append(decision.what)
        navigator.hop(decision.goal)
    assert set(decisions) == {"explore"}
    assert decision.reason == "Every place that can be reached is searched. No chair was seen."


def test_a_near_surface_comes_before_exploring_and_a_glimpse_only_before_giving_up():
    table = np.array([(2.5, 4.2, 0.75)])
    glimpse = np.array([2.5, 4.2, 0.5])
    verification = SimpleNamespace(
        surfaces=SimpleNamespace(waiting=lambda geometry, floor_z: table),
        detector=SimpleNamespace(unexplained_glimpse=lambda checked: glimpse),
        promise=lambda spots: np.zeros(len(spots)),
        after_look=lambda view: None,
        review=lambda: None,
        name_every_room=lambda: None,
    )
    navigator = navigator_at(2.5, 1.5)
    policy = FrontierPolicy(navigator, target_of(place_of("the cup"), LABELS), finding(), verification)
    decision = policy.decide()
    assert (decision.what, decision.reason) == ("look at a surface", "A cup may lie on it.")
    assert decision.goal == pytest.approx((2.5, 2.8), abs=0.1)
    verification.surfaces = None
    while (decision := policy.decide()).what == "explore":
        navigator.hop(decision.goal)
    assert decision.what == "look closer"
    assert math.dist(decision.goal, glimpse[:2]) == pytest.approx(1.4, abs=0.06)


def test_a_known_room_is_entered_to_its_middle():
    def decide_at(x):
        return RoomPolicy(navigator_at(x, 2.5), ScriptedSight(TWO_ROOMS), place_of("the bedroom").phrase, None).decide()

    assert decide_at(1).goal == pytest.approx((4.5, 2.5), abs=0.05)
    assert decide_at(4.4).reason == "The robot is in the bedroom."


def test_an_unknown_room_is_explored_for_until_the_explorer_gives_up():
    script = [Decision("explore", "", np.array([2.0, 2])), Decision("give up", "")]
    sight = ScriptedSight(scene_with("kitchen", None))
    policy = RoomPolicy(navigator_at(1, 2), sight, place_of("the bedroom").phrase, lambda: Once(lambda: script.pop(0)))
    assert policy.decide().what == "explore"
    for _ in range(2):
        assert policy.decide().reason == "No room that can be reached is known to be the bedroom."


def test_a_bed_leads_to_a_bedroom():
    target = landmark_of(place_of("the bedroom"), LABELS)
    assert (target.name, target.request, target.place) == ("bed", "the bedroom", "bedroom")


def test_a_place_that_only_a_ban_shuts_off_is_refused():
    policies = Policies(navigator_at(1, 2), ScriptedSight(TWO_ROOMS), rule=None, vlm=None, by_distance=False)
    bedroom = place_of("the bedroom")
    assert policies.shut_off(bedroom) is None
    policies.ban(bedroom)
    assert policies.to(bedroom).decide().reason == "No known way leads to the bedroom that keeps away from the bedroom."
    assert policies.shut_off(np.array([2.0, 4])) is None
    assert policies.shut_off(np.array([5.0, 4])).startswith("No known way leads to there")


@pytest.mark.parametrize(("words", "message"), [("object 7", "has no object 7"), ("the sofa", "cannot be none")])
def test_what_cannot_be_told_is_refused_beforehand(words, message):
    policies = Policies(navigator_at(1, 2), ScriptedSight(TWO_ROOMS), rule=None, vlm=None, by_distance=False)
    policies.check(place_of("the bedroom"))
    with pytest.raises(InputError, match=message):
        policies.check(place_of(words))
