"""agent3d find: object search in a simulator."""

from pathlib import Path
from typing import Annotated

import typer

import agent3d_ros
from agent3d_ros.cli.shell import Json, command, print_json, say
from agent3d_ros.settings import (
    FusionSettings,
    LabellingSettings,
    ModelSettings,
    SearchSettings,
    Settings,
    SimulatorSettings,
    SourceSettings,
)


@command(SearchSettings, SimulatorSettings, FusionSettings, SourceSettings, LabellingSettings, ModelSettings)
def find(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="demo, a scan, a recording or a Gazebo world.")],
    request: Annotated[str, typer.Argument(metavar="REQUEST", help="Such as 'the printer in the south-east corner'.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="For the report of the run.")],
    settings: Settings,
    as_json: Json = False,
) -> None:
    """Send a simulated robot with no map to find something."""
    result = agent3d_ros.find(source, request, output, settings)
    if as_json:
        print_json(result.summary())
    else:
        say(f"{result.message}\n{result.length_m:.1f} m driven, {result.collisions} collisions.")
        say(f"Report: {output.resolve() / 'report.html'}")
    raise typer.Exit(not result.found)
