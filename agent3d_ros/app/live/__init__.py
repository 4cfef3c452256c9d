"""Mapping from a live camera, with no ROS.

Posed frames and clients' requests enter, and snapshots and saved revisions leave. Start at live_mapper.py, which has
the threads. live_map.py has what a client may ask for.
"""
