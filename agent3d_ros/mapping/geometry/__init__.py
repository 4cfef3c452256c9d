"""Posed depth pictures enter. Voxels, a trajectory, floors and occupancy grids leave. No model is used.

Start at integration.py, which takes one frame through the filters into voxel_fusion.py. Floors start at storeys.py.
"""
