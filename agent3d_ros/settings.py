"""The one settings schema, behind YAML files, command-line flags and ROS parameters."""

import difflib
import os
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError

from agent3d_ros.errors import InputError
from agent3d_ros.files import read_yaml


class Group(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, str_strip_whitespace=True)


class SourceSettings(Group):
    up: Literal["auto", "x", "y", "z", "-x", "-y", "-z"] = Field("auto", description="The source's up axis.")
    units: Literal["auto", "m", "cm", "mm"] = Field("auto", description="A scan's unit of length.")
    seed: int = Field(0, ge=0, description="Seeds the demo flat and the random planner.")


class CameraSettings(Group):
    """How ROS messages become frames. In a bag, the topics and the fixed frame are found where they are left empty."""

    color_topic: str = Field("", description="The colour image topic, raw or compressed.")
    depth_topic: str = Field("", description="The depth image topic, raw or compressedDepth.")
    info_topic: str = Field("", description="The colour camera's info topic.")
    depth_info_topic: str = Field("", description="The depth camera's info topic, for depth not aligned to colour.")
    fixed_frame: str = Field("", description="The frame that the map is built in.")
    odom_frame: str = Field("odom", description="The frame whose jumps in the fixed frame are SLAM's corrections.")
    camera_axes: Literal["auto", "optical", "body"] = Field(
        "auto", description="Whether the image's frame has z forward (optical) or x forward (body)."
    )
    depth_unit_m: float = Field(0.0, ge=0, description="Metres in one unit of depth; 0 is the format's usual unit.")
    max_depth_m: float = Field(6.0, gt=0, le=60, description="Depth beyond this is too noisy to use.")
    max_skew_s: float = Field(0.05, ge=0, description="How far apart a colour and a depth stamp may be.")
    wait_s: float = Field(0.5, gt=0, description="How long an image waits for its partner and its transform.")


class RecordingSettings(Group):
    pose_topic: str = Field("", description="An odometry or pose topic to use in place of /tf.")
    intrinsics: str = Field(
        "", pattern=r"^$|^( *\d+(\.\d*)? *,){3} *\d+(\.\d*)?$", description="fx,fy,cx,cy in pixels, for a frame folder."
    )
    from_s: float = Field(0.0, ge=0, description="Start at this many seconds after the first frame, or at this stamp.")
    until_s: float = Field(0.0, ge=0, description="Stop at this time, given likewise; 0 is the end.")


class MapperSettings(Group):
    map_path: str = Field("", description="A map folder: loaded at the start if it holds a map, and saved at shutdown.")
    max_rate_hz: float = Field(15.0, gt=0, description="The most frames fused in a second.")
    publish_period_s: float = Field(1.0, gt=0, description="Seconds between published maps.")


class BatchSettings(Group):
    ray: str = Field("", description="Run scenes on the Ray cluster at this address: auto, local, or HOST:PORT.")
    vlm_concurrency: int = Field(4, ge=1, description="The most requests that a cluster has open at the endpoint.")


class BaseSettings(Group):
    robot_radius_m: float = Field(0.18, gt=0, description="The base keeps this far from obstacles.")


class RobotSettings(BaseSettings):
    source: str = Field("", description="The scene: demo, a scan, a recording or a Gazebo world.")
    base_frame: str = Field("base_link", description="The frame of the robot's base.")


class ExploreSettings(Group):
    allow_motion: bool = Field(
        False, description="Send goals that move a base. Otherwise only view goals are published."
    )
    explore_on_start: bool = Field(False, description="Start exploring with no client.")
    goal_timeout_s: float = Field(
        60.0, gt=0, description="Seconds to wait for arrival, and again for the view to be fused."
    )
    goal_tolerance_m: float = Field(0.3, gt=0, description="How near its goal the camera counts as arrived.")
    goal_tolerance_rad: float = Field(0.3, gt=0, description="Likewise for its heading.")


class SimulatorSettings(Group):
    start: str = Field("", description="x,y,yaw in the source's frame. Empty: the most open spot.")
    camera_height_m: float = Field(1.2, gt=0, description="The camera's height above the floor.")
    camera_tilt_rad: float = Field(0.25, ge=-1.5, le=1.5, description="How far the camera looks down.")
    rate_hz: float = Field(5.0, gt=0, le=100, description="Frames a second.")
    speed_m_s: float = Field(1.0, gt=0, description="How fast the base drives to a goal.")
    follow_view_goals: bool = Field(True, description="Jump to each view goal, as a free camera would.")


class PlanningSettings(Group):
    views: int = Field(24, ge=1, le=2000, description="How many views to take.")
    planner: Literal["auto", "vlm", "coverage", "random"] = Field(
        "auto", description="Who chooses the views. auto: vlm if a model is named, else coverage."
    )
    grid: int = Field(8, ge=0, le=32, description="Cells along each side of the VLM planner's grid; 0 draws none.")
    views_per_round: int = Field(4, ge=1, le=24, description="Cameras asked of the VLM at a time.")
    room: str = Field("", description="The kind of room, such as 'office', told to the VLM planner.")


class LabellingSettings(Group):
    labeller: Literal["auto", "vlm", "embedding", "none"] = Field(
        "auto", description="Who names the regions. auto: vlm if a model is named, else embedding."
    )
    labels: str = Field("indoor", description="indoor, scannet20, or a file of labels.")
    preset: Literal["fast", "default", "accurate"] = Field("default", description="Trades time for accuracy.")
    sam_model: str = Field("facebook/sam2.1-hiera-tiny", description="A SAM 2.1 model: hub name or folder.")
    embedding_model: str = Field("google/siglip2-base-patch16-224", description="A SigLIP 2 model: hub name or folder.")


