"""A map or a scan enters, and other tools' formats leave: ROS messages, MCAP, a Nav2 map, a Gazebo world, a graph.

Start at messages.py, which the nodes and the MCAP export share. inventory.py and plan/ write what people read.
"""
