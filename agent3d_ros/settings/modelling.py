"""Settings for making objects from words."""

from typing import Any

from pydantic import Field

from agent3d_ros.settings.group import Group


def _model(role: str) -> Any:
    return Field("", description=f"The {role}'s own model, in place of --vlm-model.")


def _url(role: str) -> Any:
    # Left out of everything stored, since a URL may hold a key.
    return Field("", exclude=True, repr=False, description=f"The {role}'s own server, in place of --vlm-url.")


def _strategy(role: str, shipped: str) -> Any:
    return Field("plain", pattern=r"^[\w-]+$", description=f"{shipped}, or NAME for {role}_NAME.txt in --prompts.")


class LoopSettings(Group):
    rounds: int = Field(10, ge=1, le=100, description="The most rounds; feedback of yours allows as many again.")
    describe: bool = Field(True, description="First turn the request into a precise description.")
    candidates: int = Field(3, ge=1, le=100, description="Programs written in the first round.")
    repairs: int = Field(2, ge=0, le=10, description="Times that a program goes back with OpenSCAD's complaints.")
    good_enough: int = Field(9, ge=0, le=10, description="Stop at this score out of 10; 0 never stops early.")
    perceive: bool = Field(True, description="Tell the critic what the mapping models take each attempt for.")


class RoleSettings(Group):
    describer_model: str = _model("describer")
    describer_url: str = _url("describer")
    describer_strategy: str = _strategy("describer", "plain, parts")
    coder_model: str = _model("coder")
    coder_url: str = _url("coder")
    coder_strategy: str = _strategy("coder", "plain, stepwise")
    critic_model: str = _model("critic")
    critic_url: str = _url("critic")
    critic_strategy: str = _strategy("critic", "plain, checklist")


class JudgeSettings(Group):
    judge_model: str = _model("judge")
    judge_url: str = _url("judge")
    judge_strategy: str = _strategy("judge", "plain")


class OpenScadSettings(Group):
    openscad: str = Field("openscad", description="The OpenSCAD program: a name on PATH, or a path.")
    scad_timeout_s: float = Field(60.0, gt=0, le=86_400, description="Seconds that one program may run.")
    scad_memory_mb: int = Field(4000, ge=400, description="The memory that it may take.")
    scad_output_mb: int = Field(25, ge=1, description="The most that it may write; 25 MB is half a million triangles.")
    unconfined: bool = Field(False, description="Run model-written code with no sandbox. It can then read your files.")


class SolidSettings(Group):
    height_m: float = Field(0.0, ge=0, description="Scale the GLB and the Gazebo model to this height; 0 does not.")
    density_kg_m3: float = Field(600.0, gt=0, description="Gives the Gazebo model its mass and inertia.")
