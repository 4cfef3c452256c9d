"""agent3d model and agent3d eval modelling: objects from words."""

from pathlib import Path
from typing import Annotated, Any

import typer

import agent3d_ros
from agent3d_ros.cli.evaluating import DryRun, write_scores
from agent3d_ros.cli.shell import Json, command, errors, print_json, print_table, say
from agent3d_ros.settings import BatchSettings, ModelSettings, Settings
from agent3d_ros.settings.modelling import JudgeSettings, LoopSettings, OpenScadSettings, RoleSettings, SolidSettings

Output = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to work in. A rerun resumes.")]
_FILES = {"scad": "best.scad", "stl": "best.stl", "glb": "best.glb", "gazebo": "gazebo", "report": "report.html"}


@command(LoopSettings, SolidSettings, ModelSettings, RoleSettings, OpenScadSettings)
def model(
    output: Output,
    settings: Settings,
    request: Annotated[
        str, typer.Argument(metavar="REQUEST", help="Such as 'a desk lamp'. Not needed to resume.")
    ] = "",
    feedback: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="What to change in the model that DIR holds.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Make a solid, editable 3D object from words."""
    made = agent3d_ros.make_model(request, output, settings, "\n".join(feedback or ()))
    files = {kind: str(made.folder / name) for kind, name in _FILES.items()}
    if as_json:
        about = {"score": made.score, "rounds": made.rounds, "size_mm": made.size_mm, "tokens": made.run.tokens}
        print_json(about | files)
        return
    best = made.run.best
    say(f"Round {best.round} of {made.rounds} is returned. The critic's score: {made.score or 'none'} out of 10.")
    say("\n".join(best.facts.lines()))
    say("{calls} VLM calls: {input_tokens} tokens in, {output_tokens} out".format(**made.run.tokens))
    say(f"In {made.folder}: best.scad, best.stl, best.glb and gazebo/\nReport: {files['report']}")


@command(LoopSettings, ModelSettings, RoleSettings, JudgeSettings, OpenScadSettings, BatchSettings)
def evaluate(
    output: Output,
    settings: Settings,
    objects: Annotated[
        list[str] | None, typer.Option("--object", metavar="NAME", help="Only this one of the 15; may be repeated.")
    ] = None,
    replicates: Annotated[int, typer.Option(min=1, help="Runs for each object.")] = 3,
    ablations: Annotated[
        bool,
        typer.Option("--ablations", help="Run both modes, the paper's with no description, and independent tries."),
    ] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Model the paper's 15 objects, have a judge score each round, and show that beside the paper's rows."""
    from agent3d_ros.evaluation.modelling import Modelling

    job = Modelling(objects or (), replicates, ablations, settings)
    errors.print(f"Expect about {job.expected_calls()} calls and some repairs, less what is done.")
    if dry_run:
        return print_json({"expected_calls": job.expected_calls()}) if as_json else None
    result = job.run(output)
    headings, *rows = _table(result)
    write_scores(output, result, headings, rows)
    if as_json:
        print_json(result)
    else:
        print_table(headings, rows)
        say(f"Runs: {len(result['runs'])}. Failed and left out: {len(result['failed'])}. Written to {output}.")
    raise typer.Exit(bool(result["failed"]))


def _table(result: dict[str, Any]) -> list[list[str]]:
    """Objects, then levels, then the overall rows, which end next to the published ones."""
    variants = result["variants"].items()
    rows = [
        *((name, of, row) for part in ("objects", "levels") for name, v in variants for of, row in v[part].items()),
        *((name, "overall", variant["overall"]) for name, variant in variants),
        *((name, "overall", row) for name, row in result["published"].items()),
    ]
    metrics = list(rows[0][2])
    cells = ([name, of, *(f"{row[m]:.3f}" if m in row else "" for m in metrics)] for name, of, row in rows)
    return [["variant", "of", *metrics], *cells]
