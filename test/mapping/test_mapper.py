"""What the Mapper promises to threads. Another thread's call is made from inside the slow work, so nothing races."""

from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros import Edit, load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.mapping.clock import LEAST_BREAK_S, MapClock
from agent3d_ros.mapping.frame_queue import BURST, MAX_BACKLOG, FrameQueue
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.mapping.semantics.label_fusion import voted
from agent3d_ros.sources.recording import Capture, Drops
from support.made_up import CABINET, LABELS, WALL, observed, wall_frame

FRAME = replace(wall_frame(2.6, front_m=2, stamp_s=1000.0), map_from_odom=np.eye(4))


def mapper_with(*interruptions):
    """It has one labelled frame. Each time that it fuses labels, the next interruption is called with it."""
    waiting = list(interruptions)

    def rule(*arguments):
        if waiting:
            waiting.pop(0)(mapper)
        return voted(*arguments)

    mapper = Mapper(load_settings(), LABELS, rule=rule, floors_z=[0])
    view = mapper.integrate(FRAME).view
    mapper.take(replace(observed(FRAME, WALL, CABINET), view=view))
    return mapper


def labelled_map():
    mapper = mapper_with()
    mapper.fuse_labels()
    return mapper


def test_a_snapshot_does_not_change_with_the_map():
    mapper = labelled_map()
    before = mapper.snapshot()
    revision = mapper.revision
    mapper.edit(Edit("remove", 0))
    assert [thing.label for thing in before.objects] == ["cabinet"]
    assert 0 in before.point_instances
    assert mapper.snapshot().objects == []
    assert mapper.revision > revision


def test_a_frame_that_comes_while_labels_are_fused_is_kept_and_so_are_the_labels():
    mapper = mapper_with(lambda mapper: mapper.integrate(wall_frame(stamp_s=1010.0, y=5)))
    mapper.fuse_labels()
    built = mapper.snapshot()
    assert built.points[:, 1].max() > 6
    assert [thing.label for thing in built.objects] == ["cabinet"]


def test_a_loop_closure_while_labels_are_fused_has_them_fused_again_in_the_new_place():
    jump = poses.from_euler([0.6, 0.5, 0])
    moved = replace(FRAME, map_from_camera=jump @ FRAME.map_from_camera, map_from_odom=jump, stamp_s=1001.0)
    repeats = []
    mapper = mapper_with(lambda mapper: mapper.integrate(moved), repeats.append)
    mapper.fuse_labels()
    (thing,) = mapper.snapshot().objects
    assert repeats == [mapper]
    assert thing.center[:2] == pytest.approx((2.6, 0.5), abs=0.05)


def test_blocks_stay_dirty_if_their_labelling_fails():
    mapper = mapper_with(lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        mapper.fuse_labels(only_new_views=True)
    mapper.fuse_labels(only_new_views=True)
    assert len(mapper.snapshot().objects) == 1


def test_with_nothing_new_there_is_no_new_revision():
    mapper = labelled_map()
    revision = mapper.revision
    mapper.fuse_labels()
    assert mapper.revision == revision


def test_warming_up_leaves_the_map_empty():
    mapper = Mapper(load_settings(), LABELS)
    mapper.warm_up()
    assert (len(mapper.geometry), mapper.revision, mapper.frames_used) == (0, 0, 0)


@pytest.mark.parametrize(("stamp_s", "time_s"), [(1500, 500), (3, LEAST_BREAK_S), (2e9, LEAST_BREAK_S)])
def test_a_later_visit_lies_after_the_stored_map_whatever_its_clock(stamp_s, time_s):
    clock = MapClock(mapper_with().snapshot())
    assert [clock.tick(stamp_s), clock.tick(stamp_s + 2)] == [time_s, time_s + 2]


def test_the_maps_time_goes_on_when_a_bag_loops():
    clock = MapClock(None)
    times_s = [clock.tick(stamp_s) for _ in range(3) for stamp_s in (100, 130)]
    assert np.diff(times_s).tolist() == [30, LEAST_BREAK_S, 30, LEAST_BREAK_S, 30]


def test_a_camera_that_lags_starts_no_lap_and_follows_the_other_into_the_next():
    clock = MapClock(None)
    frames = [(100, 0), (130, 0), (127, 1), (131, 0), (100, 0), (130, 1), (101, 1), (102, 0)]
    lap_s = 31 + LEAST_BREAK_S
    assert [clock.tick(*frame) for frame in frames] == [0, 30, 27, 31, lap_s, 30, lap_s + 1, lap_s + 2]


def queued(xs):
    """The indices of the frames that are left of those taken at these places."""
    queue = FrameQueue(Drops())
    for index, x in enumerate(xs):
        queue.put(Capture(index, poses.from_euler([x, 0, 0]), tuple))
    return [capture.stamp_s for capture, _ in iter(lambda: queue.take(0, tuple), None)]


def test_a_full_queue_skips_the_frame_that_is_most_like_the_next():
    assert queued([0] * BURST) == list(range(BURST))
    assert queued([0, 1, 2, 2.01, 3, 4, 5]) == [0, 1, 3, 4, 5, 6]
    assert len(queued(range(MAX_BACKLOG + 5))) == MAX_BACKLOG
