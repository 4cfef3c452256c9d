"""The Fast DDS profile that the nodes run with."""

import os

from agent3d_ros.core.files.locations import CONFIG

OLD_VARIABLE, NEW_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"


def use_large_buffers() -> None:
    """Call before `rclpy.init`: without them Fast DDS loses or delays images. A user's own profile stands."""
    if not {OLD_VARIABLE, NEW_VARIABLE} & os.environ.keys():
        profile = "fastdds_localhost.xml" if _is_kept_to_localhost() else "fastdds.xml"
        # Kilted warns of the old name, and given both it reads the file twice and logs errors.
        is_old = os.environ.get("ROS_DISTRO", "jazzy") in ("humble", "iron", "jazzy")
        os.environ[OLD_VARIABLE if is_old else NEW_VARIABLE] = str(CONFIG / profile)


def _is_kept_to_localhost() -> bool:
    """Humble then adds a loopback transport to the profile's, and a UDP one of ours would stay open to the network."""
    return os.environ.get("ROS_LOCALHOST_ONLY") == "1"
