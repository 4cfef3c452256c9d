"""Frames, views, poses, voxels, errors and files. Metres, a Z-up map frame and the optical camera frame."""
