"""Posed frames and the models' observations enter. Snapshots of a semantic map leave.

Start at mapper.py, which calls the stages in order: geometry/ fuses a frame, keyframes.py keeps the frames worth
labelling, changes/ checks the known objects, and semantics/ labels the voxels and has objects/ find and name things.
alignment.py and reframing.py place a later visit in a stored map.
"""
