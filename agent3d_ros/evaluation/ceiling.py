from agent3d_ros.evaluation.truth.ceiling import TrueLabels  # noqa: F401  FORWARD
