"""Settings for a real or simulated robot."""

from typing import Literal

from pydantic import Field

from agent3d_ros.settings.group import Group


class BaseSettings(Group):
    robot_radius_m: float = Field(0.18, gt=0, description="The base keeps this far from obstacles.")


class RobotSettings(BaseSettings):
    source: str = Field("", description="The scene: demo, a scan, a recording or a Gazebo world.")
    base_frame: str = Field("base_link", description="The frame of the robot's base.")


class ExploreSettings(Group):
    allow_motion: bool = Field(
        False, description="Send goals that move a base. Otherwise only view goals are published."
    )
    driver: Literal["auto", "nav2", "goal_pose", "cmd_vel"] = Field(
        "auto", description="What moves the base. auto: Nav2's action if it is offered, else /goal_pose."
    )
    cmd_vel_type: Literal["auto", "twist", "twist_stamped"] = Field(
        "auto", description="The message on /cmd_vel. auto: the one that is listened for."
    )
    max_speed_m_s: float = Field(0.3, gt=0, description="The fastest that the cmd_vel driver goes.")
    sensor_timeout_s: float = Field(5.0, gt=0, description="A camera or pose that is silent this long ends a drive.")
    explore_on_start: bool = Field(False, description="Start exploring with no client.")
    goal_timeout_s: float = Field(
        60.0, gt=0, description="Seconds to wait for arrival, and again for the view to be fused."
    )
    goal_tolerance_m: float = Field(
        0.3, gt=0, description="How near its goal the camera, or a base sent by /goal_pose, has arrived."
    )
    goal_tolerance_rad: float = Field(0.3, gt=0, description="Likewise for its heading.")


class SimulatorSettings(Group):
    simulator: Literal["mesh", "gazebo", "habitat"] = Field("mesh", description="What simulates the robot.")
    start: str = Field("", description="x,y,yaw in the source's frame. Empty: the most open spot.")
    camera_height_m: float = Field(1.2, gt=0, description="The camera's height above the floor.")
    camera_tilt_rad: float = Field(0.25, ge=-1.5, le=1.5, description="How far the camera looks down.")
    rate_hz: float = Field(5.0, gt=0, le=100, description="Frames a second.")
    speed_m_s: float = Field(1.0, gt=0, description="How fast the base drives to a goal.")
    follow_view_goals: bool = Field(True, description="Jump to each view goal, as a free camera would.")
