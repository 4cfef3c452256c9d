from agent3d_ros.evaluation.driving.safety import TRIALS  # noqa: F401, I001  FORWARD
from agent3d_ros.evaluation.driving.safety import hall_with  # noqa: F401  FORWARD
from agent3d_ros.evaluation.driving.safety import run_trial  # noqa: F401  FORWARD
