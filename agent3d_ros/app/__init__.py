"""Whole jobs, one file for each: map, update, edit, find, do, model and the others.

A path, words and `Settings` enter, and a stored map or a result leaves. A job has its stages built by
assembly/parts.py, and calls them in order. Start at map.py.
"""
