"""The data that moves between the stages, and the arithmetic on it. Start at `Frame` in `camera.py`.

Frames enter the mapper; a `VoxelMap`, `View`s, `Floor`s and an `Occupancy` leave it.
Everything is in metres, a Z-up map frame and the optical camera frame. `a_from_b` is a 4×4 transform.
"""
