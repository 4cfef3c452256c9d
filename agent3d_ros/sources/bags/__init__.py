"""ROS 1 and ROS 2 bags, read with no ROS installed.

A bag's files enter, and raw frames leave. Start at recording.py, which chooses the camera and the source of poses.
"""
