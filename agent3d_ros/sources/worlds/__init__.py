"""A Gazebo world (SDF) enters, with the models and textures that it names, and one mesh leaves.

Start at gazebo_worlds.py.
"""
