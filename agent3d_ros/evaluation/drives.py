from agent3d_ros.evaluation.truth.drives import PERIOD_S  # noqa: F401, I001  FORWARD
from agent3d_ros.evaluation.truth.drives import BASE_FROM_CAMERA  # noqa: F401  FORWARD
from agent3d_ros.evaluation.truth.drives import CAMERA  # noqa: F401  FORWARD
from agent3d_ros.evaluation.truth.drives import bases_along  # noqa: F401  FORWARD
from agent3d_ros.evaluation.truth.drives import film  # noqa: F401  FORWARD
from agent3d_ros.evaluation.truth.drives import localised  # noqa: F401  FORWARD
from agent3d_ros.evaluation.truth.drives import loop_closed  # noqa: F401  FORWARD
