"""Settings for reading a source."""

import math
import re
from typing import Any, Literal

from pydantic import Field, field_validator

from agent3d_ros.settings.group import Group, words_of

Mirroring = Literal["auto", "none", "left-right", "top-bottom"]


class SourceSettings(Group):
    place: str = Field(
        "",
        description="Stand a mesh or a made model in the scene: MODEL@x,y,yaw or MODEL@x,y,z,yaw, in metres and "
        "radians. Separate several with ';'.",
    )
    up: Literal["auto", "x", "y", "z", "-x", "-y", "-z"] = Field("auto", description="The source's up axis.")
    units: Literal["auto", "m", "cm", "mm"] = Field("auto", description="A scan's unit of length.")
    seed: int = Field(0, ge=0, description="Seeds the demo flat and the random planner.")


class DepthSettings(Group):
    max_depth_m: float = Field(6.0, gt=0, le=60, description="Depth beyond this is too noisy to use.")


class CameraSettings(DepthSettings):
    """How ROS messages become frames. In a bag, the topics and the fixed frame are found where they are left empty."""

    color_topic: str = Field("", description="The colour image topic, raw or compressed.")
    depth_topic: str = Field("", description="The depth image topic, raw or compressedDepth; or a lidar's PointCloud2.")
    info_topic: str = Field("", description="The colour camera's info topic.")
    depth_info_topic: str = Field("", description="The depth camera's info topic, for depth not aligned to colour.")
    fixed_frame: str = Field("", description="The frame that the map is built in.")
    odom_frame: str = Field("odom", description="The frame whose jumps in the fixed frame are SLAM's corrections.")
    base_frame: str = Field("base_link", description="The frame of the robot's base.")
    camera_axes: Literal["auto", "optical", "body", "opengl"] = Field(
        "auto", description="Whether the image's frame has z forward (optical), x forward (body) or z back (opengl)."
    )
    depth_unit_m: float = Field(0.0, ge=0, description="Metres in one unit of depth; 0 is the format's usual unit.")
    min_range_m: float = Field(
        0.5, ge=0, le=10, description="A lidar's points this near to it are of the robot, and are left out."
    )
    max_skew_s: float = Field(0.05, ge=0, description="How far apart a colour and a depth stamp may be.")
    wait_s: float = Field(0.5, gt=0, description="How long an image waits for its partner and its transform.")


