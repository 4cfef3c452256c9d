"""Folders of RGB-D frames, in the layouts of data sets and of phone scanners.

A folder enters, and a `FrameFolder` leaves, which yields raw frames. Start at layouts.py.
"""
