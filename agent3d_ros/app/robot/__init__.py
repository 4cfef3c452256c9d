"""What `find` and `do` share.

A robot and `Settings` enter run.py, where to start, and the parts of a search leave. simulators.py starts a simulated
robot, and run_folder.py stores the result.
"""
