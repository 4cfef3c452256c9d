"""Maps to click in, and models that know things by their colour."""

from dataclasses import replace
from functools import cache

import numpy as np

from agent3d_ros import Edit
from agent3d_ros.mapping.objects.edits import edited
from support.two_rooms import BOX, FURNISHED, by_color, drive, frames_of, the


class ByColor:
    """Its masks are the clicked colour, and the whole photo."""

    def prepare(self, view):
        pass

    def masks(self, view, prompt):
        regions = by_color(view).regions
        column, row = np.multiply(np.reshape(prompt, (-1, 2)).mean(axis=0), regions.shape[::-1]).astype(int)
        return np.array([regions >= 0, regions == regions[row, column]]), np.array([0.8, 0.8])

    def vectors(self, view, mask, is_small):
        return np.eye(768)[9], np.zeros(0)


@cache
def with_a_box():
    return drive(frames_of((*FURNISHED, BOX)))


@cache
def fused():
    built = with_a_box()
    return edited(built, [Edit("merge", the("dresser", built).id, other=the("box", built).id)])


@cache
def lacking_the_box():
    """The views show the box, and the map has no object for it. No person has removed it."""
    built = edited(with_a_box(), [Edit("remove", the("box", with_a_box()).id)])
    return replace(built, history=with_a_box().history)
