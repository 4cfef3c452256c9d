"""agent3d find and do: a search, or a whole instruction, in a simulator."""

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
    SimulatedRobotSettings,
    SourceSettings,
)

GROUPS = (SearchSettings, SimulatedRobotSettings, FusionSettings, SourceSettings, LabellingSettings, ModelSettings)
Source = Annotated[str, typer.Argument(metavar="SOURCE", help="demo, a scan, a recording or a Gazebo world.")]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="For the report and the map of the run.")]


@command(*GROUPS)
def find(
    source: Source,
    request: Annotated[str, typer.Argument(metavar="REQUEST", help="Such as 'the printer in the south-east corner'.")],
    output: Output,
    settings: Settings,
    as_json: Json = False,
) -> None:
    """Send a simulated robot with no map to find something."""
    result = agent3d_ros.find(source, request, output, settings)
    if as_json:
        print_json(result.summary())
    else:
        _say_ending(result.message, result.length_m, result.collisions, output)
    raise typer.Exit(not result.found)


@command(*GROUPS)
def do(
    source: Source,
    instruction: Annotated[str, typer.Argument(metavar="INSTRUCTION", help="Such as 'go to the bed, then come back'.")],
    output: Output,
    settings: Settings,
    as_json: Json = False,
) -> None:
    """Have a simulated robot carry out an instruction, step by step."""
    result = agent3d_ros.do(source, instruction, output, settings)
    if as_json:
        print_json(result.summary())
    else:
        for step in result.steps:
            say(f"{step.number}. [{'done' if step.done else 'not done'}] {step.text}: {step.message}")
        _say_ending(result.message, result.length_m, result.collisions, output)
    raise typer.Exit(not result.done)


def _say_ending(message: str, length_m: float, collisions: int, output: Path) -> None:
    say(f"{message}\n{length_m:.1f} m driven, {collisions} collisions.")
    say(f"Report: {output.resolve() / 'report.html'}")
