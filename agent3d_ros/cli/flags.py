"""The arguments and the groups of settings that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from agent3d_ros import settings

MapFolder = Annotated[Path, typer.Argument(metavar="MAP", help="A folder that agent3d map wrote.")]

MODELS = (settings.LabellingSettings, settings.ModelSettings)
POSED_RECORDINGS = (settings.RecordingSettings, settings.PoseSettings)
SCAN_MAPPING = (settings.SourceSettings, settings.PlanningSettings, *MODELS)
ALL_MAPPING = (settings.SourceSettings, *POSED_RECORDINGS, settings.FusionSettings, settings.PlanningSettings, *MODELS)


def output_option(help: str, metavar: str = "DIR") -> typer.models.OptionInfo:
    return typer.Option("--output", "-o", metavar=metavar, help=help)
