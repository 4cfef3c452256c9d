"""A random seed enters, and the demo flat leaves: furnished rooms, with true labels and instances. Start at flat.py.

Each seed must keep its flat from release to release, so the order of the random draws must not change.
"""
