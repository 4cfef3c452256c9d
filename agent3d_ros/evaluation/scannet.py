from agent3d_ros.evaluation.metrics import mean_iou  # noqa: F401  FORWARD
from agent3d_ros.evaluation.truth.scannet import find_rooms  # noqa: F401  FORWARD
