from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros.core.geometry.voxel_map import VoxelMap, joined
from agent3d_ros.mapping.changes.carried_objects import fold_carried
from agent3d_ros.mapping.changes.moved_objects import join_moves
from agent3d_ros.mapping.changes.review import review, without_regions_on
from agent3d_ros.mapping.changes.traces import Shape, Trace
from agent3d_ros.mapping.changes.unexplained_geometry import clusters, named_by_views
from agent3d_ros.mapping.changes.vanished_geometry import clear_vanished
from agent3d_ros.mapping.changes.visibility import VisibilityCheck
from agent3d_ros.mapping.clock import Moment
from agent3d_ros.scene.identity import same_odds
from support.made_up import (
    BLUE,
    CABINET,
    CHAIR,
    CUP,
    GREY,
    LABELS,
    RED,
    WALL,
    block_of,
    changes_in,
    keyframe_of,
    square,
    table_of,
    wall_frame,
)

NOW = Moment(visit=1, stamp_s=100.0, time_s=20.0, round_s=10.0)
SQUARE = Shape(square(first_s=15), is_small=False)
THERE = wall_frame(front_m=2, stamp_s=12.0)
EMPTY = wall_frame(stamp_s=12.0)
HIDDEN = wall_frame(wall_m=1, stamp_s=12.0)
REPAINTED = wall_frame(front_m=2, stamp_s=12.0, color=BLUE)


def trace_after(frames, trusts_color=True):
    trace = Trace.of(SQUARE, 0)
    for states in SQUARE.seen_from(map(keyframe_of, frames)):
        trace = trace.after(states, trusts_color)
    return trace


@pytest.mark.parametrize(
    ("frame", "shares"),
    [(THERE, (1, 0, 0)), (EMPTY, (0, 1, 1)), (HIDDEN, (0, 0, 0)), (REPAINTED, (1, 0, 1))],
    ids=["there", "empty", "hidden", "another colour"],
)
def test_a_view_gives_evidence_only_of_what_it_can_see(frame, shares):
    trace = trace_after([frame])
    assert (trace.presence, trace.vacancy, trace.mismatch) == shares


def test_three_views_overturn_any_number_of_earlier_ones():
    assert [trace_after([THERE] * 6 + [EMPTY] * count).is_gone for count in (2, 3)] == [False, True]


def test_another_colour_counts_only_in_a_light_that_is_trusted():
    assert [trace_after([REPAINTED], trusts_color).is_gone for trusts_color in (True, False)] == [True, False]


@pytest.mark.parametrize(
    ("frame", "changes", "is_sighted"), [(THERE, [], True), (HIDDEN, [], False), (EMPTY, [("gone", 0)], False)]
)
def test_a_review_sights_an_object_or_finds_it_gone(frame, changes, is_sighted):
    table = table_of((CHAIR, square()))
    review(table, [keyframe_of(frame)], table.geometry, NOW)
    assert changes_in(table) == changes
    assert (0 in table.history.sightings) == is_sighted


def test_a_view_that_sees_through_the_walls_is_not_believed():
    table = table_of((CHAIR, square()), others=[block_of((2.4, -1, 0.2), (2.4, 1, 1.8), label=WALL)])
    review(table, [keyframe_of(EMPTY)], table.geometry, NOW)
    assert changes_in(table) == []


def test_only_an_earlier_view_loses_its_region_on_what_has_gone():
    keyframe = keyframe_of(THERE, WALL, CHAIR)
    gone = Shape(block_of((2, -0.44, 0.56), (2, 0.44, 1.44)), is_small=False)
    assert without_regions_on(Trace.of(gone, 15), keyframe).probabilities.argmax(axis=1).tolist() == [WALL]
    assert without_regions_on(Trace.of(gone, 5), keyframe) is None


@pytest.mark.parametrize(("stamp_s", "vacancy"), [(12.0, 1), (16.0, 0)])
def test_only_views_from_before_a_thing_was_mapped_say_what_was_there(stamp_s, vacancy):
    visibility = VisibilityCheck([keyframe_of(replace(EMPTY, stamp_s=stamp_s))], VoxelMap())
    assert visibility.past_of(SQUARE).vacancy == vacancy


def test_the_lines_of_sight_of_voxels_show_that_a_place_was_empty():
    wall = VoxelMap.of(block_of((3, -0.4, 0.6), (3, 0.4, 1.4), eye_x_cm=-300, eye_z_cm=0))
    assert VisibilityCheck([], wall).past_of(SQUARE).vacancy == 1
    assert VisibilityCheck([], wall).past_of(Shape(square(y=2), is_small=False)).vacancy == 0


def test_specks_and_slivers_are_no_clusters():
    rows = joined([square(), square(y=2)[:20], block_of((0, 0, 0), (3, 0, 0))])
    assert [own.tolist() for own, _ in clusters(rows)] == [list(range(len(square())))]


def test_a_cluster_is_named_by_the_regions_on_it_unless_they_are_the_building():
    shape = Shape(block_of((2, -0.44, 0.56), (2, 0.44, 1.44)), is_small=False)
    chair, wall = (dict.fromkeys((3, 4), keyframe_of(THERE, WALL, label)) for label in (CHAIR, WALL))
    instance = named_by_views(shape, chair, LABELS)
    assert (instance.label, instance.score.is_named, instance.views) == (CHAIR, True, (3, 4))
    assert named_by_views(shape, wall, LABELS) is None


