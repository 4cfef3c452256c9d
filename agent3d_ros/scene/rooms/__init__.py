"""Finding rooms. A map's voxels, occupancy grids and objects enter, and a `Layout` of rooms and doorways leaves.

`find_layout` in layout_finder.py calls the stages in order: floor_plan.py, segmentation.py, room_kinds.py.
"""
