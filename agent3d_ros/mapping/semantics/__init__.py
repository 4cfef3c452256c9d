"""Voxels and the labelled regions of views enter. A label for each voxel, and candidates for objects, leave.

Start at updater.py, which decides what to label again. label_fusion.py labels one chunk.
"""
