"""Segmentation: a view and a detector's boxes enter, and a picture of region numbers leaves.

Start at sam.py, which cuts the picture. proposals.py then lays the detected things over its regions.
"""
