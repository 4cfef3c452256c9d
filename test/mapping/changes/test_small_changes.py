"""Small things that come, go and swap places between visits, and what a later visit may add."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from agent3d_ros import InputError, load_map, load_settings
from agent3d_ros.app.revising import save_map
from agent3d_ros.app.update import visited
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import VoxelMap, joined, vectors
from agent3d_ros.mapping.changes.lumps import lump_at
from agent3d_ros.mapping.changes.place_looks import PlaceLook
from agent3d_ros.mapping.changes.small_arrivals import goes_on_upwards
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.mapping.objects.edits import edited
from agent3d_ros.perception.observation import Observation
from agent3d_ros.report.changes import other_differences
from agent3d_ros.report.map_report import render_report
from agent3d_ros.scene.edit import Edit
from support.made_up import block_of
from support.mappers import label_all
from support.table_top import LABELS, TABLE_AT, TOP_M, detecting_colors, things_frames
from support.two_rooms import DAY_S, captures, drive, told

pytestmark = pytest.mark.slow
TALL = (0.08, 0.08, 0.16)
LOW = (0.18, 0.05, 0.035)
LEFT = (-0.3, 0)
RIGHT = (0.3, 0.05)


def blind(view):
    """It takes all for one wall, and could name any label."""
    chances = np.full((1, len(LABELS.labels)), 1e-4, np.float32)
    chances[0, LABELS.index_of("wall")] = 1
    return Observation.of(view, (view.depth_mm > 0).astype(np.int16) - 1, np.eye(1, 768, dtype=np.float32), chances)


@cache
def first(*things, observer=detecting_colors):
    return drive(things_frames(*things), observer=observer)


def later(start, *things, observer=detecting_colors):
    return drive(things_frames(*things, turn=0.1), start, observer)


def at(offset, built):
    (thing,) = (each for each in built.objects if np.linalg.norm(each.center[:2] - TABLE_AT - offset) < 0.1)
    return thing


@pytest.mark.parametrize("size", [TALL, LOW], ids=["tall", "low"])
@pytest.mark.parametrize(
    ("observer", "label"), [(detecting_colors, "cup"), (blind, "unnamed")], ids=["found", "missed"]
)
def test_a_thing_on_a_bare_table_is_new_whether_or_not_a_model_finds_it(size, observer, label):
    built = later(first(observer=blind), (1, size, LEFT), observer=observer)
    assert told(built) == [("new", label)]
    assert built.changes[0].object == at(LEFT, built).id


def test_a_doubtful_thing_that_has_come_is_new_and_has_its_descriptor():
    views = iter(range(99))
    once = lambda view: blind(view) if next(views) else detecting_colors(view, score=0.6)  # noqa: E731
    built = later(first(observer=blind), (1, TALL, LEFT), observer=once)
    assert told(built) == [("new", "unnamed")]
    assert built.descriptors[at(LEFT, built).id].argmax() == 2


def test_a_low_rise_that_only_depth_shows_is_not_new_though_it_is_cut_out():
    def plain(frames):
        return [replace(each, color=0 * each.color + 128) for each in frames]

    def cutting_out(view):
        if next(views):
            return blind(view)
        frame = next(each for each in frames if np.allclose(each.map_from_camera, view.map_from_camera))
        return replace(detecting_colors(View.of(frame), score=0.6), view=view)

    views = iter(range(99))
    frames = things_frames((1, LOW, LEFT), turn=0.1)
    assert drive(plain(frames), drive(plain(things_frames()), observer=blind), cutting_out).changes == []


@pytest.mark.parametrize(("lift_m", "color", "is_same"), [(0.03, None, True), (0.03, 255, False), (0.25, None, False)])
def test_a_patch_that_only_noise_has_lifted_looked_the_same_before(lift_m, color, is_same):
    frame = things_frames()[0]
    earlier = [Keyframe.of(View.of(each), 0, 0) for each in things_frames()]
    points = View.of(frame).point_picture()
    is_patch = np.linalg.norm(points - (*TABLE_AT, TOP_M), axis=2) < 0.1
    nearer = 1 - lift_m / (frame.map_from_camera[2, 3] - TOP_M)
    lifted = replace(frame, depth_m=np.where(is_patch, nearer * frame.depth_m, frame.depth_m), color=frame.color.copy())
    if color:
        lifted.color[is_patch] = (0, 0, color)
    view = View.of(lifted)
    look = PlaceLook(view.point_picture()[is_patch], view, earlier)
    assert (look.is_alike, look.lacks_color) == (is_same, bool(color))


def test_a_thing_too_low_for_depth_is_new_by_its_colour_unless_it_was_there_unnoticed():
    flat = (0.12, 0.12, 0.004)
    frames = things_frames((1, flat, LEFT), turn=0.1)

    def told_after(start):
        mapper = Mapper(load_settings(), LABELS, detecting_colors, start=start, names_anew=True)
        for capture in captures(frames, 1e9 + DAY_S):
            mapper.integrate(capture.frame())
        return told(label_all(mapper))

    assert told_after(first(observer=blind)) == [("new", "cup")]
    assert told_after(first((1, flat, LEFT), observer=blind)) == []


def test_a_thing_whose_voxels_lie_beside_it_is_not_gone_while_its_colour_is_there():
    start = first((1, TALL, LEFT))
    nudged = later(start, (1, TALL, (LEFT[0] - 0.07, LEFT[1])), observer=blind)
    assert nudged.changes == []
    assert told(later(start, observer=blind)) == [("gone", "cup")]


def test_a_low_thing_is_gone_only_once_it_is_taken_and_its_descriptor_is_stored(tmp_path):
    start = first((1, LOW, LEFT))
    assert later(start, (1, LOW, LEFT)).changes == []
    save_map(later(start), tmp_path / "map")
    stored = load_map(tmp_path / "map")
    assert told(stored) == [("gone", "cup")]
    assert stored.history.gone[at(LEFT, start).id].descriptor == (0, 0, 1, 0)


@pytest.mark.parametrize("size", [TALL, LOW], ids=["tall", "low"])
def test_two_things_of_one_label_and_shape_swap_places_and_keep_their_ids_and_names(size):
    start = first((1, size, LEFT), (2, size, RIGHT))
    green = at(LEFT, start)
    blue = at(RIGHT, start)
    start = edited(start, [Edit("name", green.id, text="my cup")])
    built = later(start, (1, size, RIGHT), (2, size, LEFT))
    assert told(built) == [("moved", "cup")] * 2
    assert [(at(side, built).id, at(side, built).name) for side in (RIGHT, LEFT)] == [
        (green.id, "my cup"),
        (blue.id, None),
    ]


@pytest.mark.parametrize("size", [TALL, LOW], ids=["tall", "low"])
def test_things_that_no_model_finds_swap_places_and_keep_their_ids(size):
    start = later(first(observer=blind), (1, size, LEFT), (2, size, RIGHT), observer=blind)
    built = drive(things_frames((1, size, RIGHT), (2, size, LEFT), turn=0.2), start, blind)
    assert [(change.kind, change.visit) for change in built.changes] == [("new", 1)] * 2 + [("moved", 2)] * 2
    assert (at(RIGHT, built).id, at(LEFT, built).id) == (at(LEFT, start).id, at(RIGHT, start).id)


def test_a_thing_beside_its_twin_is_new_and_the_twin_stays():
    start = first((1, TALL, LEFT))
    built = later(start, (1, TALL, LEFT), (1, TALL, (-0.15, 0)), observer=blind)
    assert told(built) == [("new", "unnamed")]
    assert at(LEFT, built).id == at(LEFT, start).id


@pytest.mark.parametrize("shift_m", [0.03, 0.06])
def test_a_thing_that_was_no_object_is_not_new_for_an_error_of_pose(shift_m):
    start = first((1, TALL, LEFT), observer=blind)
    assert later(start, (1, TALL, (LEFT[0] + shift_m, 0)), observer=blind).changes == []


@pytest.mark.parametrize("difference", ["a warm light", "no photos"])
def test_a_small_thing_is_not_replaced_for(difference):
    start = first((1, LOW, LEFT))
    frames = things_frames((1, LOW, LEFT), turn=0.1)
    if difference == "a warm light":
        frames = [replace(each, color=(each.color * (0.9, 0.6, 0.4)).astype(np.uint8)) for each in frames]
    else:
        bare = [replace(each, view=each.view.without_photo()) for each in start.observations]
        start = replace(start, observations=bare)
    assert drive(frames, start, blind).changes == []


def test_a_thing_is_measured_in_views_that_have_no_labels():
    keyframes = [Keyframe.of(View.of(frame), 0, 0) for frame in things_frames((2, TALL, LEFT))]
    place = np.array([[-0.04, -0.04, 0], [0.04, 0.04, 0.16]]) + np.array([*TABLE_AT, TOP_M])
    lump = lump_at(place + np.array([*LEFT, 0]), keyframes)
    assert lump.box.size == pytest.approx(TALL, abs=0.025)
    assert lump.color[2] > 4 * max(lump.color[:2])
    assert lump_at(place + np.array([*RIGHT, 0]), keyframes) is None


@pytest.mark.parametrize(
    ("is_plain", "back_m", "may_be_noise"), [(True, 2.2, True), (True, 1.6, False), (False, 2.2, False)]
)
def test_a_rise_in_the_colour_of_its_surface_counts_only_from_near(is_plain, back_m, may_be_noise):
    frames = things_frames((2, TALL, LEFT), back_m=back_m)
    frames = [replace(each, color=0 * each.color + 128) for each in frames] if is_plain else frames
    place = np.array([[-0.04, -0.04, 0], [0.04, 0.04, 0.16]]) + np.array([*(TABLE_AT + LEFT), TOP_M])
    assert lump_at(place, [Keyframe.of(View.of(frame), 0, 0) for frame in frames]).may_be_noise == may_be_noise


def test_a_later_visit_adds_nothing_where_an_earlier_one_looked_as_well():
    built = later(first((1, TALL, LEFT), observer=blind), (1, TALL, LEFT))
    assert (built.objects, built.changes) == ([], [])


@pytest.mark.parametrize("start", ["a glimpse", "no labels"])
def test_what_a_visit_sees_well_for_the_first_time_is_added_and_said(start):
    frames = things_frames((1, TALL, LEFT))
    earlier = drive(frames[:1], observer=blind) if start == "a glimpse" else drive(frames, observer=Observation)
    built = later(earlier, (1, TALL, LEFT))
    sentence = f"Seen well for the first time: cup {at(LEFT, built).id}."
    assert (built.changes, other_differences(built, 1)) == ([], [sentence])
    assert sentence in render_report(built)


def test_descriptors_of_another_model_are_refused():
    start = first()
    models = start.provenance.models | {"descriptors": "facebook/dinov2-small"}
    start = replace(start, provenance=replace(start.provenance, models=models))
    with pytest.raises(InputError, match="descriptor_model facebook/dinov2-small"):
        visited(start, None, "next", load_settings(descriptor_model="facebook/dinov2-base"), align=False)


def test_the_foot_of_a_leg_or_a_wall_is_no_small_thing_but_a_cup_beside_them_is():
    leg = block_of((1, 1, 0), (1.04, 1.04, 0.44))
    wall = block_of((0, 0, 0), (0, 2, 2))
    cup = block_of((0.04, 1, 0), (0.12, 1.08, 0.12))
    geometry = VoxelMap.of(joined([leg, wall, cup]))
    feet = [vectors(rows)["position"][rows["z"] < 0.13] for rows in (leg, wall, cup)]
    assert [goes_on_upwards(points, geometry) for points in feet] == [True, True, False]
