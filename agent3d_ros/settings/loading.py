"""All groups as one object, read from the environment, a file and arguments."""

import difflib
import os
import re
import reprlib
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.reading import read_yaml_as_text
from agent3d_ros.settings.mapping import (
    BatchSettings,
    EndpointSettings,
    FusionSettings,
    LabellingSettings,
    MapperSettings,
    PlanningSettings,
)
from agent3d_ros.settings.modelling import JudgeSettings, LoopSettings, OpenScadSettings, RoleSettings, SolidSettings
from agent3d_ros.settings.nodes import LifecycleSettings
from agent3d_ros.settings.robots import ExploreSettings, LidarSettings, RobotSettings, SimulatedRobotSettings
from agent3d_ros.settings.search import SearchSettings
from agent3d_ros.settings.sources import ReadingSettings

_PATHS = ("labels", "things", "prompts", "place", "source", "map_path", "known_map", "openscad")
_ENVIRONMENT = {"vlm_model": "AGENT3D_VLM_MODEL", "vlm_url": "OPENAI_BASE_URL", "vlm_api_key": "OPENAI_API_KEY"}
# These are refused, since a robot must not drive on in the belief that they count.
RETIRED = {"robot_radius_m": "Give robot_shape as radius,height,step, such as 0.25,1.2,0.08."}


class Settings(
    LifecycleSettings,
    SolidSettings,
    OpenScadSettings,
    JudgeSettings,
    RoleSettings,
    LoopSettings,
    SearchSettings,
    BatchSettings,
    LidarSettings,
    SimulatedRobotSettings,
    ExploreSettings,
    RobotSettings,
    MapperSettings,
    FusionSettings,
    ReadingSettings,
    EndpointSettings,
    LabellingSettings,
    PlanningSettings,
):
    """Only `app` and the shells over it see this. A stage takes one of the groups."""

    @property
    def paper(self) -> bool:
        return self.mode == "paper"

    @property
    def chosen_planner(self) -> str:
        return self._choose(self.planner, "planner", "coverage")

    @property
    def chosen_labeller(self) -> str:
        return self._choose(self.labeller, "labeller", "embedding")

    @property
    def labels_by_vlm(self) -> bool:
        return self.chosen_labeller in ("vlm", "mixed")

    def _choose(self, value: str, name: str, local: str) -> str:
        """What `auto` stands for: the VLM if one is named, and else the `local` method."""
        if value != "auto":
            return value
        if self.paper and not self.vlm_model:
            raise InputError(
                f"--mode paper needs a large VLM as its {name}. "
                f"Name one with --vlm-model and --vlm-url, or pass --{name} {local}."
            )
        return "vlm" if self.vlm_model else local

    def public(self) -> dict[str, Any]:
        """The settings as they may be stored or shown: with no secret, and no folder but a model's."""
        names = {name: re.sub(r"[^;]*/", "", getattr(self, name).rstrip("/")) for name in _PATHS}
        return {**self.model_dump(mode="json"), **names, "vlm_url": public_url(self.vlm_url)}


def all_cameras(settings: Settings) -> list[Settings]:
    """The settings for each camera, the main one first."""
    names = ("color_topic", "depth_topic", "info_topic", "depth_info_topic")
    topics = {name: topic for name in names if (topic := getattr(settings, name))}
    paths = {name: PurePosixPath("/", topic) for name, topic in topics.items()}
    shared = os.path.commonpath([path.parent for path in paths.values()])
    others = [
        settings.changed(**{name: str(prefix / path.relative_to(shared)) for name, path in paths.items()})
        for prefix in settings.more_cameras.replace(",", " ").split()
    ]
    return [settings, *others]


def public_url(url: str) -> str:
    """A URL without the user, password and query, where keys hide."""
    try:
        parts = urlsplit(url if "//" in url else f"//{url}")
    except ValueError:
        return ""
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl().removeprefix("//")


def load_settings(config: str | Path | None = None, **overrides: Any) -> Settings:
    """Keyword arguments win over the YAML file `config`, and that over the environment."""
    from_file, places = _read(Path(config).expanduser()) if config else ({}, {})
    overrides = {name: value for name, value in overrides.items() if value is not None}
    given = {name: str(value) if isinstance(value, Path) else value for name, value in (from_file | overrides).items()}
    inherited = {name: os.environ[variable] for name, variable in _ENVIRONMENT.items() if os.environ.get(variable)}
    try:
        settings = Settings.model_validate(inherited | given)
    except ValidationError as error:
        places = {name: place for name, place in places.items() if name not in overrides}
        problems = (places.get(str(problem["loc"][0]), "") + _explain(problem) for problem in error.errors())
        raise InputError("\n".join(problems)) from None
    if given.get("vlm_url") and not settings.vlm_model:
        raise InputError(
            "--vlm-url is given but no model is named. Add --vlm-model with the name that the server uses."
        )
    try:
        _ = urlsplit(settings.vlm_url).port
    except ValueError:
        raise InputError(
            "--vlm-url or OPENAI_BASE_URL has a malformed host or port. Write it as http://localhost:11434/v1."
        ) from None
    return settings


def _read(config: Path) -> tuple[dict[str, Any], dict[str, str]]:
    """The file's settings, and where each stands. One with no value keeps its default."""
    document, lines = read_yaml_as_text(config)
    if not isinstance(document, dict | None):
        raise InputError(f"{config} must hold lines of 'setting: value', such as 'views: 12'.")
    values = {}
    places = {}
    for key, value in (document or {}).items():
        place = f"{config}, line {lines.get(key, 1)}: "
        name = str(key).replace("-", "_")
        name = f"{name}_s" if name in ("from", "until") else name  # as the flags are spelt
        if name in places:
            raise InputError(f"{place}'{name}' is given twice. Keep one.")
        places[name] = place
        if value is not None or name not in Settings.model_fields:
            values[name] = value
    return values, places


def _explain(problem: Any) -> str:
    name = str(problem["loc"][0])
    if problem["type"] == "extra_forbidden":
        if isinstance(problem["input"], dict) and "ros__parameters" in problem["input"]:
            return "This is a ROS parameter file, for params_file. --config takes plain lines of 'setting: value'."
        if name in RETIRED:
            return f"There is no setting '{name}' any more. {RETIRED[name]}"
        close = difflib.get_close_matches(name.lower(), Settings.model_fields, 1)
        hint = f"Did you mean '{close[0]}'?" if close else "See agent3d map --help."
        return f"There is no setting '{name}'. {hint}"
    may_be_secret = name.endswith(("_key", "_url"))
    value = "" if may_be_secret else f" {reprlib.repr(problem['input'])}"
    return f"The setting {name} cannot be{value}: {problem['msg'].removeprefix('Value error, ')}."
