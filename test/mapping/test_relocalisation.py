"""One turn on the spot in a row of like offices."""

from functools import cache

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.view import View
from agent3d_ros.mapping.alignment import DoesNotFit
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.mapping.relocalisation import Ambiguous, FirstGuess, Relocaliser
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.tracking.registration.look_alikes import LookAlikes
from support.box_room import are_near, box_lap
from support.two_rooms import CAMERA, LABELS, captures

RED, GREEN, BLUE = 0.1 + 0.7 * np.eye(3)
DESK = (0.2, 2.0), (0, 0.8), (0, 0.8)
SHELF = (3.5, 4), (1.2, 2.8), (0, 1.8)
BIN = (0.3, 0.8), (2.4, 2.9), (0, 0.6)
VISIT_FROM_ROOM = poses.from_euler([-7, 3, 0], yaw=2.2)
NEXT_DOOR = poses.from_euler([4.2, 0, 0])


def turn_in(things, heading=0.0):
    sides = [((0, 4), (-0.1, 0)), ((0, 4), (3, 3.1)), ((-0.1, 0), (0, 3)), ((4, 4.1), (0, 3))]
    parts = [shapes.box(*side, (0, 2.4), (0.8, 0.8, 0.8)) for side in sides]
    parts.append(shapes.box((0, 4), (0, 3), (-0.1, 0), (0.5, 0.5, 0.5)))
    renderer = Renderer(merge([*parts, *(shapes.box(*box, color) for box, color in things)]))
    return [renderer.render(poses.look([1.8, 1.7, 1.2], heading + i * np.pi / 4, 0.3), CAMERA) for i in range(8)]


def map_of(*turns):
    mapper = Mapper(load_settings(), LABELS)
    for number, (frames, move) in enumerate(turns):
        for capture in captures(frames, 1000 * number, move):
            mapper.integrate(capture.frame())
    return mapper.snapshot()


@cache
def visit(desk=tuple(RED), more=()):
    return map_of((turn_in([(DESK, desk), (SHELF, BLUE), *more], heading=0.3), VISIT_FROM_ROOM))


@cache
def offices(count):
    frames = turn_in([(DESK, RED), (SHELF, BLUE)])
    return Relocaliser(map_of(*[(frames, np.eye(4)), (frames, NEXT_DOOR)][:count]))


def guess_of(x, y, yaw):
    return FirstGuess(poses.from_euler([x, y, 0], yaw=yaw), VISIT_FROM_ROOM @ poses.from_euler([1.8, 1.7, 0]))


def test_one_turn_is_found_though_a_thing_has_come():
    found = offices(1).find(visit(more=((BIN, tuple(GREEN)),)))
    assert are_near(found @ VISIT_FROM_ROOM, np.eye(4), 0.04, 0.01)


def test_a_room_of_the_same_shape_with_another_desk_is_refused_even_with_a_first_guess():
    with pytest.raises(DoesNotFit, match="another place"):
        offices(1).find(visit(desk=tuple(GREEN)), guess_of(1.8, 1.7, 0))


@pytest.mark.parametrize("guess", [None, guess_of(20, 0, 0), guess_of(1.8, 1.7, np.pi)], ids=["none", "far", "turned"])
def test_two_like_rooms_are_refused_unless_a_guess_is_near_one(guess):
    with pytest.raises(Ambiguous):
        offices(2).find(visit(), guess)


@pytest.mark.parametrize("door", [np.eye(4), NEXT_DOOR], ids=["first", "second"])
def test_a_rough_first_guess_chooses_between_like_rooms(door):
    found = offices(2).find(visit(), guess_of(door[0, 3] + 2.5, 1.2, 0.4))
    assert are_near(found @ VISIT_FROM_ROOM, door, 0.04, 0.01)


def test_a_map_with_no_photos_is_searched_by_shape():
    stored = map_of((turn_in([(DESK, RED), (SHELF, BLUE)]), np.eye(4))).without_photos()
    assert are_near(Relocaliser(stored).find(visit()) @ VISIT_FROM_ROOM, np.eye(4), 0.04, 0.01)


def test_one_view_that_looks_like_a_stored_one_gives_a_guess():
    lap = box_lap()
    (later,) = captures(lap[3:4], 0, VISIT_FROM_ROOM)
    guesses = list(LookAlikes([View.of(frame) for frame in lap[::4]]).guesses([View.of(later.frame())]))
    assert any(are_near(guess @ later.map_from_camera, lap[3].map_from_camera, 0.1, 0.05) for guess in guesses)
