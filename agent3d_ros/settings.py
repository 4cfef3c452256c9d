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


class Settings(ModelSettings, LabellingSettings, PlanningSettings, SourceSettings):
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
                f"--mode paper needs a large VLM as its {name}. Name one with --vlm-model and --vlm-url, or pass --{name} {local}."
            )
        return value if value != "auto" else "vlm" if self.vlm_model else local

    def public(self) -> dict[str, Any]:
        """The settings as they may be stored or shown."""
        return {**self.model_dump(mode="json"), "vlm_url": public_url(self.vlm_url)}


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
