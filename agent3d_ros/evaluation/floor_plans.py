from agent3d_ros.evaluation.truth.floor_plans import TruePlan  # noqa: F401  FORWARD
