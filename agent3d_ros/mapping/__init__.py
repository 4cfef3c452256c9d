"""The voxel map, its labels, objects and occupancy, and the stored format."""
