"""Images, camera info and transforms enter as ROS messages, and raw frames leave. Start at assembler.py.

Bags and live topics share all of it, and none of it imports ROS.
"""
