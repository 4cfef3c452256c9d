"""Moving a real base. Paths enter; Nav2 goals or velocities leave, as far as the safety gate allows.

Start at ros_robot.py. dead_man.py and takeover.py stop a run when the planner dies or someone else takes the base.
"""
