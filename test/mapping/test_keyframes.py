from dataclasses import replace

import cv2
import numpy as np
import pytest

from agent3d_ros.core.geometry import poses
from agent3d_ros.mapping.geometry.integration import Integrator
from agent3d_ros.mapping.keyframes import Keyframes, quality, sharpness
from agent3d_ros.mapping.rounds import views_to_keep
from agent3d_ros.perception.observation import Observation
from agent3d_ros.tracking.loop_closure.deformation import Deformation
from support.frames import CAMERA, room_frames, shoot
from support.made_up import WALL, keyframe_of, table_of, wall_frame
from support.mappers import SMALL_CAMERA, add, label_all, mapper_of, naming_red

SHARP = np.random.default_rng(0).integers(0, 255, (240, 320, 3), np.uint8)
SMEARED = cv2.blur(SHARP, (9, 1))


def photo(color, stamp_s=0.0):
    return replace(wall_frame(stamp_s=stamp_s), color=color, depth_m=np.ones((240, 320), np.float32), intrinsics=CAMERA)


def offered(*frames, keyframes=None):
    keyframes = keyframes or Keyframes(memory_mb=100)
    for frame in frames:
        keyframes.offer(Integrator(max_depth_m=5).integrate(frame), odometer_m=0, time_s=frame.stamp_s)
    return keyframes


def times_of(keyframes):
    return [keyframe.time_s for keyframe in keyframes.kept]


def test_one_view_of_a_change_is_labelled_first():
    keyframes = offered(wall_frame(), wall_frame(stamp_s=1.0, y=2), wall_frame(stamp_s=2.0, y=4))
    _, second, third = keyframes.kept
    keyframes.look_closely([third, second], np.zeros((0, 3)))
    keyframes.look_closely([second, third], np.zeros((0, 3)))
    assert [each.shows_a_change for each in keyframes.kept] == [False, False, True]
    assert keyframes.claim_best() is third.view


def test_only_a_frame_that_shows_something_new_is_kept():
    assert times_of(offered(wall_frame(), wall_frame(stamp_s=1.0), wall_frame(stamp_s=2.0, y=2))) == [0, 2]


@pytest.mark.parametrize(("is_claimed", "kept"), [(False, [1]), (True, [0])])
def test_a_sharper_frame_replaces_a_keyframe_that_no_labeller_has(is_claimed, kept):
    keyframes = offered(photo(SMEARED))
    keyframes.kept[0].claimed = is_claimed
    assert times_of(offered(photo(SHARP, stamp_s=1.0), keyframes=keyframes)) == kept


def test_blur_along_one_direction_lowers_the_quality():
    assert sharpness(SMEARED) < sharpness(SHARP) / 1.2
    smeared, *sharp = quality([keyframe_of(photo(each)) for each in (SMEARED, SHARP, SHARP)])
    assert smeared < 0.5
    assert sharp == [1, 1]


def test_the_view_that_adds_most_is_labelled_first_and_each_once():
    keyframes = offered(wall_frame(1.5, front_m=1), wall_frame(3, front_m=2, stamp_s=1.0, y=9))
    order = []
    while view := keyframes.claim_best():
        keyframes.label(keyframes.holding(view, 0, 0), Observation(view))
        order.append(view.stamp_s)
    assert order == [1, 0]


def test_a_new_round_keeps_the_labelled_views_and_looks_at_everything_anew():
    keyframes = offered(wall_frame(), wall_frame(stamp_s=1.0, y=9))
    first = keyframes.kept[0]
    keyframes.label(first, Observation(first.view))
    keyframes.close_round()
    assert times_of(offered(wall_frame(stamp_s=2.0), keyframes=keyframes)) == [2]
    assert keyframes.of_earlier_rounds == [first]


def test_after_a_closure_a_keyframe_covers_its_new_place():
    keyframes = offered(wall_frame())
    keyframes.move(Deformation(np.array([-np.inf]), poses.from_euler([0, 9, 0])[None]))
    assert keyframes.pop_newest_frame() is None
    assert times_of(offered(wall_frame(stamp_s=1.0, y=9), wall_frame(stamp_s=2.0), keyframes=keyframes)) == [0, 2]


@pytest.mark.parametrize(("newer_labels", "kept"), [((WALL,), [1, 2]), ((), [0, 1, 2])])
def test_an_earlier_view_is_dropped_once_a_newer_labelled_one_repeats_it(newer_labels, kept):
    earlier = [keyframe_of(wall_frame(y=y), WALL) for y in (0, 9)]
    assert views_to_keep([*earlier, keyframe_of(wall_frame(), *newer_labels)], 2, table_of()) == kept


@pytest.mark.slow
def test_keyframes_stop_growing_once_the_room_is_seen():
    rng = np.random.default_rng(0)
    mapper = mapper_of([])
    counts = []
    for _ in range(200):
        pose = poses.look([*rng.uniform(1.5, 3, 2), 1.3], rng.uniform(-3.2, 3.2), 0.3)
        add(mapper, shoot(pose, camera=SMALL_CAMERA))
        counts.append(len(mapper.keyframes))
    assert counts[199] < 1.4 * counts[99]
    assert counts[199] < 80


@pytest.mark.slow
def test_keyframes_on_disk_give_the_same_map_and_take_no_memory():
    frames = room_frames()[:6]
    in_memory, on_disk = (label_all(mapper_of(frames, naming_red, keyframe_memory_mb=mb)) for mb in (100, 0))
    assert on_disk.objects == in_memory.objects != []
    assert np.array_equal(on_disk.observations[3].view.depth_mm, in_memory.observations[3].view.depth_mm)
    for built, is_held in ((in_memory, True), (on_disk, False)):
        arrays = [array for observation in built.observations for array in observation.arrays if array.nbytes]
        assert {array.read() is array.read() for array in arrays} == {is_held}
