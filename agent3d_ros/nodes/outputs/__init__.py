"""What the mapper publishes. Snapshots of the map enter; latched topics, transforms and diagnostics leave.

Start at map_topics.py.
"""
