"""Settings for a real or simulated robot."""

import re
from typing import Any, Literal, NamedTuple

from pydantic import Field, field_validator, model_validator

from agent3d_ros.settings.group import Group, words_of

TYPICAL_FAULTS = {
    "odometry_drift": 0.03,
    "localiser_noise_m": 0.02,
    "depth_noise": 0.01,
    "depth_holes": 0.03,
    "stop_short_m": 0.25,
    "people": 1,
}
HazardKind = Literal[
    "none",
    "person",
    "jump",
    "held",
    "camera",
    "pose",
    "localiser",
    "laser",
    "frozen-camera",
    "frozen-laser",
    "empty-camera",
    "empty-laser",
]


class RobotShape(NamedTuple):
    """An upright cylinder. `step_m` is the highest edge that its wheels get over, up or down."""

    radius_m: float = 0.18
    height_m: float = 1.2
    step_m: float = 0.08


class BaseSettings(Group):
    robot_shape: str = Field(
        "",
        description="radius,height,step in metres, where step is the highest edge that the wheels get over. "
        "Empty: 0.18,1.2,0.08.",
    )

    @property
    def shape(self) -> RobotShape:
        return RobotShape(*map(float, filter(None, self.robot_shape.split(","))))

    @field_validator("robot_shape", mode="before")
    @classmethod
    def _three_lengths(cls, given: Any) -> str:
        words = words_of(given)
        lengths = [float(word) for word in words if re.fullmatch(r"\d(\.\d*)?|\.\d+", word, re.ASCII)]
        if words and not (len(words) == len(lengths) == 3 and lengths[0] > 0 and 0.03 <= lengths[2] < lengths[1]):
            raise ValueError(
                "it needs radius,height,step in metres with decimal points, such as 0.25,1.4,0.05. "
                "The step must be below the height, and 0.03 or more, since a map cannot show less"
            )
        return ",".join(words)


class FloorSettings(BaseSettings):
    trusted_floor_m: float = Field(
        1.5,
        ge=0,
        le=10,
        description="A camera cannot see the floor at its feet. This far around the start, unseen floor counts as "
        "free where something was seen beyond it. A base drives there only with start_is_clear.",
    )
    floor_hole_m: float = Field(
        0.5,
        ge=0,
        le=5,
        description="A patch with no depth in seen floor counts as floor up to this width; 2.5 times it in a scan. "
        "A base drives over 0.4 times it at most.",
    )


class SafetySettings(FloorSettings):
    """What the safety gate takes."""

    sensor_timeout_s: float = Field(
        5.0, gt=0, description="A camera, laser or transform that is silent this long ends a drive."
    )
    patience_s: float = Field(
        3.0, ge=0, description="How long the base waits for its way to clear, or for a pose that has jumped to return."
    )


class RobotSettings(BaseSettings):
    source: str = Field("", description="The scene: demo, a scan, a recording or a Gazebo world.")


class ExploreSettings(SafetySettings):
    allow_motion: bool = Field(
        False, description="Send goals that move a base. Otherwise only view goals are published."
    )
    start_is_clear: bool = Field(
        False,
        description="Your word that, whenever a run starts, nothing lies on the floor that is too near for the "
        "camera to see, and that this floor is whole. Without it the base needs a laser and a map.",
    )
    driver: Literal["auto", "nav2", "goal_pose", "cmd_vel"] = Field(
        "auto", description="What moves the base. auto: Nav2's action if it is offered, else goal_pose."
    )
    cmd_vel_topic: str = Field(
        "cmd_vel", min_length=1, description="Where the cmd_vel driver sends. With a twist_mux, give one of its inputs."
    )
    cmd_vel_type: Literal["auto", "twist", "twist_stamped"] = Field(
        "auto", description="The message on cmd_vel. auto: the one that is listened for."
    )
    max_speed_m_s: float = Field(0.3, gt=0, description="The fastest that the cmd_vel driver goes.")
    scan_topic: str = Field("scan", description="A LaserScan for the safety gate, if it is published. Empty: none.")
    explore_on_start: bool = Field(False, description="Start exploring with no client.")
    goal_timeout_s: float = Field(
        60.0, gt=0, description="Seconds to wait for arrival, and again for the view to be fused."
    )
    goal_tolerance_m: float = Field(
        0.3, gt=0, description="How near its goal the camera, or a base sent by goal_pose, has arrived."
    )
    goal_tolerance_rad: float = Field(0.3, gt=0, description="Likewise for its heading.")


