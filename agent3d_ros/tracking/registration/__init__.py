"""Comparing geometry. Points enter with a depth picture or a second cloud; a state for each point, or a pose, leaves.

`depth_maps.py` is fast enough for every frame. `depth_test.py` also uses colour, and allows for errors of pose.
`global_registration.py` and `look_alikes.py` guess at poses, and `icp.py` refines them.
"""
