from agent3d_ros.evaluation.accuracy.flat_questions import generate_questions  # noqa: F401  FORWARD
