"""The check on poses. A few pairs of frames enter; a `PoseVerdict` leaves. Start at `check_poses` in `pose_check.py`.

A reading is one way to understand a recording's numbers, such as "the poses are inverted". It is a `PoseSettings`.
"""
