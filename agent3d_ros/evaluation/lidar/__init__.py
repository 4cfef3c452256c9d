"""How right and how fast mapping from a lidar is. Both measures write a simulated lidar's bag, and map that.

Start at recording.py.
"""
