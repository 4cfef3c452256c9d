import numpy as np
import pytest

from agent3d_ros.core.geometry import poses
from agent3d_ros.tracking.registration.global_registration import are_alike, guesses
from agent3d_ros.tracking.registration.icp import FINE, ROUGH, SeenCloud, refined
from support.box_room import are_near

OUTLINE = np.array([(0, 0), (2.4, 0), (2.4, 0.8), (1, 0.8), (1, 1.6), (0, 1.6), (0, 0)])


def l_shaped_room():
    """Its walls and its floor, which is at z = 0."""
    foot = np.vstack([np.linspace(a, b, 16) for a, b in zip(OUTLINE[:-1], OUTLINE[1:], strict=True)])
    walls = [(x, y, z) for x, y in foot for z in np.arange(0.1, 1.4, 0.15)]
    floor = [(x, y, 0) for x in np.arange(0, 2.4, 0.15) for y in np.arange(0, 1.6, 0.15) if x < 1 or y < 0.8]
    return np.array(walls + floor)


def seen_from_within(room, move):
    points = poses.apply(move, room)
    return SeenCloud(points, poses.apply(move, np.array([[0.5, 0.4, 0.7]])) - points)


@pytest.mark.parametrize("seed", range(3))
def test_a_room_is_found_at_any_place_heading_and_height(seed):
    rng = np.random.default_rng(seed)
    true = poses.from_euler(rng.uniform(-20, 20, 3), yaw=rng.uniform(-3, 3))
    room = l_shaped_room()
    guess = guesses(room, 0.0, poses.apply(true, room), true[2, 3])[0]
    source, target = seen_from_within(room, np.eye(4)), seen_from_within(room, true)
    points = source.oriented(1000)
    assert are_near(refined(points, target, refined(points, target, guess, ROUGH), FINE), true, 0.02, 0.01)


def test_a_bare_floor_gives_no_guess():
    room = l_shaped_room()
    assert guesses(room[room[:, 2] == 0], 0.0, room, 0.0) == []


def test_two_guesses_are_alike_only_where_they_put_the_cloud_in_one_place():
    turned = poses.from_euler([0, 0, 0], yaw=0.1)
    assert are_alike(np.eye(4), turned, np.array([1.0, 0, 0]))
    assert not are_alike(np.eye(4), turned, np.array([10.0, 0, 0]))
