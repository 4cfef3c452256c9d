"""Places and zones on the mapper's topics, a keep-out that is drawn while the planner drives, and a patrol."""

import numpy as np
import pytest
from nav_msgs.msg import OccupancyGrid
from rclpy.action import ActionServer

from agent3d_ros import load_map
from agent3d_ros.action import Do, Skill
from agent3d_ros.app.revising import save_map
from agent3d_ros.msg import Places
from agent3d_ros.navigation.planar import yaw_of
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.srv import EditMap, LoadMap
from support.places import DOORWAY, rectangle
from support.ros_base import Base, matrix
from support.two_rooms import FURNISHED, first_day, mesh_of

FLAT = Scan(mesh_of(FURNISHED), np.eye(4))


def test_a_keep_out_that_the_mapper_is_given_is_published_and_stops_a_run(probe, tmp_path):
    for name in ("live", "known"):
        save_map(first_day(), tmp_path / name)
    places = probe.listen("/agent3d/places", Places)
    masks = probe.listen("/agent3d/keep_out_mask", OccupancyGrid)
    base = Base(probe, "cmd_vel")
    probe.start(
        "mapper", labeller="none", map_path=tmp_path / "live", color_topic="/silent/color", depth_topic="/silent/depth"
    )
    own = {"labeller": "none", "poses": "given", "allow_motion": True, "driver": "cmd_vel", "sensor_timeout_s": 60}
    probe.start("planner", known_map=tmp_path / "known", max_speed_m_s=0.3, max_steps=4, **own)
    probe.until(lambda: places and masks, 180)
    assert probe.call("edit_map", EditMap, action="place", text="dock", points=[2.0, 2.0, 1.5]).success
    (dock,) = probe.until(lambda: places[-1].places)
    assert (dock.name, dock.pose.position.x, yaw_of(matrix(dock.pose))) == ("dock", 2, pytest.approx(1.5))
    assert not any(masks[-1].data)

    base.put(FLAT, "0.6,1.95,0")
    handle = probe.send(Do, instruction="Go to the bed")
    probe.until(lambda: base.driven_m > 0.1, 180)
    zone = {"action": "zone", "text": "wet floor", "points": DOORWAY.ravel().tolist(), "keep_out": True}
    assert probe.call("edit_map", EditMap, **zone).success
    assert not probe.result(handle).done
    assert max(x for x, _ in base.trail) < DOORWAY[:, 0].min() - 0.18
    assert (
        "keeps away from the keep-out 'wet floor'" in probe.result(probe.send(Do, instruction="Go to the bed")).message
    )

    grid = masks[-1].info
    cells = np.argwhere(np.reshape(masks[-1].data, (grid.height, grid.width)) == 100)[:, ::-1]
    spots = (cells + 0.5) * grid.resolution + matrix(grid.origin)[:2, 3]
    assert np.allclose([spots.min(axis=0), spots.max(axis=0)], DOORWAY[::2], atol=0.03)
    assert [each.keep_out for each in load_map(tmp_path / "live").zones] == [True]

    assert probe.call("align_map", LoadMap).success
    probe.until(lambda: [each.storey for each in places[-1].zones] == [-1])
    base.put(FLAT, "0.6,1.95,0")
    lost = probe.result(probe.send(Do, instruction="Go to the dresser"))
    assert (lost.code, base.driven_m) == (Do.Result.NOT_READY, 0) and "may lie anywhere" in lost.message


def test_a_patrol_of_a_zone_updates_the_mappers_map_and_the_dock_skill_gets_its_place(probe, room_ply):
    calls = []

    def dock(handle):
        calls.append(handle.request)
        handle.succeed()
        return Skill.Result(success=True)

    skill = ActionServer(probe.node, Skill, "/agent3d/skills/dock", dock)
    places = probe.listen("/agent3d/places", Places)
    probe.simulate(source=room_ply, start="2.5,3.3,-1.5", rate_hz=1, speed_m_s=2)
    probe.start_true("mapper")
    probe.start("planner", allow_motion=True, start_is_clear=True, sensor_timeout_s=60)
    probe.until(lambda: probe.clouds and probe.clouds[-1].width, 180)
    corners = rectangle(2, 2, 3, 3.6).ravel().tolist()
    assert probe.call("edit_map", EditMap, action="zone", text="nook", points=corners).success
    assert probe.call("edit_map", EditMap, action="place", text="dock", points=[2.5, 2.6, -1.5]).success
    probe.until(lambda: places and places[-1].places)
    result = probe.result(probe.send(Do, instruction="Patrol the nook, then go charge yourself"))
    skill.destroy()

    assert result.done and [step.kind for step in result.steps] == ["patrol", "dock"], result.message
    assert "Patrolled 1 of 1 room. No change was seen." in result.message
    assert "The mapper's map is updated." in result.message
    (pose,) = (matrix(call.box_pose) for call in calls)
    assert (*pose[:2, 3], yaw_of(pose)) == pytest.approx((2.5, 2.6, -1.5))
