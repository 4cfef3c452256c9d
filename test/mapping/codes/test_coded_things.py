"""Codes on things, through visits and edits."""

from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros import Code, Edit, load_settings, locate
from agent3d_ros.core.geometry import poses, voxels
from agent3d_ros.core.geometry.voxel_map import VOXEL_M
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.mapping.objects.edits import edited
from agent3d_ros.mapping.reframing import reframed
from agent3d_ros.scene.edit import Cutout, to_text
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.renderer import Renderer
from support import two_rooms
from support.coded_rooms import CAMERA, FAR, LEFT, RIGHT, at, first_visit, frames_of, machine, renderer_of, visit
from support.mappers import label_all
from support.printed_codes import photo_of, sticker

pytestmark = pytest.mark.slow
A, B, C = Code("apriltag", "1"), Code("apriltag", "2"), Code("apriltag", "3")
SERIAL = Code("qr", "A-12")
TWINS = (machine(LEFT, A), machine(RIGHT, B))
SWAPPED = (machine(LEFT, B), machine(RIGHT, A))
STACK = (
    (("dresser", *LEFT), ((A, (1.0, 3.248, 0.5)),)),
    (("box", *LEFT, 0.9), ((SERIAL, (1.0, 3.298, 1.05)),)),
    (None, ((B, (1.7, 3.998, 0.8)),)),  # on the wall
)


def named_twins():
    built = first_visit(TWINS)
    return edited(built, [Edit("name", at(LEFT, built).id, "Anna"), Edit("name", at(RIGHT, built).id, "Bert")])


def stack():
    renderer = renderer_of(STACK)
    stops = [(x, 2.1, 1.2) for x in (0.7, 1.05, 1.4)]
    return two_rooms.drive([renderer.render(poses.look(stop, np.pi / 2, 0.25), CAMERA) for stop in stops])


def codes_by_label(built):
    return {thing.label: thing.codes for thing in built.objects if thing.codes}


def kinds_of_change(built):
    return sorted(change.kind for change in built.changes)


def test_a_code_belongs_to_the_thing_that_it_is_on_through_merge_and_split():
    built = stack()
    assert codes_by_label(built) == {"dresser": (A,), "box": (SERIAL,)}
    dresser, box = two_rooms.the("dresser", built), two_rooms.the("box", built)
    assert np.allclose(box.codes[0].center, (1.0, 3.298, 1.05), atol=0.01)

    merged = edited(built, [Edit("merge", dresser.id, other=box.id)])
    assert codes_by_label(merged) == {"dresser": (A, SERIAL)}
    steps = to_text(np.diff(np.unique(voxels.keys_of(built.points_of(box), VOXEL_M)), prepend=0), "<i8")
    cutout = Cutout(
        merged.next_id, steps, (), 0.0, to_text(built.embeddings[box.id], "<f2"), to_text(np.zeros(0), "<f2"), ()
    )
    assert codes_by_label(edited(merged, [Edit("split", dresser.id, "box", cutout=cutout)])) == codes_by_label(built)


def test_codes_move_with_the_map():
    moved = reframed(first_visit(TWINS), poses.from_euler([10, 0, 0]), load_settings())
    assert np.allclose(at((11, 3.5), moved).codes[0].center, (10.88, 3.198, 0.55), atol=0.01)


@pytest.mark.parametrize("things", [SWAPPED, (machine(LEFT, B), machine(RIGHT))], ids=["both read", "one read"])
@pytest.mark.parametrize("has_photos", [True, False])
def test_twins_that_swap_places_keep_their_ids_and_names(things, has_photos):
    before = named_twins()
    after = visit(before if has_photos else before.without_photos(), things)
    assert [(each.id, each.name, each.codes) for each in (at(RIGHT, after), at(LEFT, after))] == [
        (at(LEFT, before).id, "Anna", (A,)),
        (at(RIGHT, before).id, "Bert", (B,)),
    ]
    assert kinds_of_change(after) == ["moved", "moved"]
    assert locate(after, "tag 1")[0].object.name == "Anna"


def test_labelling_anew_does_not_read_the_old_photos_again():
    swapped = visit(named_twins(), SWAPPED)
    mapper = Mapper(load_settings(), swapped.model_labels, start=swapped)
    mapper.label_anew()
    assert [(each.id, each.codes) for each in mapper.snapshot().objects] == [(o.id, o.codes) for o in swapped.objects]


@pytest.mark.parametrize(
    ("things", "codes"),
    [
        (TWINS, (A,)),
        ((machine(LEFT), machine(RIGHT)), (A,)),
        ((machine(LEFT, None, C), machine(RIGHT, B)), (A, C)),
        ((machine(LEFT, A, B), machine(RIGHT, B)), (A, B)),
    ],
    ids=["the same", "not legible", "a further one", "printed twice"],
)
def test_codes_that_say_nothing_change_nothing(things, codes):
    after = visit(named_twins(), things)
    assert not after.changes
    assert [(each.name, each.codes) for each in (at(LEFT, after), at(RIGHT, after))] == [
        ("Anna", codes),
        ("Bert", (B,)),
    ]


def test_a_twin_with_another_code_does_not_take_the_name():
    after = visit(named_twins(), (machine(LEFT, C), machine(RIGHT, B)))
    assert kinds_of_change(after) == ["gone", "new"]
    assert (at(LEFT, after).name, at(LEFT, after).codes) == (None, (C,))
    assert locate(after, "tag 1") == []


def test_a_code_outweighs_the_shorter_way_even_to_a_place_that_is_new():
    after = visit(named_twins(), (machine(FAR, A),), (LEFT, RIGHT, FAR))
    assert at(FAR, after).name == "Anna"
    assert kinds_of_change(after) == ["gone", "moved"]


def test_a_code_that_is_printed_twice_makes_two_things():
    after = visit(named_twins(), (*TWINS, machine(FAR, A)), (FAR,))
    assert (at(LEFT, after).name, at(FAR, after).name) == ("Anna", None)
    assert locate(after, "tag 1")[0].rivals


def test_a_live_map_finds_the_swap_place_by_place():
    start = named_twins()
    mapper = Mapper(load_settings(), start.model_labels, two_rooms.by_color, start=start)
    for capture in two_rooms.captures(frames_of(SWAPPED), 1e9 + two_rooms.DAY_S):
        mapper.integrate(capture.frame())
        after = label_all(mapper)
    assert (at(RIGHT, after).name, at(LEFT, after).name) == ("Anna", "Bert")
    assert kinds_of_change(after) == ["moved", "moved"]


def test_a_small_code_is_read_in_a_near_frame_that_is_no_keyframe():
    room = renderer_of([machine(LEFT)]).mesh
    renderer = Renderer(merge([room, sticker(SERIAL, (1, 3.198, 0.5), 0.07)], needs_light=False))
    far = [poses.look((x, 1.2, z), np.pi / 2, 0.2) for x in (0.6, 1.0, 1.4) for z in (0.6, 1.0, 1.4)]
    frames = [photo_of(renderer, pose, CAMERA) for pose in (*far, poses.look((1, 2.85, 0.5), np.pi / 2, 0))]
    mapper = Mapper(load_settings(), two_rooms.LABELS, two_rooms.by_color)
    for number, frame in enumerate(frames):
        mapper.integrate(replace(frame, stamp_s=10.0 * number))
    assert all(each.view.map_from_camera[1, 3] < 2 for each in mapper.keyframes)
    assert at(LEFT, label_all(mapper)).codes == (SERIAL,)
