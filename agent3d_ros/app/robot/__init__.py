"""What `find` and `do` share.

A robot and `Settings` enter run.py, and a navigator, a map and policies leave. simulators.py starts a simulated
robot, and run_folder.py stores the result.
"""
