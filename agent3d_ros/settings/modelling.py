"""Settings for making objects from words, and for placing them in a scene."""

from agent3d_ros.settings.group import Group


class PlacingSettings(Group):
    pass


class ModellingSettings(Group):
    pass