@pytest.mark.parametrize(("label", "changes"), [(CHAIR, [("gone", 0)]), (WALL, [])])
def test_vanished_voxels_are_cleared_and_reported_if_views_knew_them_as_a_thing(label, changes):
    table = table_of(others=[block_of((2, -0.44, 0.56), (2, 0.44, 1.44))])
    review(table, [keyframe_of(EMPTY)], table.geometry, NOW)
    clear_vanished(table, dict.fromkeys((0, 1), keyframe_of(THERE, WALL, label)), NOW)
    assert changes_in(table) == changes
    assert len(table.geometry) == 0


def test_a_thing_that_was_mapped_with_the_wall_behind_it_is_gone_and_is_remembered_without_it():
    thing = block_of((2.4, -0.28, 0.72), (2.4, 0.28, 1.28))
    table = table_of((CHAIR, joined([thing, block_of((3, -0.48, 0.52), (3, 0.48, 1.48), color=GREY)])))
    review(table, [keyframe_of(EMPTY)], table.geometry, NOW)
    clear_vanished(table, {}, NOW)
    assert changes_in(table) == [("gone", 0)]
    assert (table.history.gone[0].box.center[0], table.history.gone[0].color) == (pytest.approx(2.4), RED)


def test_things_are_alike_by_label_size_and_colour():
    table = table_of(
        (CHAIR, square()),
        (CHAIR, square(y=2)),
        (CABINET, square(y=4)),
        (CHAIR, square(y=6, color=BLUE)),
        (CHAIR, block_of((2, 8, 0), (2, 10, 2))),
    )
    same, renamed, blue, large = (
        same_odds(table.appearance_of(0).cues, table.appearance_of(i).cues) for i in range(1, 5)
    )
    assert same > renamed > 0 > max(blue, large)


def moves_in(table, gone, new):
    for number in gone:
        table.mark_gone(number, NOW)
    for number in new:
        table.record_change("new", number, NOW)
    join_moves(table, NOW)
    return {change.object: round(change.after[1]) for change in table.history.changes if change.kind == "moved"}


def looking(table, *descriptors):
    for number, descriptor in enumerate(descriptors):
        table.instances[number] = replace(table.instances[number], descriptor=np.array(descriptor, np.float32))
    return table


def test_of_two_like_chairs_the_near_one_has_moved_even_if_the_far_one_looks_a_little_more_alike():
    table = looking(table_of(*((CHAIR, square(y)) for y in (0, 6, 7))), (1, 0), (1, 0.5), (1, 0))
    assert moves_in(table, gone=(0, 1), new=(2,)) == {1: 7}


def test_moves_are_chosen_together():
    """The best single pair is 1 and 2, but then 0 would have no partner."""
    table = looking(table_of(*((CHAIR, square(y)) for y in (0, 3, 4, 6))), (1, 0, 0), (1, 1, 1), (1, 1, 0), (0, 1, 1))
    assert moves_in(table, gone=(0, 1), new=(2, 3)) == {0: 4, 1: 6}


@pytest.mark.parametrize(("label", "descriptor", "moves"), [(CABINET, (1, 0), {0: 3}), (CHAIR, (0, 1), {})])
def test_descriptors_decide_a_move_against_the_labels(label, descriptor, moves):
    table = looking(table_of((CHAIR, square()), (label, square(y=3))), (1, 0), descriptor)
    assert moves_in(table, gone=(0,), new=(1,)) == moves


def test_with_no_descriptors_a_thing_of_another_sure_name_takes_over_no_id():
    assert moves_in(table_of((CHAIR, square()), (CABINET, square(y=3))), gone=(0,), new=(1,)) == {}


@pytest.mark.parametrize(("color", "changes"), [(RED, [("moved", 0)]), (BLUE, [("gone", 0), ("new", 1)])])
def test_a_thing_that_went_and_a_like_one_that_came_are_one_that_moved(color, changes):
    table = table_of((CHAIR, square()), (CHAIR, square(y=3, color=color)))
    table.mark_gone(0, NOW)
    table.record_change("new", 1, NOW)
    join_moves(table, NOW)
    assert changes_in(table) == changes
    assert np.unique(table.geometry.rows["instance"]).tolist() == list(table.instances) == [changes[-1][1]]


@pytest.mark.parametrize(("z", "name", "carried"), [(0.4, None, [(1, 1)]), (1.04, None, []), (0.4, "my mug", [])])
def test_what_goes_inside_a_cabinet_is_part_of_that_change_unless_it_has_a_name(z, name, carried):
    table = table_of(
        (CABINET, block_of((0, 0, 0), (0.8, 0, 1))), (CUP, block_of((0.4, 0.04, z), (0.48, 0.08, z + 0.12)))
    )
    table.instances[1] = replace(table.instances[1], name=name)
    table.mark_gone(0, NOW)
    table.mark_gone(1, NOW)
    fold_carried(table, NOW)
    assert table.history.carried == carried


def test_a_cup_on_a_top_that_stays_has_not_gone_with_the_chair_under_it():
    chair = (CHAIR, block_of((0, 0, 0), (0.4, 0.4, 0.92)))
    cup = (CUP, block_of((0.44, 0.2, 0.8), (0.48, 0.24, 0.88)))
    top = (CABINET, block_of((0.44, 0, 0.76), (1.2, 0.8, 0.76)))
    for things, carried in (((chair, cup), [(1, 1)]), ((chair, cup, top), [])):
        table = table_of(*things)
        table.mark_gone(0, NOW)
        table.mark_gone(1, NOW)
        fold_carried(table, NOW)
        assert table.history.carried == carried
