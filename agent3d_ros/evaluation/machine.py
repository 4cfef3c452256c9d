from agent3d_ros.evaluation.benchmarks.timing import hardware  # noqa: F401, I001  FORWARD
from agent3d_ros.evaluation.benchmarks.timing import peak_memory_gb  # noqa: F401  FORWARD
