"""Reading what is to be mapped. A path enters: a scan, a Gazebo world, a bag, a folder of frames, or "demo".

A `Scan` leaves, which is a mesh to render, or `Footage`, which yields posed RGB-D frames. Start at opening.py.
"""
