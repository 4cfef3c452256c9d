"""Patches of surface, and the masks of all views, enter. Instances leave: each is probably one whole thing.

Start at proposals.py, which uses no names. objectness.py measures how much each proposal is a thing, and assembly.py
chooses among them. A thing of a few voxels is followed by its pixels instead, in small_tracks.py.
"""
