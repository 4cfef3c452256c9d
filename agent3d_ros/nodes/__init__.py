"""The ROS 2 nodes: thin shells around the core, and the only importers of rclpy.

Each node has a module here. Messages come in through `inputs` and leave through `outputs`. `goals` serves the
actions, `drivers` moves a base, and `common` is what all nodes share. Start at mapper.py or planner.py.
"""

import os

# Before NumPy loads: its idle BLAS threads spin, and take a core from the other nodes.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
