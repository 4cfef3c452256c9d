"""Following the loop closures of a SLAM system. Poses and depth enter; a `Deformation` of the map leaves.

Start at `Corrections.follow`. It records submaps, detects a closure, and tests hypotheses of which submaps must move.
"""
