"""Which settings are each ROS node's parameters."""

from agent3d_ros.settings.group import Group
from agent3d_ros.settings.mapping import (
    FusionSettings,
    LabellingSettings,
    MapperSettings,
    ModelSettings,
    PlanningSettings,
)
from agent3d_ros.settings.robots import ExploreSettings, RobotSettings, SimulatedRobotSettings
from agent3d_ros.settings.search import SearchSettings
from agent3d_ros.settings.sources import CameraSettings, SourceSettings

NODE_SETTINGS: dict[str, tuple[type[Group], ...]] = {
    "mapper": (MapperSettings, FusionSettings, CameraSettings, LabellingSettings, ModelSettings),
    "planner": (
        ExploreSettings,
        SearchSettings,
        RobotSettings,
        FusionSettings,
        PlanningSettings,
        SourceSettings,
        CameraSettings,
        LabellingSettings,
        ModelSettings,
    ),
    "reasoner": (RobotSettings, CameraSettings, ModelSettings),
    "simulator": (SimulatedRobotSettings, RobotSettings, SourceSettings, CameraSettings),
}
# A node cannot look through its topics beforehand, as the reader of a bag does.
LIVE_DEFAULTS = {
    "color_topic": "/camera/color/image_raw",
    "depth_topic": "/camera/depth/image_raw",
    "info_topic": "/camera/color/camera_info",
    "fixed_frame": "map",
}
