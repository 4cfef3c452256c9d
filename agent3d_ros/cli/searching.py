"""agent3d find and do: a search, or a whole instruction, in a simulator."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import agent3d_ros
from agent3d_ros.cli.flags import MODELS, output_option
from agent3d_ros.cli.shell import Document, command, say
from agent3d_ros.core.errors import InputError
from agent3d_ros.settings import FusionSettings, SearchSettings, Settings, SimulatedRobotSettings, SourceSettings

GROUPS = (SearchSettings, SimulatedRobotSettings, FusionSettings, SourceSettings, *MODELS)
Source = Annotated[str, Argument(metavar="SOURCE", help="demo, a scan, a recording or a Gazebo world.")]
Output = Annotated[Path, output_option("For the report and the map of the run.")]


@command(*GROUPS, fails=lambda document: not document["found"])
def find(
    source: Source,
    request: Annotated[str, Argument(metavar="REQUEST", help="Such as 'the printer in the south-east corner'.")],
    output: Output,
    settings: Settings,
) -> Document:
    """Send a simulated robot with no map to find something."""
    result = agent3d_ros.find(source, request, output, settings)
    _say_ending(result.message, result.length_m, result.collisions, output)
    return result.summary()


@command(*GROUPS, fails=lambda document: not document.get("done", document.get("understood")))
def do(
    source: Source,
    instruction: Annotated[str, Argument(metavar="INSTRUCTION", help="Such as 'go to the bed, then come back'.")],
    settings: Settings,
    output: Annotated[Path | None, output_option("For the report, the photos and the map of the run.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list the steps. It needs no -o.")] = False,
) -> Document:
    """Have a simulated robot carry out an instruction, step by step."""
    if dry_run:
        planned = agent3d_ros.dry_run(instruction, settings)
        for each in planned.steps:
            ids = [f"{name} {number}" for name in ("object", "room") if (number := getattr(each, name)) is not None]
            details = "; ".join(filter(None, [each.condition, *ids]))
            say(f"{each.number}. {each.text}" + (f"  ({details})" if details else ""))
        say(planned.message)
        return planned.summary()
    if output is None:
        raise InputError("Name a folder for the report with -o, or only list the steps with --dry-run.")
    result = agent3d_ros.do(source, instruction, output, settings)
    for step in result.steps:
        state = "done" if step.done else "skipped" if step.skipped else "not done"
        say(f"{step.number}. [{state}] {step.text}: {step.message}")
    _say_ending(result.message, result.length_m, result.collisions, output)
    return result.summary()


def _say_ending(message: str, length_m: float, collisions: int, output: Path) -> None:
    say(f"{message}\n{length_m:.1f} m driven, {collisions} collisions.")
    say(f"Report: {output.resolve() / 'report.html'}")
