from agent3d_ros.tracking.trusted_poses import verdict_on, with_poses  # noqa: F401  FORWARD
