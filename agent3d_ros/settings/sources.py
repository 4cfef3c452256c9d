"""Settings for reading a source."""

import re
from typing import Any, Literal

from pydantic import Field, field_validator

from agent3d_ros.settings.group import Group
from agent3d_ros.settings.modelling import PlacingSettings


class SourceSettings(PlacingSettings):
    up: Literal["auto", "x", "y", "z", "-x", "-y", "-z"] = Field("auto", description="The source's up axis.")
    units: Literal["auto", "m", "cm", "mm"] = Field("auto", description="A scan's unit of length.")
    seed: int = Field(0, ge=0, description="Seeds the demo flat and the random planner.")


class DepthSettings(Group):
    max_depth_m: float = Field(6.0, gt=0, le=60, description="Depth beyond this is too noisy to use.")


class CameraSettings(DepthSettings):
    """How ROS messages become frames. In a bag, the topics and the fixed frame are found where they are left empty."""

    color_topic: str = Field("", description="The colour image topic, raw or compressed.")
    depth_topic: str = Field("", description="The depth image topic, raw or compressedDepth.")
    info_topic: str = Field("", description="The colour camera's info topic.")
    depth_info_topic: str = Field("", description="The depth camera's info topic, for depth not aligned to colour.")
    fixed_frame: str = Field("", description="The frame that the map is built in.")
    odom_frame: str = Field("odom", description="The frame whose jumps in the fixed frame are SLAM's corrections.")
    base_frame: str = Field("base_link", description="The frame of the robot's base.")
    camera_axes: Literal["auto", "optical", "body"] = Field(
        "auto", description="Whether the image's frame has z forward (optical) or x forward (body)."
    )
    depth_unit_m: float = Field(0.0, ge=0, description="Metres in one unit of depth; 0 is the format's usual unit.")
    max_skew_s: float = Field(0.05, ge=0, description="How far apart a colour and a depth stamp may be.")
    wait_s: float = Field(0.5, gt=0, description="How long an image waits for its partner and its transform.")


class RecordingSettings(Group):
    pose_topic: str = Field("", description="An odometry or pose topic to use in place of /tf.")
    intrinsics: str = Field("", description="fx,fy,cx,cy in pixels, for a frame folder.")
    from_s: float = Field(0.0, ge=0, description="Start at this many seconds after the first frame, or at this stamp.")
    until_s: float = Field(0.0, ge=0, description="Stop at this time, given likewise; 0 is the end.")

    @field_validator("intrinsics", mode="before")
    @classmethod
    def _four_numbers(cls, given: Any) -> str:
        words = map(str, given) if isinstance(given, list | tuple) else re.findall(r"[^\s,]+", str(given))
        numbers = [word if re.fullmatch(r"0*[1-9]\d{0,5}(\.\d*)?", word, re.ASCII) else "" for word in words]
        if len(numbers) not in (0, 4) or "" in numbers:
            raise ValueError("it needs fx,fy,cx,cy in pixels with decimal points, such as 525,525,319.5,239.5")
        return ",".join(numbers)


class ReadingSettings(RecordingSettings, CameraSettings, SourceSettings):
    """All that opening a source of any kind takes."""
