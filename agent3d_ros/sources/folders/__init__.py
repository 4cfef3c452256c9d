"""Folders of RGB-D frames, in the layouts of data sets, of mapping programs and of phone scanners.

A folder enters, and a `FrameFolder` leaves, which yields raw frames. Start at the table in layouts.py, which
listing.py reads.
"""
