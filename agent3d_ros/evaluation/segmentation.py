from agent3d_ros.evaluation.accuracy.segmentation import score_map  # noqa: F401  FORWARD