class PoseSettings(CameraSettings):
    """Where the poses come from, and how the numbers are read. The check changes only those left at their defaults."""

    poses: Literal["auto", "given", "estimate", "refine"] = Field(
        "auto",
        description="auto checks the poses, and estimates those of a recording that has none. given does not check "
        "them. estimate finds them from the pictures. refine improves a recording's own.",
    )
    pose_direction: Literal["auto", "camera-to-world", "world-to-camera", "transposed"] = Field(
        "auto", description="What a pose maps. transposed: only its rotation is world to camera."
    )
    quaternion_order: Literal["auto", "xyzw", "wxyz"] = Field("auto", description="As the poses were written.")
    pose_unit_m: float = Field(0.0, ge=0, description="Metres in one unit of the poses' positions; 0 is metres.")
    camera_mount: str = Field(
        "", description="x,y,z,qx,qy,qz,qw of the optical camera in the frame that the poses are of."
    )
    pose_handedness: Literal["auto", "right", "left-x", "left-y", "left-z"] = Field(
        "auto", description="Left-handed poses, by the camera's axis that is reversed. Unity and Unreal are left-y."
    )
    time_offset_s: float = Field(0.0, description="A picture takes the pose this long after its stamp.")
    focal_scale: float = Field(1.0, ge=0.1, le=10, description="The true focal length over the stated one.")
    fy_scale: float = Field(1.0, ge=0.1, le=10, description="A further factor, on fy alone.")
    cx_shift: float = Field(0.0, ge=-1, le=1, description="The true cx less the stated one, in picture widths.")
    cy_shift: float = Field(0.0, ge=-1, le=1, description="The true cy less the stated one, in picture heights.")
    distortion: Literal["auto", "given", "none"] = Field(
        "auto", description="none: the pictures are straight already, whatever D their camera info has."
    )
    mirror_color: Mirroring = Field("auto", description="How the colour pictures are mirrored. That is undone.")
    mirror_depth: Mirroring = Field("auto", description="How the depth pictures are mirrored. That is undone.")
    depth_along: Literal["auto", "z", "ray"] = Field(
        "auto", description="Whether depth is measured along the camera's z axis, or along each pixel's ray."
    )
    no_depth_m: float = Field(
        0.0, ge=0, description="A depth that stands for no measurement, such as a simulator's near or far plane."
    )
    own_body: str = Field(
        "",
        description="Where the robot sees itself: left,top,right,bottom as shares of the picture, and the metres up "
        "to which depth is left out there. Give five numbers for each part, or none.",
    )
    depth_aligned: Literal["auto", "yes", "no"] = Field(
        "auto", description="yes: depth is aligned to colour already, whatever its camera info says."
    )
    imu_topic: str = Field("", description="An IMU that says where up is, for estimated poses.")

    @field_validator("camera_mount", mode="before")
    @classmethod
    def _a_pose(cls, given: Any) -> str:
        words = words_of(given)
        numbers = [float(word) for word in words]
        is_pose = len(numbers) == 7 and math.hypot(*numbers[:3]) < 100 and abs(math.hypot(*numbers[3:]) - 1) < 0.05
        if numbers and not is_pose:
            raise ValueError("it needs x,y,z in metres and a unit quaternion, such as 0.1,0,0.9,-0.5,0.5,-0.5,0.5")
        return ",".join(words)

    @field_validator("own_body", mode="before")
    @classmethod
    def _boxes(cls, given: Any) -> str:
        words = words_of(given)
        numbers = [] if words == ["none"] else [float(word) for word in words]
        parts = [numbers[start : start + 5] for start in range(0, len(numbers), 5)]
        if not all(len(p) == 5 and 0 <= p[0] < p[2] <= 1 and 0 <= p[1] < p[3] <= 1 and p[4] > 0 for p in parts):
            raise ValueError("it needs left,top,right,bottom from 0 to 1 and then metres, such as 0.3,0.8,0.7,1,0.5")
        return ",".join(words)


class RecordingSettings(Group):
    tf_namespace: str = Field("", description="Whose /tf to use, in a bag of several robots. Default: the camera's.")
    color_lag: int = Field(
        0, ge=-100, le=100, description="A depth picture belongs to the colour picture of this many frames later."
    )
    pose_topic: str = Field("", description="An odometry or pose topic to use in place of /tf.")
    intrinsics: str = Field("", description="The colour camera's fx,fy,cx,cy in pixels, in place of a recording's own.")
    from_s: float = Field(0.0, ge=0, description="Start at this many seconds after the first frame, or at this stamp.")
    until_s: float = Field(0.0, ge=0, description="Stop at this time, given likewise; 0 is the end.")

    @field_validator("intrinsics", mode="before")
    @classmethod
    def _four_numbers(cls, given: Any) -> str:
        words = words_of(given)
        sizes = [word.removeprefix("-") if i == 1 else word for i, word in enumerate(words)]  # fy may be negative
        are_numbers = all(re.fullmatch(r"0*[1-9]\d{0,5}(\.\d*)?", word, re.ASCII) for word in sizes)
        if len(words) not in (0, 4) or not are_numbers:
            raise ValueError("it needs fx,fy,cx,cy in pixels with decimal points, such as 525,525,319.5,239.5")
        return ",".join(words)

    @property
    def pinhole(self) -> tuple[float, ...]:
        """The numbers of `intrinsics`, if it is given."""
        return tuple(map(float, words_of(self.intrinsics)))


class ReadingSettings(RecordingSettings, PoseSettings, SourceSettings):
    """All that opening a source of any kind takes."""
