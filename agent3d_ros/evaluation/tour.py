from agent3d_ros.evaluation.benchmarks.camera_lap import RATE_HZ  # noqa: F401, I001  FORWARD
from agent3d_ros.evaluation.benchmarks.camera_lap import camera_messages  # noqa: F401  FORWARD
from agent3d_ros.evaluation.benchmarks.camera_lap import render_lap  # noqa: F401  FORWARD
from agent3d_ros.evaluation.benchmarks.camera_lap import write_bag  # noqa: F401  FORWARD
