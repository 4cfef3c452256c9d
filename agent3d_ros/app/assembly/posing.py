from agent3d_ros.tracking.trusted_poses import pose_verdict as verdict_on  # noqa: F401  FORWARD
from agent3d_ros.tracking.trusted_poses import with_poses  # noqa: F401  FORWARD
