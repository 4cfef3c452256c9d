"""Cameras, poses and voxel keys: metres, a Z-up map frame and the optical camera frame."""
