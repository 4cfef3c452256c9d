import numpy as np
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry

from agent3d_ros.sources.scans.renderer import Renderer
from support.ros import xyz_of
from support.scenes import room_mesh


def test_the_simulators_lidar_is_mapped_all_round_while_the_base_turns(probe, room_ply):
    odometry = probe.listen("/odom", Odometry, 1)
    commands = probe.node.create_publisher(Twist, "/cmd_vel", 10)
    probe.start("mapper", labeller="none", depth_topic="points")
    probe.simulate(source=room_ply, start="2.5,2,0", rate_hz=3, lidar_rings=32, lidar_columns=512, depth_topic="points")
    cloud = probe.map_with(lambda points: len(points) > 5000)
    assert np.ptp(xyz_of(cloud)[:, :2], axis=0).min() > 3.5  # it has not turned yet

    turn = Twist()
    turn.angular.z = 1.0
    while not odometry or abs(odometry[-1].pose.pose.orientation.z) < 0.8:
        commands.publish(turn)
        probe.pause(0.1)
    turned_s = odometry[-1].header.stamp.sec
    probe.until(lambda: probe.clouds[-1].header.stamp.sec > turned_s)
    assert np.mean(Renderer(room_mesh()).clearance(xyz_of(probe.clouds[-1])) < 0.06) > 0.98
