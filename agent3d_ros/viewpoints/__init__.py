"""Where to look. A scan, a recording's keyframes or a growing map enters; a few camera poses leave.

A `Survey` lists the possible cameras and what each would see, and a `Planner` chooses among them.
Start at `plan_views` in `planners.py`. `bev.py` and the two `*_picture.py` draw what a VLM is shown.
"""
