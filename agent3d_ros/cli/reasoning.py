"""Commands that read a stored map."""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import agent3d_ros
from agent3d_ros.cli.shell import Json, MapFolder, command, errors, print_json, print_table, say
from agent3d_ros.settings import BaseSettings, ModelSettings, Settings


class _Session:
    """A reasoner on a stored map, whose answers are added to its report."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder, self._map = folder, agent3d_ros.load_map(folder)
        self.reasoner = agent3d_ros.Reasoner(self._map, settings)

    def keep(self, answers: Sequence[Any]) -> None:
        from agent3d_ros.report.answers import record_answers

        record_answers(self._folder, self._map, answers)
        if (usage := self.reasoner.vlm.usage).calls and not self.reasoner.vlm.is_small:
            errors.print(
                f"{usage.calls} VLM calls: {usage.input_tokens} tokens in, {usage.output_tokens} out", style="dim"
            )

    def evidence(self, answer: Any) -> str:
        objects = [f"{thing.label} {thing.id}" for thing in self._map.objects if thing.id in answer.objects]
        return (
            "; ".join(filter(None, [", ".join(objects), answer.views and f"views {', '.join(map(str, answer.views))}"]))
            or "no evidence"
        )


@command(ModelSettings)
def ask(
    folder: MapFolder,
    questions: Annotated[list[str], typer.Argument(metavar="QUESTION...")],
    settings: Settings,
    as_json: Json = False,
) -> None:
    """Answer questions about a map, in a few words each."""
    session = _Session(folder, settings)
    session.keep(answers := session.reasoner.ask(questions))
    if as_json:
        print_json({"answers": [asdict(answer) for answer in answers]})
    else:
        say("\n".join(f"{answer.question}\n  {answer.answer}  ({session.evidence(answer)})" for answer in answers))


@command(ModelSettings)
def describe(folder: MapFolder, settings: Settings, as_json: Json = False) -> None:
    """Describe the scene in a paragraph."""
    session = _Session(folder, settings)
    session.keep([answer := session.reasoner.describe()])
    if as_json:
        print_json({"description": answer.answer, "objects": answer.objects, "views": answer.views})
    else:
        say(answer.answer)


@command(ModelSettings, progress=False)
def chat(folder: MapFolder, settings: Settings, as_json: Json = False) -> None:
    """Talk about the scene: a message a line, until 'exit' or the end of input."""
    session = _Session(folder, settings)
    errors.print("Ask about the scene. 'exit' or Ctrl-D ends.", style="dim")
    for message in filter(None, map(str.strip, sys.stdin)):
        if message.lower() in ("exit", "quit"):
            break
        session.keep([reply := session.reasoner.chat(message)])
        if not as_json:
            say(f"{reply.answer}  ({session.evidence(reply)})")
    if as_json:
        print_json({"answers": [asdict(turn) for turn in session.reasoner.history]})


@command(BaseSettings, ModelSettings)
def plan(
    folder: MapFolder,
    task: Annotated[str, typer.Argument(metavar="TASK")],
    settings: Settings,
    done: Annotated[
        list[str] | None, typer.Option(metavar="STEP", help="A step that is done; then only the next is given.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Break a task into steps, each with an object and a pose that a robot can reach."""
    from agent3d_ros.navigation.task_plans import as_answer

    session = _Session(folder, settings)
    steps = session.reasoner.plan(task, done or ())
    session.keep([answer := as_answer(task, steps)])
    if as_json:
        print_json({"task": task, "steps": [asdict(step) for step in steps]})
    else:
        say(answer.answer)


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
        (m.object.id, m.object.title, *m.object.center, f"{m.score:.3f}", "label" if m.named else "look")
        for m in matches
    ]
    print_table(["id", "label", "x", "y", "z", "score", "matched by"], rows)
