"""Object detection: a picture enters, and boxes with a class and a score leave.

Start at detector.py. loading.py picks the adapter for a model, and plugin.py runs a user's own detector.
"""
