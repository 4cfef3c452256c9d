from agent3d_ros.evaluation.truth.question_files import read_entries  # noqa: F401  FORWARD
