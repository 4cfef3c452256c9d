"""Commands that read a stored map."""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import agent3d_ros
from agent3d_ros.cli.flags import MapFolder
from agent3d_ros.cli.shell import TOKENS, Document, command, errors, print_table, say
from agent3d_ros.core.errors import InputError
from agent3d_ros.settings import BaseSettings, EmbedderSettings, ModelSettings, Settings

if TYPE_CHECKING:
    from agent3d_ros.scene.edit import Edit
    from agent3d_ros.scene.semantic_map import SemanticMap


class _Session:
    """A reasoner on a stored map, whose answers are added to its report."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder = folder
        self.reasoner = agent3d_ros.Reasoner(agent3d_ros.load_map(folder), settings, editor=self._edit)

    def _edit(self, edit: "Edit") -> "SemanticMap":
        """Editing takes a second to import, and most sessions do none."""
        return agent3d_ros.edit_map(self._folder, edit)

    def keep(self, answers: Sequence[Any]) -> None:
        from agent3d_ros.report.answers import record_answers

        record_answers(self._folder, self.reasoner.map, answers)
        vlm = self.reasoner.vlm
        if vlm.usage.calls and not vlm.is_small:
            errors.print(TOKENS.format(**vars(vlm.usage)), style="dim")

    def evidence(self, answer: Any) -> str:
        objects = [f"{thing.label} {thing.id}" for thing in self.reasoner.map.objects if thing.id in answer.objects]
        views = answer.views and f"views {', '.join(map(str, answer.views))}"
        guess = answer.basis == "unknown" and answer.guess and f"a guess: {answer.guess}"
        return "; ".join(filter(None, [answer.basis, guess, ", ".join(objects), views]))


@command(BaseSettings, ModelSettings)
def ask(
    folder: MapFolder, questions: Annotated[list[str], Argument(metavar="QUESTION...")], settings: Settings
) -> Document:
    """Answer questions about a map, in a few words each."""
    session = _Session(folder, settings)
    answers = session.reasoner.ask(questions)
    session.keep(answers)
    say("\n".join(f"{answer.question}\n  {answer.in_words}  ({session.evidence(answer)})" for answer in answers))
    return {"answers": [asdict(answer) for answer in answers]}


@command(ModelSettings)
def describe(folder: MapFolder, settings: Settings) -> Document:
    """Describe the scene, room by room."""
    session = _Session(folder, settings)
    said = session.reasoner.describe()
    session.keep([said])
    say(said.answer)
    return {"description": said.answer, "objects": said.objects, "views": said.views, "basis": said.basis}


@command(BaseSettings, ModelSettings, progress=False)
def chat(folder: MapFolder, settings: Settings) -> Document:
    """Talk about the scene, and correct its map: a message a line, until 'exit' or the end of input."""
    session = _Session(folder, settings)
    errors.print("Ask about the scene. 'exit' or Ctrl-D ends.", style="dim")
    for message in filter(None, map(str.strip, sys.stdin)):
        if message.lower() in ("exit", "quit"):
            break
        reply = session.reasoner.chat(message)
        session.keep([reply])
        say(f"{reply.in_words}  ({session.evidence(reply)})")
    return {"answers": [asdict(turn) for turn in session.reasoner.history]}


@command(BaseSettings, ModelSettings)
def plan(
    folder: MapFolder,
    task: Annotated[str, Argument(metavar="TASK")],
    settings: Settings,
    done: Annotated[
        list[str] | None, Option(metavar="STEP", help="A step that is done; then only the next is given.")
    ] = None,
) -> Document:
    """Break a task into steps, each with an object and a pose that a robot can reach."""
    from agent3d_ros.navigation.tasks.task_plans import as_answer

    session = _Session(folder, settings)
    steps = session.reasoner.plan(task, done or ())
    answer = as_answer(task, steps, "measured" if session.reasoner.vlm.is_small and not settings.paper else "seen")
    session.keep([answer])
    say(answer.answer)
    return {"task": task, "steps": [asdict(step) for step in steps]}


@command(EmbedderSettings)
def locate(
    folder: MapFolder,
    phrase: Annotated[str, Argument(metavar="PHRASE")],
    settings: Settings,
    count: Annotated[int, Option(min=1, help="How many objects to list.")] = 5,
) -> Document:
    """Say whether what a phrase points at is there, and list the best matches."""
    from agent3d_ros.app.locate import locate_in_folder

    agent3d_ros.allow_embedder(settings.embedder)
    matches = locate_in_folder(folder, phrase, count)
    from agent3d_ros.language.locating import doubt_of  # only now, so that it loads beside the text model

    found = any(match.found for match in matches)
    doubt = doubt_of(matches)
    if not found:
        say("Not found. These are only the closest matches in the map." if matches else "Not found.")
    elif doubt:
        say(doubt)
    rows = []
    for match in matches:
        by = ("code" if match.by_code else "label" if match.named else "look") if match.found else ""
        thing = match.object
        rows.append((thing.id, thing.title, *thing.center, f"{match.score:.3f}", f"{match.chance:.2f}", by))
    print_table(["id", "label", "x", "y", "z", "score", "chance", "found by"], rows)
    entries = [
        asdict(match.object)
        | {"score": match.score, "named": match.named, "found": match.found, "chance": match.chance}
        for match in matches
    ]
    return {"found": found, "doubt": doubt, "objects": entries}


@command(BaseSettings, EmbedderSettings, progress=False)
def mcp(
    settings: Settings,
    folder: Annotated[Path | None, Argument(metavar="[MAP]", help="A folder that agent3d map wrote.")] = None,
    live: Annotated[bool, Option("--live", help="Use the running mapper node in place of MAP.")] = False,
    allow_edits: Annotated[bool, Option("--allow-edits", help="Let the assistant correct the map.")] = False,
    allow_motion: Annotated[
        bool, Option("--allow-motion", help="With --live and --allow-edits: let it drive the robot.")
    ] = False,
    namespace: Annotated[str, Option(help="With --live: the ROS namespace of the robot's nodes.")] = "",
) -> None:
    """Serve a map's tools to an assistant, by the Model Context Protocol on standard input and output."""
    if live == bool(folder):
        raise InputError("Give either MAP, or --live for the running mapper.")
    if allow_motion and not (live and allow_edits):
        raise InputError("--allow-motion needs a running robot. Give --live and --allow-edits too.")
    if namespace and not live:
        raise InputError("--namespace names a running robot. Give --live in place of MAP.")
    if live and not find_spec("rclpy"):
        raise InputError("--live needs ROS 2. Source it first, or run make ros and then . .ros/activate")
    import anyio

    from agent3d_ros.app.map_editor import MapEditor
    from agent3d_ros.mcp.server import MapServer, StoredAccess

    agent3d_ros.allow_embedder(settings.embedder)
    width_m = 2 * settings.shape.radius_m
    if folder:
        anyio.run(MapServer(StoredAccess(MapEditor(folder)), width_m, allow_edits).serve)
        return
    from agent3d_ros.nodes.assistant import running_assistant

    with running_assistant("mcp", namespace) as node:
        anyio.run(MapServer(node, width_m, allow_edits, node.drive if allow_motion else None).serve)
