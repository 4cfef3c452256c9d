from agent3d_ros.evaluation.accuracy.objects import BUILDING  # noqa: F401, I001  FORWARD
from agent3d_ros.evaluation.truth.boxes import BoxedScene  # noqa: F401  FORWARD
from agent3d_ros.evaluation.truth.boxes import placed_boxes  # noqa: F401  FORWARD
from agent3d_ros.evaluation.truth.objects import same_kind  # noqa: F401  FORWARD
