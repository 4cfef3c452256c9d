"""A scan and velocities enter. The poses, pictures and laser scans of a robot, with a real one's faults, leave.

Start at `simulated_robot.py`, which makes a `Robot` of the base in `mesh_robot.py`, `gazebo/robot.py` or
`habitat_robot.py`.
"""
