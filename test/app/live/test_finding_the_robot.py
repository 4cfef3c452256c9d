"""A live mapper changes a stored map only once its frames are shown to fit it."""

import numpy as np
import pytest

from agent3d_ros import Agent3DError, load_map, map_history
from agent3d_ros.core.geometry import poses
from support.commands import contents
from support.frames import overlap, points_of, room_frames
from support.live import play, until
from support.places import DOORWAY, keep_out
from support.two_rooms import LOUNGE_STOP, captures, first_day, frames_of

pytestmark = pytest.mark.slow


def test_with_move_map_the_map_is_untouched_until_the_robot_is_found_and_is_then_in_its_frame(in_two_rooms, tmp_path):
    before = contents(tmp_path / "map")
    robot_from_map = poses.from_euler([3, -8, 0], yaw=1.0)
    mapper = in_two_rooms(align=True, move_map=True)
    play(mapper, room_frames()[::2])
    until(lambda: "seems to show another place" in mapper.problems["aligning"])
    with pytest.raises(Agent3DError, match="not found"):
        mapper.save(tmp_path / "map")
    assert contents(tmp_path / "map") == before

    mapper.load(tmp_path / "map", align=True)
    play(mapper, frames_of(turn=0.3), robot_from_map)
    until(lambda: not mapper.is_aligning and mapper.settled_stamp_s == mapper.fused_stamp_s)
    saved = mapper.save(tmp_path / "map")
    assert {thing.id for thing in saved.objects} == {thing.id for thing in first_day().objects}
    assert saved.changes == []
    for old, new in zip(first_day().objects, saved.objects, strict=True):
        assert new.box.center == pytest.approx(poses.apply(robot_from_map, np.array([old.center]))[0], abs=0.1)
        assert new.room == old.room
    assert [revision.kind for revision in map_history(tmp_path / "map")] == ["map", "mapper"]


@pytest.mark.parametrize("offset", [(1.1, 0, 0), (0, -1.1, 0), (0.25, 0.2, 0)])
def test_after_a_reboot_in_a_shifted_frame_nothing_is_gone_and_the_map_keeps_its_frame(in_two_rooms, tmp_path, offset):
    mapper = in_two_rooms()
    before = contents(tmp_path / "map")
    warned = False
    mapper.stop()  # so that the search of the whole map comes only at the end
    for capture in captures(frames_of(turn=0.3), 2e9, poses.from_euler(offset)):
        mapper._run.trial._due_s = 0
        mapper._integrate(capture, mapper._run)
        warned |= "not found" in mapper.problems["aligning"]
    mapper._save_changes(mapper._run)
    assert warned
    assert contents(tmp_path / "map") == before
    mapper._run.trial.search()
    mapper._end_trial_if_passed(mapper._run, None)
    saved = mapper.save(tmp_path / "map")
    assert (saved.changes, len(saved.rooms)) == ([], 2)
    for old, new in zip(first_day().objects, saved.objects, strict=True):
        assert new.box.center == pytest.approx(old.center, abs=0.1)
    assert mapper.map_from_robot @ poses.from_euler(offset) == pytest.approx(np.eye(4), abs=0.05)


def test_one_turn_finds_the_robot_and_an_undo_does_not_lose_it_but_a_new_guess_does(in_two_rooms, tmp_path):
    robot_from_map = poses.from_euler([3, -8, 0], yaw=1.0)
    mapper = in_two_rooms(align=True)
    play(mapper, frames_of(turn=0.3)[:10], robot_from_map)
    until(lambda: mapper.is_found)
    play(mapper, frames_of(turn=0.3)[10:13], robot_from_map)
    assert overlap(mapper.save(tmp_path / "map").points, points_of([*frames_of(), *frames_of(turn=0.3)])) > 0.97
    found = mapper.map_from_robot

    mapper.undo()
    mapper._run.trial.check_pause = 0
    mapper._run.trial.search = lambda: None
    play(mapper, frames_of(turn=0.3)[:4], robot_from_map)
    assert mapper.is_found
    assert np.array_equal(mapper.map_from_robot, found)

    mapper.guess_pose(poses.from_euler([*LOUNGE_STOP, 0]))
    assert mapper.is_lost and not mapper.is_found
    play(mapper, frames_of(turn=0.3)[:10])  # a localiser has taken the guess too, and is now in the map's frame
    until(lambda: mapper.is_found)
    assert np.array_equal(mapper.map_from_robot, np.eye(4))
    assert mapper.save(tmp_path / "map").changes == []


def test_frames_of_another_place_are_kept_apart(in_two_rooms, tmp_path):
    mapper = in_two_rooms()
    before = contents(tmp_path / "map")
    play(mapper, room_frames()[::2], far := poses.from_euler([40, 0, 0]))
    assert "too little that the map has" in mapper.problems["aligning"]
    assert mapper.snapshot().objects == first_day().objects
    mapper.stop()
    mapper.save_at_end()
    assert contents(tmp_path / "map") == before
    assert overlap(load_map(tmp_path / "map.apart").points, poses.apply(far, points_of(room_frames()[::2]))) > 0.9


def test_a_like_place_outside_the_map_does_not_move_the_map_and_leaves_its_keep_outs_unplaced(in_two_rooms):
    mapper = in_two_rooms()
    mapper.edit(keep_out(DOORWAY))
    assert mapper.unplaced_zones == ()
    play(mapper, frames_of(turn=0.3), poses.from_euler([40, 0, 0]))
    mapper._run.trial.search()
    assert mapper._run.trial.map_from_apart is None
    assert "align_map" in mapper.problems["aligning"]
    assert ([zone.name for zone in mapper.unplaced_zones], mapper.is_lost) == (["wet floor"], False)


def test_frames_that_were_let_in_at_the_end_of_the_path_are_taken_out_when_later_ones_disagree(in_two_rooms, tmp_path):
    mapper = in_two_rooms()
    frames = frames_of(turn=0.3)
    mapper.stop()
    for number, capture in enumerate(captures(frames[12:] + frames[:10], 2e9, poses.from_euler([0.5, 0, 0]))):
        mapper._integrate(capture, mapper._run)
        assert number or not mapper.is_aligning
    mapper._save_changes(mapper._run)
    mapper.save_at_end()
    stored = load_map(tmp_path / "map")
    assert np.array_equal(stored.points, first_day().points)
    assert (stored.objects, stored.changes, mapper.is_aligning) == (first_day().objects, [], True)
