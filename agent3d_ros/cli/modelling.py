"""agent3d model: objects from words."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import agent3d_ros
from agent3d_ros.cli.flags import output_option
from agent3d_ros.cli.shell import TOKENS, Document, command, say
from agent3d_ros.settings import LoopSettings, ModelSettings, OpenScadSettings, RoleSettings, Settings, SolidSettings

_FILES = {"scad": "best.scad", "stl": "best.stl", "glb": "best.glb", "gazebo": "gazebo", "report": "report.html"}


@command(LoopSettings, SolidSettings, ModelSettings, RoleSettings, OpenScadSettings)
def model(
    output: Annotated[Path, output_option("The folder to work in. A rerun resumes.")],
    settings: Settings,
    request: Annotated[str, Argument(metavar="REQUEST", help="Such as 'a desk lamp'. Not needed to resume.")] = "",
    feedback: Annotated[
        list[str] | None, Option(metavar="TEXT", help="What to change in the model that DIR holds.")
    ] = None,
) -> Document:
    """Make a solid, editable 3D object from words."""
    made = agent3d_ros.make_model(request, output, settings, "\n".join(feedback or ()))
    files = {kind: str(made.folder / name) for kind, name in _FILES.items()}
    best = made.run.best
    say(f"Round {best.round} of {made.rounds} is returned. The critic's score: {made.score or 'none'} out of 10.")
    say("\n".join(best.facts.lines()))
    say(TOKENS.format(**made.run.tokens))
    say(f"In {made.folder}: best.scad, best.stl, best.glb and gazebo/\nReport: {files['report']}")
    about = {"score": made.score, "rounds": made.rounds, "size_mm": made.size_mm, "tokens": made.run.tokens}
    return about | files
