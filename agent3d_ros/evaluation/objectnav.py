from agent3d_ros.evaluation.truth.objectnav import open_storey  # noqa: F401, I001  FORWARD
from agent3d_ros.evaluation.truth.objectnav import read_episodes  # noqa: F401  FORWARD
