from agent3d_ros.evaluation.accuracy.geometry import flat_drive  # noqa: F401, I001  FORWARD
from agent3d_ros.evaluation.accuracy.geometry import map_geometry as mapped  # noqa: F401  FORWARD
from agent3d_ros.evaluation.accuracy.geometry import with_noise  # noqa: F401  FORWARD
from agent3d_ros.evaluation.metrics import percent_near  # noqa: F401  FORWARD
from agent3d_ros.evaluation.truth.drives import EDGE_X  # noqa: F401  FORWARD
from agent3d_ros.evaluation.truth.drives import FALLS_M  # noqa: F401  FORWARD
from agent3d_ros.evaluation.truth.drives import ledge  # noqa: F401  FORWARD
