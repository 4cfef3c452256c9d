"""Which settings are each ROS node's parameters."""

from pydantic import Field

from agent3d_ros.settings.group import Group
from agent3d_ros.settings.mapping import (
    FusionSettings,
    LabellingSettings,
    MapperSettings,
    ModelSettings,
    PlanningSettings,
)
from agent3d_ros.settings.robots import ExploreSettings, LidarSettings, RobotSettings, SimulatedRobotSettings
from agent3d_ros.settings.search import SearchSettings
from agent3d_ros.settings.sources import CameraSettings, PoseSettings, SourceSettings


class LifecycleSettings(Group):
    autostart: bool = Field(True, description="Become active at once. false: wait for a lifecycle manager.")


NODE_SETTINGS: dict[str, tuple[type[Group], ...]] = {
    "mapper": (LifecycleSettings, MapperSettings, FusionSettings, PoseSettings, LabellingSettings, ModelSettings),
    "planner": (
        LifecycleSettings,
        ExploreSettings,
        SearchSettings,
        RobotSettings,
        FusionSettings,
        PlanningSettings,
        SourceSettings,
        PoseSettings,
        LabellingSettings,
        ModelSettings,
    ),
    "reasoner": (LifecycleSettings, RobotSettings, CameraSettings, ModelSettings),
    "simulator": (
        LifecycleSettings,
        SimulatedRobotSettings,
        LidarSettings,
        RobotSettings,
        SourceSettings,
        CameraSettings,
    ),
}
# A node cannot look through its topics beforehand, as the reader of a bag does.
LIVE_DEFAULTS = {
    "color_topic": "camera/color/image_raw",
    "depth_topic": "camera/depth/image_raw",
    "info_topic": "camera/color/camera_info",
    "fixed_frame": "map",
}
# These parameters may be set while a node runs. The others are read once.
# Any node may set a parameter, so `detector` and `embedder`, which run code, must never be among them.
CHANGEABLE = {
    *("allow_motion", "start_is_clear", "max_speed_m_s", "patience_s", "sensor_timeout_s"),
    *("goal_timeout_s", "goal_tolerance_m", "goal_tolerance_rad"),
    *("policy", "known_map", "max_steps", "max_search_s", "views", "room"),
    *("max_rate_hz", "publish_period_s", "save_period_s"),
}
