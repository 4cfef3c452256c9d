"""A mesh or point cloud file enters, and a `Scan` leaves: an upright `Mesh` in metres. Start at scan.py.

renderer.py takes RGB-D pictures of any mesh.
"""
