"""RGB-D odometry. Frames with no poses, or poor ones, enter; levelled poses leave.

Start at `VisualOdometry.track`. `estimation.py` runs it on a recording, and `live_odometry.py` on a live camera.
"""
