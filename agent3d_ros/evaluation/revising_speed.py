from agent3d_ros.evaluation.benchmarks.timing import size_of  # noqa: F401  FORWARD
