import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent3d_ros import load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.mapping.objects import assignment
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.history import MAX_SIGHTINGS, History, Sighting
from support.mappers import label_all
from support.two_rooms import (
    BED,
    BEDROOM_STOP,
    BOX,
    DAY_S,
    DRESSER,
    FURNISHED,
    LABELS,
    LOUNGE_STOP,
    SOFA,
    by_color,
    captures,
    drive,
    first_day,
    frames_of,
    next_day,
    the,
    told,
)

pytestmark = pytest.mark.slow


def ids_of(built):
    return {thing.label: thing.id for thing in built.objects}


@cache
def unchanged():
    return next_day()


@cache
def without_the_dresser():
    return next_day((SOFA, BED))


def test_an_unchanged_place_keeps_its_ids_and_has_a_sighting_for_each_visit():
    later = unchanged()
    assert set(ids_of(later)) == {"sofa", "dresser", "bed"}
    assert ids_of(later) == ids_of(first_day())
    assert [room.id for room in later.rooms] == [room.id for room in first_day().rooms]
    assert later.changes == []
    sightings = later.sightings(the("sofa", later).id)
    assert {sighting.visit for sighting in sightings} == {0, 1}
    assert 1e9 + DAY_S <= sightings[-1].last < 1e9 + DAY_S + 200
    assert the("sofa", later).first_seen_s == the("sofa", first_day()).first_seen_s


def test_what_is_gone_is_reported_and_leaves_free_floor_and_no_region():
    later = without_the_dresser()
    dresser = the("dresser", first_day())
    (change,) = later.changes
    assert (change.kind, change.object, change.label, change.visit) == ("gone", dresser.id, "dresser", 1)
    assert math.dist(change.before[:2], DRESSER[1:]) < 0.3
    assert "dresser" not in ids_of(later)
    assert not dresser.box.holds(later.points[later.points[:, 2] > 0.2], 0.03).any()
    for observation in later.observations:
        assert not (
            observation.probabilities[observation.regions[observation.regions >= 0], LABELS.index_of("dresser")]
        ).any()


def test_not_having_looked_is_not_gone():
    later = next_day((SOFA, BED), stops=(BEDROOM_STOP,))
    assert later.changes == []
    assert the("dresser", later).id == the("dresser", first_day()).id


def test_what_is_hidden_is_not_gone():
    later = next_day((*FURNISHED, ("refrigerator", 1.6, 2.85)), stops=(LOUNGE_STOP,))
    assert told(later) == [("new", "refrigerator")]


def test_what_the_models_miss_is_not_gone():
    later = next_day(observer=Observation)
    assert later.changes == []
    assert ids_of(later) == ids_of(first_day())
    assert all(later.observations[thing.crops[0].view].region_count for thing in later.objects)


