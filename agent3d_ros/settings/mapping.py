"""Settings for choosing views, labelling them and running models."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from agent3d_ros.core.limits import MAX_VIEWS
from agent3d_ros.core.process.plugin_names import is_plugin_name
from agent3d_ros.settings.group import Group
from agent3d_ros.settings.robots import FloorSettings
from agent3d_ros.settings.sources import DepthSettings

ACCURATE_MODELS = {"sam_model": "facebook/sam2.1-hiera-small", "embedding_model": "google/siglip2-large-patch16-256"}


def _plugin_name(name: str) -> str:
    if name and not is_plugin_name(name):
        raise ValueError(
            "write it as MODULE:FACTORY, such as my_models:make for the function make in my_models.py. "
            "A model's name or folder goes in detector_model or embedding_model"
        )
    return name


PluginName = Annotated[str, AfterValidator(_plugin_name)]


class FusionSettings(FloorSettings, DepthSettings):
    """What the Mapper takes."""

    corrections: Literal["auto", "off"] = Field(
        "auto", description="auto: move the map's past when SLAM closes a loop. off: never move it."
    )
    keyframe_memory_mb: int = Field(100, ge=0, description="Keyframes beyond this go to a temporary file.")

    @field_validator("corrections", mode="before")
    @classmethod
    def _off_as_a_word(cls, given: Any) -> Any:
        """ROS reads a bare `off` as false."""
        return "off" if given is False else given


class MapperSettings(Group):
    map_path: str = Field("", description="A map folder: loaded at the start if it holds a map, and kept up to date.")
    align: bool = Field(False, description="The robot's frame has changed: first find where it is in that map.")
    stored_frame: str = Field(
        "stored_map", min_length=1, description="The tf frame of a stored map, once the robot is found in it."
    )
    move_map: bool = Field(False, description="Move a stored map into the robot's frame, in place of that transform.")
    save_period_s: float = Field(10.0, gt=0, description="Seconds between saves of what has changed, to map_path.")
    max_rate_hz: float = Field(40.0, gt=0, description="The most frames fused in a second.")
    publish_period_s: float = Field(1.0, gt=0, description="Seconds between published maps.")
    more_cameras: str = Field(
        "",
        description="Further cameras, with commas between. Each name replaces the start that the main camera's topics "
        "share: rear gives rear/color/image_raw.",
    )

    @field_validator("more_cameras", mode="before")
    @classmethod
    def _joined(cls, given: Any) -> Any:
        return ",".join(map(str, given)) if isinstance(given, list | tuple) else given


class BatchSettings(Group):
    ray: str = Field("", description="Run scenes on the Ray cluster at this address: auto, local, or HOST:PORT.")


class PlanningSettings(Group):
    views: int | None = Field(
        None, ge=1, le=MAX_VIEWS, description="How many views to take. By default 24, and more in a larger place."
    )
    planner: Literal["auto", "vlm", "coverage", "random"] = Field(
        "auto", description="Who chooses the views. auto: vlm if a model is named, else coverage."
    )
    grid: int = Field(8, ge=0, le=32, description="Cells along each side of the VLM planner's grid; 0 draws none.")
    views_per_round: int = Field(4, ge=1, le=24, description="Cameras asked of the VLM at a time.")
    room: str = Field("", description="The kind of room, such as 'office', told to the VLM planner.")


class EmbedderSettings(Group):
    embedder: PluginName = Field(
        "",
        description="Your own embedder, as MODULE:FACTORY. A map that was made with one imports it only if it is "
        "named here again.",
    )


class LabellingSettings(EmbedderSettings):
    labeller: Literal["auto", "vlm", "mixed", "embedding", "none"] = Field(
        "auto",
        description="Who names the regions. auto: vlm if a model is named, else embedding. "
        "mixed asks the VLM only where the local models are in doubt.",
    )
    labels: str = Field("indoor", description="indoor, scannet20, or a file of labels.")
    things: str = Field(
        "", description="A folder with photos of your own things, as LABEL/*.jpg. Their objects get those labels."
    )
    preset: Literal["fast", "default", "accurate"] = Field(
        "default", description="Trades time for accuracy. accurate also takes larger models, unless others are named."
    )
    sam_model: str = Field("facebook/sam2.1-hiera-tiny", description="A SAM 2.1 model: hub name or folder.")
    detector_model: str = Field(
        "facebook/detr-resnet-50",
        description="A DETR with a ResNet-50, an RF-DETR or an OWLv2: hub name or folder. none uses no such model.",
    )
    detector: PluginName = Field("", description="Your own detector, as MODULE:FACTORY, in place of detector_model.")
    embedding_model: str = Field("google/siglip2-base-patch16-224", description="A SigLIP 2 model: hub name or folder.")
    descriptor_model: str = Field(
        "facebook/dinov2-small",
        description="A DINOv2 model, which tells things of one kind apart: hub name or folder. none goes by colour.",
    )
    store_photos: bool = Field(True, description="false: a stored map and its report hold no photos.")
    blur_people: bool = Field(True, description="Blur the people that the detector finds, in the photos that are kept.")

    @property
    def chosen_embedder(self) -> str:
        return self.embedder or self.embedding_model

    @model_validator(mode="before")
    @classmethod
    def _larger_models(cls, given: dict[str, Any]) -> dict[str, Any]:
        return (ACCURATE_MODELS | given) if given.get("preset") == "accurate" else given


class ModelSettings(EmbedderSettings):
    mode: Literal["grounded", "paper"] = Field(
        "grounded", description="paper: Agent3D-Zero as published, with none of our additions."
    )
    device: str = Field(
        "auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$", description="Where local models run: auto, cpu, cuda or cuda:N."
    )
    runtime: Literal["auto", "openvino", "openvino-float32", "openvino-bfloat16", "torch"] = Field(
        "auto", description="What runs the mapping models. auto: torch on a GPU, and OpenVINO on the CPU."
    )
    openvino_device: str = Field(
        "CPU", pattern=r"^[A-Z][A-Z0-9.,:]*$", description="Where OpenVINO runs them, such as GPU for Intel graphics."
    )
    vlm_model: str = Field("", description="The endpoint's model. With none, no picture leaves this machine.")
    vlm_url: str = Field(
        "", repr=False, description="An OpenAI-compatible base URL, such as http://localhost:11434/v1."
    )
    vlm_timeout_s: float = Field(120.0, gt=0, le=86_400, description="Seconds that one attempt at a request may take.")
    vlm_retries: int = Field(
        3, ge=0, le=20, description="Further attempts after a rate limit, server error or time-out."
    )
    vlm_temperature: float = Field(
        0.0, ge=0, le=2, description="How freely the endpoint's model picks its words; 0 takes the likeliest."
    )
    vlm_max_images: int = Field(
        0, ge=0, description="Pictures a request, past which they are tiled; 0 learns it from the server."
    )
    vlm_budget_tokens: int = Field(
        500_000, ge=0, description="Stop before a run spends more tokens than this; 0 is no limit."
    )
    vlm_concurrency: int = Field(4, ge=1, description="The most requests that are open at the endpoint at once.")
    agent_steps: int = Field(6, ge=1, le=50, description="The most turns that an endpoint's model gets for one answer.")
    vlm_cache: bool = Field(True, description="Keep replies on disk, so that a rerun is free.")
    local_vlm: str = Field(
        "HuggingFaceTB/SmolVLM2-500M-Video-Instruct", description="The VLM run in process when no model is named."
    )
    prompts: str = Field("", description="A folder of prompt files that replace the shipped ones of the same name.")


class EndpointSettings(ModelSettings):
    """The key is kept apart, since it is no flag and no parameter."""

    vlm_api_key: SecretStr = Field(SecretStr(""), exclude=True, description="Usually given as OPENAI_API_KEY.")
