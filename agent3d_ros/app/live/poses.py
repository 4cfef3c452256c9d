from agent3d_ros.tracking.live_poses import Listener, LivePoses  # noqa: F401  FORWARD
