"""The ROS 2 nodes: thin shells around the core, and the only importers of rclpy."""

import os

# Before NumPy loads: its idle BLAS threads spin, and take a core from the other nodes.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
