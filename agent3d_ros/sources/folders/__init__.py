"""Folders of RGB-D frames: the layouts of data sets and of phone scanners."""
