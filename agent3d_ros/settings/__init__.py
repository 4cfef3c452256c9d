"""The one settings schema, behind YAML files, command-line flags and ROS parameters.

Text from a file, the environment and arguments enters `load_settings` in loading.py, and one checked `Settings` leaves.
It is the sum of the small groups in the other modules. Jobs and shells hold all of it, and each stage gets its group.
"""

# ruff: noqa: F401

from agent3d_ros.settings.group import Group, fields_of
from agent3d_ros.settings.loading import RETIRED, Settings, all_cameras, load_settings, public_url
from agent3d_ros.settings.mapping import (
    BatchSettings,
    EmbedderSettings,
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
    LidarSettings,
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