class ModelSettings(Group):
    mode: Literal["grounded", "paper"] = Field(
        "grounded", description="paper: Agent3D-Zero as published, with none of our additions."
    )
    device: str = Field(
        "auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$", description="Where local models run: auto, cpu, cuda or cuda:N."
    )
    vlm_model: str = Field("", description="The endpoint's model. With none, no picture leaves this machine.")
    vlm_url: str = Field("", description="An OpenAI-compatible base URL, such as http://localhost:11434/v1.")
    vlm_timeout_s: float = Field(120.0, gt=0, le=86_400, description="Seconds that one attempt at a request may take.")
    vlm_retries: int = Field(
        3, ge=0, le=20, description="Further attempts after a rate limit, server error or time-out."
    )
    vlm_max_images: int = Field(
        0, ge=0, description="Pictures a request, past which they are tiled; 0 learns it from the server."
    )
    vlm_budget_tokens: int = Field(
        500_000, ge=0, description="Stop before a run spends more tokens than this; 0 is no limit."
    )
    vlm_cache: bool = Field(True, description="Keep replies on disk, so that a rerun is free.")
    local_vlm: str = Field(
        "HuggingFaceTB/SmolVLM2-500M-Video-Instruct", description="The VLM run in process when no model is named."
    )
    prompts: str = Field("", description="A folder of prompt files that replace the shipped ones of the same name.")


class Settings(
    BatchSettings,
    SimulatorSettings,
    ExploreSettings,
    RobotSettings,
    MapperSettings,
    RecordingSettings,
    CameraSettings,
    ModelSettings,
    LabellingSettings,
    PlanningSettings,
    SourceSettings,
):
    vlm_api_key: SecretStr = Field(SecretStr(""), exclude=True, description="Usually given as OPENAI_API_KEY.")

    @property
    def paper(self) -> bool:
        return self.mode == "paper"

    @property
    def chosen_planner(self) -> str:
        return self._choose(self.planner, "planner", "coverage")

    @property
    def chosen_labeller(self) -> str:
        return self._choose(self.labeller, "labeller", "embedding")

    def _choose(self, value: str, name: str, local: str) -> str:
        if value == "auto" and self.paper and not self.vlm_model:
            raise InputError(
                f"--mode paper needs a large VLM as its {name}. "
                f"Name one with --vlm-model and --vlm-url, or pass --{name} {local}."
            )
        return value if value != "auto" else "vlm" if self.vlm_model else local

    def public(self) -> dict[str, Any]:
        """The settings as they may be stored or shown."""
        return {**self.model_dump(mode="json"), "vlm_url": public_url(self.vlm_url)}


NODE_SETTINGS: dict[str, tuple[type[Group], ...]] = {
    "mapper": (MapperSettings, CameraSettings, LabellingSettings, ModelSettings),
    "planner": (ExploreSettings, RobotSettings, PlanningSettings, SourceSettings, CameraSettings, ModelSettings),
    "reasoner": (RobotSettings, CameraSettings, ModelSettings),
    "simulator": (SimulatorSettings, RobotSettings, SourceSettings, CameraSettings),
}
# A node cannot look through its topics beforehand, as the reader of a bag does.
LIVE_DEFAULTS = {
    "color_topic": "/camera/color/image_raw",
    "depth_topic": "/camera/depth/image_raw",
    "info_topic": "/camera/color/camera_info",
    "fixed_frame": "map",
}


def public_url(url: str) -> str:
    """A URL without the user, password and query, where keys hide."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()


_ENVIRONMENT = {"vlm_model": "AGENT3D_VLM_MODEL", "vlm_url": "OPENAI_BASE_URL", "vlm_api_key": "OPENAI_API_KEY"}


def load_settings(config: str | Path | None = None, **overrides: Any) -> Settings:
    """Keyword arguments win over the YAML file `config`, and that over the environment."""
    from_file = (read_yaml(Path(config)) or {}) if config else {}
    if not isinstance(from_file, dict):
        raise InputError(f"{config} must hold lines of 'setting: value', such as 'views: 12'.")
    given = {
        str(name): value for source in (from_file, overrides) for name, value in source.items() if value is not None
    }
    given = {name: str(value) if isinstance(value, Path) else value for name, value in given.items()}
    inherited = {name: os.environ[variable] for name, variable in _ENVIRONMENT.items() if os.environ.get(variable)}
    try:
        settings = Settings(**{**inherited, **given})
    except ValidationError as error:
        raise InputError(" ".join(_explain(problem) for problem in error.errors())) from None
    if given.get("vlm_url") and not settings.vlm_model:
        raise InputError(
            "--vlm-url is given but no model is named. Add --vlm-model with the name that the server uses."
        )
    return settings


def _explain(problem: Any) -> str:
    name = str(problem["loc"][0])
    if problem["type"] == "extra_forbidden":
        close = difflib.get_close_matches(name, Settings.model_fields, 1)
        return f"There is no setting '{name}'. " + (
            f"Did you mean '{close[0]}'?" if close else "See agent3d map --help."
        )
    value = "" if name == "vlm_api_key" else f" {problem['input']!r}"
    return f"The setting {name} cannot be{value}: {problem['msg']}."
