"""What all nodes share: the lifecycle, parameters, signals, quality of service, and starting them as processes.

Start at node.py.
"""
