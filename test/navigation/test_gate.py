"""The gate's parts, on a few made-up readings."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent3d_ros import load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.occupancy import FREE, Occupancy
from agent3d_ros.navigation.motion.goal_streamer import GoalStreamer
from agent3d_ros.navigation.robot import NotStarted, StaleSensors, Stuck, Trespass
from agent3d_ros.navigation.safety.floor_evidence import FloorEvidence, blind_radius_m, spots_around
from agent3d_ros.navigation.safety.frozen_sensors import FrozenCamera
from agent3d_ros.navigation.safety.gate import SafetyGate
from agent3d_ros.navigation.safety.laser import Sweep
from agent3d_ros.navigation.safety.pose_jumps import ANY_BASE, Pose
from agent3d_ros.navigation.safety.watchdog import Watchdog
from agent3d_ros.scene.paths import GridPlanner, every_cm
from agent3d_ros.simulators.faults import with_depth_faults
from agent3d_ros.simulators.mesh_robot import GATE_CAMERA
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.scans.renderer import Renderer
from support.scenes import room_mesh

RENDERER = Renderer(room_mesh())
OPEN = Occupancy(np.full((100, 120), FREE, np.int8), np.zeros(2), 0.0)
CELLS = OPEN.position(*np.indices(OPEN.cells.shape))
MOUNT = poses.look([0, 0, 1.2], 0, 0.25)


def frame_at(x, y=2.0, yaw=0.0):
    return RENDERER.render(poses.from_euler([x, y, 0], yaw=yaw) @ MOUNT, GATE_CAMERA)


def sweep_of(ranges_m, base=None, mount=None, step_rad=math.tau / 360):
    base, mount = (np.eye(4) if pose is None else pose for pose in (base, mount))
    return Sweep(np.broadcast_to(ranges_m, 360).astype(float), -math.pi, step_rad, 0.1, 8.0, mount, base)


class Steered:
    """A gate on a base that the test moves, with a tenth of a second between calls."""

    def __init__(self, banned=None):
        self.time_s = 0.0
        self.gate = SafetyGate(load_settings(), ANY_BASE, Watchdog(), lambda: self.time_s, start_is_clear=True)
        self.move(1, 2)
        self.gate.begin_drive(0.0)
        self.gate.use_map(OPEN, np.zeros(OPEN.cells.shape, bool) if banned is None else banned)

    def move(self, x, y, yaw=0.0):
        self.time_s += 0.1
        self.base = poses.from_euler([x, y, 0], yaw=yaw)
        self.gate.see_pose(Pose(np.eye(4), self.base, self.time_s))
        self.gate.see_frame(frame_at(x, y, yaw))

    def allows(self, *goal):
        return self.gate.allows(every_cm(np.array([self.base[:2, 3], goal])))


@pytest.mark.parametrize(
    ("range_m", "allowed"),
    [
        (math.inf, True),
        (9, True),
        (3, True),
        (0.5, False),
        (0.15, False),
        (-math.inf, False),
        (math.nan, False),
        (0, False),
        (0.05, False),
    ],
)
def test_only_a_range_beyond_the_way_is_clear(range_m, allowed):
    steered = Steered()
    steered.gate.see_laser(sweep_of(range_m, steered.base))
    assert steered.allows(1.45, 2) == allowed


def test_a_laser_that_is_blind_ahead_holds_the_base_and_one_that_stays_empty_ends_the_run():
    steered, ranges_m = Steered(), np.full(360, 3.0)
    ranges_m[140:220] = math.nan
    steered.gate.see_laser(sweep_of(ranges_m, steered.base))
    assert not steered.allows(1.45, 2)
    steered.gate.see_laser(sweep_of(math.nan, steered.base))
    steered.time_s += 6
    with pytest.raises(StaleSensors, match="laser measures nothing"):
        steered.allows(1.45, 2)


@given(st.floats(-3, 3), st.sampled_from([0, math.pi]), st.sampled_from([1, -1]), st.integers(0, 359))
def test_a_laser_clears_up_to_its_hits_however_it_is_mounted(yaw, roll, sense, ray):
    ranges_m = np.full(360, math.nan)
    ranges_m[ray] = 2
    sweep = sweep_of(ranges_m, mount=poses.from_euler([0, 0, 0], roll=roll, yaw=yaw), step_rad=sense * math.tau / 360)
    (hit,) = sweep.hits(0.18)
    assert sweep.clears(np.array([0.9 * hit, 1.1 * hit, -0.9 * hit])).tolist() == [True, False, False]


def test_a_base_that_another_program_steers_may_turn_before_a_wall_but_not_drive_at_it():
    steered = Steered()

    def allows(x):
        steered.move(x, 2)
        steered.gate.see_laser(sweep_of(np.where(np.arange(360) == 180, 1.45 - x, math.inf), steered.base))
        return steered.gate.allows(np.array([(1.0, 2.3)]))

    assert [allows(1), allows(1)] == [True, True]
    assert [allows(1.05), allows(1.05)] == [False, False]


def test_the_real_motion_is_judged_against_the_bans_even_backwards():
    steered = Steered(banned=CELLS[..., 0] < 0.6)
    assert steered.allows(1.45, 2)
    steered.move(0.96, 2)
    with pytest.raises(Trespass):
        steered.allows(1.45, 2)


def test_evidence_begins_past_the_blind_zone_and_ends_at_a_thing():
    evidence, frame = FloorEvidence(load_settings()), frame_at(2.5, 3.5, -math.pi / 2)
    evidence.add_seen(frame, 0.0)
    assert blind_radius_m(frame, np.array([2.5, 3.5]), 0.0) == pytest.approx(0.97, abs=0.03)
    spots = np.array([(2.5, y) for y in (3.0, 2.45, 2.0, 0.2)])
    assert evidence.holds(spots).tolist() == [False, True, True, False]
    assert evidence.bears(spots).tolist() == [False, False, True, False]


@given(st.lists(st.tuples(st.floats(-30, 30), st.floats(-30, 30)), min_size=1, max_size=4))
def test_evidence_stays_in_its_place_as_its_grid_grows(centers):
    evidence = FloorEvidence(load_settings())
    for center in np.array(centers):
        evidence.add(spots_around(center, 0.4))
    assert evidence.bears(np.array(centers)).all()
    assert not evidence.holds(np.array([(31.0, -31.0)])).any()


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("step", [(0.05, 0), (0, 0.08)])
def test_a_frozen_picture_is_told_from_a_live_one_even_under_new_noise(noise, step):
    settings, rng = load_settings(depth_noise=noise, depth_holes=3 * noise), np.random.default_rng(0)
    live, frozen, first = FrozenCamera(), FrozenCamera(), frame_at(2, 2.6, -0.6)
    for i in range(9):
        frame = frame_at(2 + i * step[0], 2.6, -0.6 + i * step[1])
        for watcher, shown in ((live, frame), (frozen, first)):
            noisy = replace(shown, depth_m=with_depth_faults(shown.depth_m, settings, rng))
            watcher.is_new(noisy, frame.map_from_camera)
        assert not live.is_frozen
    assert frozen.is_frozen


def test_bare_floor_that_looks_the_same_all_round_is_no_frozen_picture():
    settings, rng, watcher = load_settings(depth_noise=0.003), np.random.default_rng(0), FrozenCamera()
    floor = Renderer(shapes.box((-20, 20), (-20, 20), (-0.1, 0), (1, 1, 1)))
    for yaw in np.arange(0, math.tau, 0.2):
        frame = floor.render(poses.from_euler([0, 0, 0], yaw=yaw) @ MOUNT, GATE_CAMERA)
        noisy = replace(frame, depth_m=with_depth_faults(frame.depth_m, settings, rng))
        assert watcher.is_new(noisy, frame.map_from_camera)


class Goals(list):
    send = list.append

    def state(self, map_from_base):
        return "under way"

    def abandon(self, map_from_base):
        self.append(None)


def test_each_goal_lies_on_the_path_within_half_a_metre_and_a_base_that_stands_is_given_up():
    steered, goals = Steered(), Goals()
    leash = GoalStreamer(goals, np.array([(1.0, 2), (3, 2)]), 0.0, patience_s=3)
    for x in np.arange(1, 2, 0.05):
        steered.move(x, 2)
        leash.has_arrived(steered.base, steered.gate, 0.1)
        assert 0.3 < goals[-1][0, 3] - x <= 0.45
    for again, error in ((leash, Stuck), (GoalStreamer(goals, np.array([(1.95, 2), (3, 2)]), 0.0, 3), NotStarted)):
        with pytest.raises(error):
            again.has_arrived(steered.base, steered.gate, 0.1)
            again.has_arrived(steered.base, steered.gate, 3.1)


def test_a_goal_that_is_called_reached_too_soon_is_sent_again():
    steered, goals = Steered(), Goals()
    leash = GoalStreamer(goals, np.array([(1.0, 2), (3, 2)]), 0.0, patience_s=3)
    for state, sent in (("under way", 1), ("under way", 1), ("reached", 2)):
        goals.state = lambda pose, state=state: state
        assert not leash.has_arrived(steered.base, steered.gate, 0.1)
        assert len(goals) == sent


@given(st.floats(1.1, 2.9), st.floats(1.1, 3.9))
def test_a_base_within_a_ban_takes_the_shortest_way_out_and_stays_out(x, y):
    banned = ((CELLS > 1) & (CELLS < (3, 4))).all(axis=-1)
    path = every_cm(GridPlanner(OPEN, np.array([x, y]), 0.18, 0.15, banned).path_to(np.array([5.0, 2.5])))
    is_inside = banned[OPEN.index(path)]
    assert is_inside.sum() / 100 < min(x - 1, 3 - x, y - 1, 4 - y) + 0.25
    assert not is_inside[is_inside.argmin() + 10 :].any()
