"""All groups as one object, read from the environment, a file and arguments."""

import difflib
import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, ValidationError

from agent3d_ros.errors import InputError
from agent3d_ros.files import read_yaml
from agent3d_ros.settings.mapping import (
    BatchSettings,
    LabellingSettings,
    MapperSettings,
    ModelSettings,
    PlanningSettings,
)
from agent3d_ros.settings.modelling import ModellingSettings
from agent3d_ros.settings.robots import ExploreSettings, RobotSettings, SimulatorSettings
from agent3d_ros.settings.search import SearchSettings
from agent3d_ros.settings.sources import CameraSettings, RecordingSettings, SourceSettings


class Settings(
    ModellingSettings,
    SearchSettings,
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
