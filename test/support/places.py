"""Zones for the two rooms of two_rooms.py."""

import numpy as np

from agent3d_ros import Edit
from agent3d_ros.mapping.objects.edits import edited


def rectangle(left, bottom, right, top):
    return np.array([(left, bottom), (right, bottom), (right, top), (left, top)], float)


DOORWAY = rectangle(3.9, 1.4, 4.2, 2.5)


def keep_out(corners):
    return Edit("zone", text="wet floor", points=corners, keep_out=True)


def with_keep_out(built, corners):
    return edited(built, [keep_out(corners)])
