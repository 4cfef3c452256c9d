from agent3d_ros.navigation.running_map import RunningMap, RunningMapper  # noqa: F401  FORWARD
