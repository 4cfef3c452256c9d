"""What a node takes in. Topics and the mapper's services enter; posed frames, laser sweeps and maps leave.

camera.py serves the mapper and the planner. sensor_monitor.py feeds the safety gate.
"""