class FaultSettings(Group):
    faults: bool = Field(False, description="Give the simulated robot every fault below, at a typical size.")
    odometry_drift: float = Field(
        0.0, ge=0, le=0.5, description="Odometry errs by this share of the distance and the turn. Typical: 0.03."
    )
    localiser_noise_m: float = Field(
        0.0, ge=0, le=1, description="The error of the localiser that corrects it, as AMCL does. Typical: 0.02."
    )
    depth_noise: float = Field(
        0.0, ge=0, le=0.1, description="Depth errs by this many metres times its square. Typical: 0.01."
    )
    depth_holes: float = Field(0.0, ge=0, lt=1, description="The share of a picture with no depth. Typical: 0.03.")
    stop_short_m: float = Field(0.0, ge=0, description="The base stops this far before its goal. Typical: 0.25.")
    fixed_camera: bool = Field(True, description="As on most robots, it cannot tilt to see the base's own feet.")
    laser_height_m: float = Field(0.0, ge=0, description="The height of a planar laser on the base. 0: it has none.")
    people: int = Field(0, ge=0, le=20, description="How many people walk about. Typical: 1.")
    hazard: HazardKind = Field(
        "none",
        description="Once, on the way: a person steps in, the pose jumps, the base is held, or that sense dies, "
        "freezes or measures nothing. Not among faults.",
    )
    hazard_s: float = Field(0.0, ge=0, description="How long the hazard lasts; 0 is for good.")

    @model_validator(mode="before")
    @classmethod
    def _typical_faults(cls, given: dict[str, Any]) -> dict[str, Any]:
        wanted = str(given.get("faults")).lower() in ("true", "yes", "on", "1", "t", "y")
        return (TYPICAL_FAULTS | given) if wanted else given


class SimulatorSettings(FaultSettings):
    simulator: Literal["mesh", "gazebo", "habitat"] = Field("mesh", description="What simulates the robot.")
    start: str = Field("", description="x,y,yaw or x,y,z,yaw in the source's frame. Empty: the most open spot.")
    camera_height_m: float = Field(1.2, gt=0, description="The camera's height above the floor.")
    camera_tilt_rad: float = Field(0.25, ge=-1.5, le=1.5, description="How far the camera looks down.")
    rate_hz: float = Field(5.0, gt=0, le=100, description="Frames a second.")
    speed_m_s: float = Field(1.0, gt=0, description="How fast the base drives to a goal.")
    follow_view_goals: bool = Field(True, description="Jump to each view goal, as a free camera would.")


class LidarSettings(Group):
    """A simulated lidar that spins ten times a second."""

    lidar_rings: int = Field(
        0, ge=0, le=256, description="With so many rings, a lidar takes the depth camera's place. 0: there is none."
    )
    lidar_columns: int = Field(1024, ge=16, le=4096, description="The points of each ring.")
    lidar_fov_deg: float = Field(45.0, gt=0, le=120, description="From its lowest ring to its highest.")
    lidar_height_m: float = Field(0.8, gt=0, description="Its height above the floor.")
    lidar_noise_m: float = Field(0.015, ge=0, le=0.2, description="The deviation of its ranges.")


class SimulatedRobotSettings(SimulatorSettings, SafetySettings):
    """What a simulated robot takes."""
