from agent3d_ros.evaluation.accuracy.rooms import drawn  # noqa: F401, I001  FORWARD
from agent3d_ros.evaluation.accuracy.rooms import precision_and_recall  # noqa: F401  FORWARD
