from agent3d_ros.storage.map_files import checksum_of  # noqa: F401  FORWARD