def test_a_dim_day_changes_nothing():
    dim = [replace(frame, color=frame.color // 3) for frame in frames_of(turn=0.3)]
    assert drive(dim, first_day(), Observation).changes == []


def test_frames_with_a_wrong_pose_take_nothing_away():
    lost = poses.from_euler([0.7, -0.7, 0])
    frames = [replace(frame, map_from_camera=lost @ frame.map_from_camera) for frame in frames_of()[2:5]]
    assert drive(frames, first_day(), Observation).changes == []


def test_a_moved_thing_keeps_its_id():
    later = next_day((SOFA, BED, ("dresser", 6.4, 3.6)))
    (change,) = later.changes
    assert (change.kind, change.object) == ("moved", the("dresser", first_day()).id)
    assert math.dist(change.after[:2], (6.4, 3.6)) < 0.3
    assert the("dresser", later).id == change.object
    assert the("dresser", later).room == the("bed", later).room


def test_a_thing_that_is_pushed_aside_has_moved():
    later = next_day((("sofa", 2.2, 0.5), DRESSER, BED))
    assert told(later) == [("moved", "sofa")]
    assert the("sofa", later).id == the("sofa", first_day()).id
    assert the("sofa", later).center[0] == pytest.approx(2.2, abs=0.1)


def test_a_thing_that_is_seen_again_days_after_it_went_gets_its_id_back():
    later = next_day((SOFA, BED, ("dresser", 6.4, 3.6)), start=without_the_dresser())
    assert [(change.kind, change.visit) for change in later.changes] == [("gone", 1), ("moved", 2)]
    assert the("dresser", later).id == the("dresser", first_day()).id


@pytest.mark.parametrize("successor", ["washing machine", "refrigerator", "box"])
def test_a_thing_in_anothers_place_gets_its_own_label_and_id(successor):
    later = next_day((SOFA, BED, (successor, *DRESSER[1:])))
    assert told(later) == [("gone", "dresser"), ("new", successor)]
    assert the(successor, later).id >= first_day().next_id
    assert LABELS.index_of("dresser") not in later.point_labels


def test_a_new_thing_on_a_known_one():
    later = next_day((*FURNISHED, BOX))
    assert told(later) == [("new", "box")]
    assert the("box", later).on == the("dresser", later).id


def test_what_is_first_seen_in_a_later_visit_is_not_new():
    later = next_day(start=drive(frames_of(stops=(LOUNGE_STOP,))[2:9]))
    assert "bed" in ids_of(later)
    assert later.changes == []


def test_things_that_fusion_makes_no_object_of_are_found_by_their_geometry(monkeypatch):
    monkeypatch.setattr(assignment.Assignment, "_found", lambda *_: [])
    first = drive(frames_of())
    assert first.objects == []
    later = next_day((SOFA, BED, ("refrigerator", 3.3, 3.4)), start=first)
    assert told(later) == [("gone", "dresser"), ("new", "refrigerator")]


def test_a_thing_that_was_no_object_is_not_lost_in_the_neighbour_that_went_with_it(monkeypatch):
    find = assignment.Assignment._found
    washer = LABELS.index_of("washing machine")
    monkeypatch.setattr(assignment.Assignment, "_found", lambda *a: [f for f in find(*a) if f.instance.label != washer])
    first = drive(frames_of((*FURNISHED, ("washing machine", 1.78, 3.6))))
    assert "washing machine" not in ids_of(first)
    assert told(next_day((SOFA, BED), start=first)) == [("gone", "dresser"), ("gone", "washing machine")]


def test_a_clock_that_starts_again_still_makes_a_later_visit():
    later = next_day((SOFA, BED), start_s=3.0)
    assert told(later) == [("gone", "dresser")]
    assert (np.diff(later.trajectory["time_s"]) > 0).all()


def test_views_do_not_pile_up():
    built = unchanged()
    for _ in range(2):
        built = next_day(start=built)
    assert len(built.observations) <= 1.5 * len(first_day().observations)
    for thing in built.objects:
        assert built.observations[thing.crops[0].view].view.box_around(built.points_of(thing))


def test_one_long_run_keeps_ids_through_fusion_and_sees_a_move():
    mapper = Mapper(load_settings(), LABELS, by_color)
    moved = frames_of((SOFA, BED, ("dresser", 6.4, 3.6)), (BEDROOM_STOP, LOUNGE_STOP), 0.3)
    seen = []
    for number, capture in enumerate(captures([*frames_of(), *moved], 1e9), 1):
        mapper.integrate(capture.frame())
        if not number % 10:
            seen.append(label_all(mapper))
    assert ids_of(seen[0]).items() <= ids_of(seen[1]).items()
    assert seen[1].changes == []
    assert told(seen[2]) == [("new", "dresser")]
    assert told(seen[3]) == [("moved", "dresser")]
    assert ids_of(seen[3]) == ids_of(seen[1])


@given(st.lists(st.tuples(st.integers(0, 3), st.floats(0, 1e5)), min_size=1, max_size=120))
def test_sightings_stay_few_and_in_order_and_keep_the_first_and_the_last(moments):
    history = History()
    for visit, stamp_s in sorted(moments):
        history.add_sighting(0, Sighting(visit, stamp_s, stamp_s, (0, 0, 0)))
    spans = history.sightings[0]
    assert len(spans) <= MAX_SIGHTINGS
    assert (spans[0].visit, spans[0].first) == min(moments)
    assert (spans[-1].visit, spans[-1].last) == max(moments)
    assert all((a.visit, a.last) < (b.visit, b.first) for a, b in zip(spans, spans[1:], strict=False))
