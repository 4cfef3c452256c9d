"""A map's standing keep-outs bind the planner and the gate, also when they are drawn during a run."""

import numpy as np
import pytest

from agent3d_ros import Edit, Reasoner, edit_map, load_settings
from agent3d_ros.app.do import do_with
from agent3d_ros.app.revising import save_map
from agent3d_ros.app.robot.run import RobotRun
from agent3d_ros.app.robot.simulators import mesh_robot
from agent3d_ros.mapping.objects.edits import edited
from agent3d_ros.navigation.robot import NewBan
from agent3d_ros.navigation.search.known_places import SpotPolicy
from agent3d_ros.navigation.search.loop import NavigationGoal
from agent3d_ros.navigation.tasks.exploring import drive_to
from agent3d_ros.scene.paths import every_cm
from agent3d_ros.scene.rooms.places import zone_from
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.storage.zone_watch import ZoneWatch
from support.places import DOORWAY, keep_out, rectangle, with_keep_out
from support.robots import CELLS, OPEN, Steered, navigator_at
from support.two_rooms import FURNISHED, first_day, mesh_of, the

RADIUS_M = 0.18
POOL = zone_from(0, "pool", rectangle(2.5, 1, 3.2, 3), keep_out=True)


def deepest_m(zone, path):
    return max(map(zone.depth_m, every_cm(np.array(path))))


def go_to(spot, navigator):
    goal = NavigationGoal(navigator, 20, lambda stop: None)
    return goal.result(goal.pursue(lambda: SpotPolicy(navigator, np.array(spot), "the spot")))


def test_searches_and_exploring_keep_the_whole_base_out_of_a_keep_out_and_cross_other_zones():
    navigator = navigator_at(1, 2, zones=lambda: [POOL])
    assert go_to((4.5, 2), navigator).found
    drive_to(np.array([1.0, 2.0]), 0.0, navigator, 0.2)
    assert deepest_m(POOL, navigator.robot.trail) < -RADIUS_M
    area = zone_from(0, "area", POOL.outline)
    assert deepest_m(area, go_to((4.5, 2), navigator_at(1, 2, zones=lambda: [area])).path) > 0


def test_a_base_in_a_keep_out_leaves_it_by_the_shortest_way():
    result = go_to((4.5, 2), navigator_at(2.6, 2, zones=lambda: [POOL]))
    assert result.found and deepest_m(POOL, result.path) < 0.15


def test_one_that_is_taken_away_holds_until_the_run_ends():
    zones = [POOL]
    navigator = navigator_at(1, 2, zones=lambda: zones)
    assert navigator.forbidden.any()
    zones.clear()
    assert deepest_m(POOL, go_to((4.5, 2), navigator).path) < -RADIUS_M


def test_the_gate_stops_a_base_that_another_program_steers_for_a_new_one():
    base = Steered()
    news = []
    base.gate.use_map(OPEN, CELLS[..., 0] < 0, lambda: bool(news))
    assert base.allows(1.2, 2)
    news.append(POOL)
    with pytest.raises(NewBan):
        base.allows(1.2, 2)


def test_a_plan_gives_no_pose_behind_a_keep_out():
    shut = with_keep_out(first_day(), DOORWAY)
    free, kept_out = (Reasoner(built).plan("Go to the bed")[0] for built in (first_day(), shut))
    assert free.reachable and free.pose[0] > 4.2
    assert not kept_out.reachable and kept_out.pose[0] < 4
    assert shut.zones[0].depth_m(kept_out.pose[:2]) < -RADIUS_M


@pytest.mark.parametrize("task", ["Go to the dock", "Go charge yourself"])
def test_a_plan_gives_a_named_places_pose_unless_a_keep_out_shuts_it_off(task):
    built = edited(first_day(), [Edit("place", text="dock", points=(5.4, 2.3, 1))])
    (free,), (kept_out,) = (Reasoner(each).plan(task) for each in (built, with_keep_out(built, DOORWAY)))
    assert free.reachable and free.pose == pytest.approx((5.4, 2.3, 1), abs=0.1)
    assert not kept_out.reachable and kept_out.pose[0] < 4


def run_in_two_rooms(known, zones=tuple):
    settings = load_settings(start="1.2,2,0", labeller="none")
    return RobotRun(mesh_robot(Scan(mesh_of(FURNISHED), np.eye(4)), settings), settings, known, zones=zones)


def test_an_order_does_not_set_out_for_what_a_keep_out_shuts_off():
    known = with_keep_out(first_day(), DOORWAY)
    result = do_with(run_in_two_rooms(known), f"Go to object {the('bed', known).id}", {})
    assert not result.done and result.length_m == 0
    assert "keeps away from the keep-out 'wet floor'" in result.message


@pytest.mark.slow
def test_one_that_is_drawn_in_the_stored_map_ahead_of_a_driving_base_is_driven_round(tmp_path):
    save_map(first_day(), tmp_path / "map")
    watch = ZoneWatch(tmp_path / "map")

    def zones():
        if not watch() and run.navigation.navigator.robot.trail[-1][0] > 1.4:
            edit_map(tmp_path / "map", keep_out(rectangle(2.1, 1.7, 2.4, 2.3)))
        return watch()

    run = run_in_two_rooms(first_day(), zones)
    result = go_to((3.2, 2), run.navigation.navigator)
    assert result.found and deepest_m(watch()[0], result.path) < -RADIUS_M
