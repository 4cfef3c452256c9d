from agent3d_ros.tracking.loop_closure.corrections import CorrectionFollowing  # noqa: F401  FORWARD
from agent3d_ros.tracking.registration.depth_test import DepthTolerance  # noqa: F401  FORWARD
