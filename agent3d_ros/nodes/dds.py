"""The Fast DDS profile that the nodes run with."""

import os

from agent3d_ros.core.files import CONFIG


def use_large_buffers() -> None:
    """Call before `rclpy.init`: without them Fast DDS loses or delays images. A user's own profile stands."""
    if not {"FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"} & os.environ.keys():
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(CONFIG / "fastdds.xml")
