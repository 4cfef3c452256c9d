"""A goal enters. Velocities, or near goals for a program such as Nav2, leave through the safety gate.

Start at `Navigator.hop` in `navigator.py`. A robot drives each hop with `follower.py` or `goal_streamer.py`.
"""
