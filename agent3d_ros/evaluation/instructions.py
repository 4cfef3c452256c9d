from agent3d_ros.evaluation.driving.instructions import Task  # noqa: F401, I001  FORWARD
from agent3d_ros.evaluation.driving.instructions import TaskPlace  # noqa: F401  FORWARD
from agent3d_ros.evaluation.driving.instructions import places_of  # noqa: F401  FORWARD
