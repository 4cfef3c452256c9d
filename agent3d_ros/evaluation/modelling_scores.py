from agent3d_ros.evaluation.accuracy.modelling import run_metrics  # noqa: F401, I001  FORWARD
from agent3d_ros.evaluation.accuracy.modelling import summarise  # noqa: F401  FORWARD
