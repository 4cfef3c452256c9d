"""A scan of several storeys is taller than a room, and often taller than it is wide."""

from functools import cache

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.opening import open_source
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.sources.scans.upright import AXES, upright_scan
from support.paths import needs_data, scannet
from support.scenes import room_mesh

GREY = (0.5, 0.5, 0.5)


def stacked(rooms, storey_m):
    shifts = ([*-np.median(room.vertices[:, :2], axis=0), i * storey_m] for i, room in enumerate(rooms))
    return merge([room.moved(poses.from_euler(shift)) for room, shift in zip(rooms, shifts, strict=True)])


@cache
def real_room(number):
    return open_source(scannet(f"scene{number}_00"), load_settings(up="z")).mesh


@pytest.mark.parametrize(("count", "storey_m", "axis"), [(2, 2.6, "z"), (2, 4.2, "y"), (3, 3.0, "z"), (2, 3.0, "-x")])
def test_storeys_with_no_ceilings_are_set_upright(count, storey_m, axis):
    turn = poses.invert(poses.level(AXES[axis]))
    building = stacked([room_mesh()] * count, storey_m).moved(turn)
    assert np.allclose((upright_scan(building, "auto", "z") @ turn)[2], [0, 0, 1, 0])


def test_a_small_floor_just_over_a_ceiling_is_no_furniture():
    walls = [shapes.box((0, 3), y, (0, 2.4), GREY) for y in ((-0.05, 0), (3, 3.05))]
    walls += [shapes.box(x, (0, 3), (0, 2.4), GREY) for x in ((-0.05, 0), (3, 3.05))]
    sheets = [shapes.sheet(np.array([[(x, y, z) for y in (0, 3)] for x in (0, 3)]), GREY) for z in (0.0, 2.4)]
    building = stacked([merge([*walls, *sheets])] * 2, 2.9)
    assert Scan(building, np.eye(4)).floors_z == pytest.approx([0, 2.9], abs=0.02)


@needs_data
@pytest.mark.parametrize("rooms", [("0006", "0006"), ("0003", "0008"), ("0009", "0470", "0001")])
def test_real_rooms_above_one_another_stay_upright(caplog, rooms):
    building = stacked(list(map(real_room, rooms)), 3.2)
    assert np.array_equal(upright_scan(building, "auto", "z"), np.eye(4))
    assert caplog.text == ""


@needs_data
def test_a_real_room_above_itself_has_two_floors():
    lower_z, upper_z = Scan(stacked([real_room("0006")] * 2, 3.2), np.eye(4)).floors_z
    assert upper_z - lower_z == pytest.approx(3.2, abs=0.05)
