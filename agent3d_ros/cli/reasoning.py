"""Commands that read a stored map."""

from dataclasses import asdict
from typing import Annotated

import typer

import agent3d_ros
from agent3d_ros.cli.shell import Json, MapFolder, command, print_json, print_table, say
from agent3d_ros.settings import ModelSettings, Settings


@command(ModelSettings)
def ask(
    folder: MapFolder,
    questions: Annotated[list[str], typer.Argument(metavar="QUESTION...")],
    settings: Settings,
    as_json: Json = False,
) -> None:
    """Answer questions about a map."""
    answers = agent3d_ros.ask(agent3d_ros.load_map(folder), questions, settings)
    if as_json:
        print_json({"answers": [asdict(answer) for answer in answers]})
        return
    for answer in answers:
        say(f"{answer.question}\n  {answer.answer}\n  (objects {list(answer.objects)}, views {list(answer.views)})")


@command()
def locate(
    folder: MapFolder,
    phrase: Annotated[str, typer.Argument(metavar="PHRASE")],
    count: Annotated[int, typer.Option(min=1, help="How many objects to list.")] = 5,
    as_json: Json = False,
) -> None:
    """List the objects most like a phrase, best first."""
    matches = agent3d_ros.locate(agent3d_ros.load_map(folder), phrase, count)
    if as_json:
        print_json(
            {"objects": [{**asdict(match.object), "score": match.score, "named": match.named} for match in matches]}
        )
        return
    rows = [
        (m.object.id, m.object.label, *m.object.center, f"{m.score:.3f}", "label" if m.named else "look")
        for m in matches
    ]
    print_table(["id", "label", "x", "y", "z", "score", "matched by"], rows)
