from agent3d_ros.evaluation.accuracy.objects import bounds_of  # noqa: F401, I001  FORWARD
from agent3d_ros.evaluation.metrics import LEAST_IOU  # noqa: F401  FORWARD
from agent3d_ros.evaluation.metrics import box_iou  # noqa: F401  FORWARD
from agent3d_ros.evaluation.metrics import one_to_one  # noqa: F401  FORWARD
from agent3d_ros.evaluation.truth.boxes import checked_alignment  # noqa: F401  FORWARD
from agent3d_ros.evaluation.truth.boxes import read_boxes  # noqa: F401  FORWARD
