"""The one settings schema, behind YAML files, command-line flags and ROS parameters."""

from agent3d_ros.settings.group import Group
from agent3d_ros.settings.loading import Settings, load_settings, public_url
from agent3d_ros.settings.mapping import (
    BatchSettings,
    LabellingSettings,
    MapperSettings,
    ModelSettings,
    PlanningSettings,
)
from agent3d_ros.settings.modelling import ModellingSettings
from agent3d_ros.settings.nodes import LIVE_DEFAULTS, NODE_SETTINGS
from agent3d_ros.settings.robots import BaseSettings, ExploreSettings, RobotSettings, SimulatorSettings
from agent3d_ros.settings.search import SearchSettings
from agent3d_ros.settings.sources import CameraSettings, RecordingSettings, SourceSettings

__all__ = [
    "LIVE_DEFAULTS",
    "NODE_SETTINGS",
    "BaseSettings",
    "BatchSettings",
    "CameraSettings",
    "ExploreSettings",
    "Group",
    "LabellingSettings",
    "MapperSettings",
    "ModelSettings",
    "ModellingSettings",
    "PlanningSettings",
    "RecordingSettings",
    "RobotSettings",
    "SearchSettings",
    "Settings",
    "SimulatorSettings",
    "SourceSettings",
    "load_settings",
    "public_url",
]
