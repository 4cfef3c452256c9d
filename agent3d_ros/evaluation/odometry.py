from agent3d_ros.evaluation.accuracy.odometry import path_error_m  # noqa: F401  FORWARD
