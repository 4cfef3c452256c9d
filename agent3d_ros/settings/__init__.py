"""The one settings schema, behind YAML files, command-line flags and ROS parameters."""

from agent3d_ros.settings.group import Group, fields_of
from agent3d_ros.settings.loading import RETIRED, Settings, all_cameras, load_settings, public_url
from agent3d_ros.settings.mapping import (
    BatchSettings,
    EndpointSettings,
    FusionSettings,
    LabellingSettings,
    MapperSettings,
    ModelSettings,
    PlanningSettings,
)
from agent3d_ros.settings.modelling import JudgeSettings, LoopSettings, OpenScadSettings, RoleSettings, SolidSettings
from agent3d_ros.settings.nodes import CHANGEABLE, LIVE_DEFAULTS, NODE_SETTINGS
from agent3d_ros.settings.robots import (
    BaseSettings,
    ExploreSettings,
    FaultSettings,
    FloorSettings,
    RobotSettings,
    RobotShape,
    SafetySettings,
    SimulatedRobotSettings,
    SimulatorSettings,
)
from agent3d_ros.settings.search import SearchSettings
from agent3d_ros.settings.sources import (
    CameraSettings,
    PoseSettings,
    ReadingSettings,
    RecordingSettings,
    SourceSettings,
)

__all__ = [
    "CHANGEABLE",
    "LIVE_DEFAULTS",
    "NODE_SETTINGS",
    "RETIRED",
    "BaseSettings",
    "BatchSettings",
    "CameraSettings",
    "EndpointSettings",
    "ExploreSettings",
    "FaultSettings",
    "FloorSettings",
    "FusionSettings",
    "Group",
    "JudgeSettings",
    "LabellingSettings",
    "LoopSettings",
    "MapperSettings",
    "ModelSettings",
    "OpenScadSettings",
    "PlanningSettings",
    "PoseSettings",
    "ReadingSettings",
    "RecordingSettings",
    "RobotSettings",
    "RobotShape",
    "RoleSettings",
    "SafetySettings",
    "SearchSettings",
    "Settings",
    "SimulatedRobotSettings",
    "SimulatorSettings",
    "SolidSettings",
    "SourceSettings",
    "all_cameras",
    "fields_of",
    "load_settings",
    "public_url",
]
