"""agent3d eval: scores on data sets."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from agent3d_ros.cli.shell import Json, command, errors, print_json, print_table, say
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.own_files import write_own
from agent3d_ros.settings import (
    BatchSettings,
    FaultSettings,
    FusionSettings,
    LabellingSettings,
    ModelSettings,
    PlanningSettings,
    PoseSettings,
    ReadingSettings,
    RecordingSettings,
    SearchSettings,
    Settings,
    SimulatedRobotSettings,
    SourceSettings,
)

evaluations = typer.Typer(help="Score on a data set.", no_args_is_help=True)
evaluation = command(SourceSettings, PlanningSettings, LabellingSettings, ModelSettings, BatchSettings)
Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", help="For maps, answers and scores. A second run resumes.")
]
Scenes = Annotated[
    Path, typer.Argument(metavar="SCENES", help="ScanNet's folder of scans; or the source, if there is one scene.")
]
Maps = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="DIR", help="Keep the maps, and resume from them.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say how many VLM calls to expect.")]


@evaluations.command()
@evaluation
def segmentation(
    folder: Annotated[Path, typer.Argument(metavar="SCANNET", help="A ScanNet room, a folder of them, or demo.")],
    settings: Settings,
    output: Maps = None,
    count: Annotated[int, typer.Option(min=1, help="With demo: how many flats, from --seed on.")] = 5,
    ceiling: Annotated[
        bool, typer.Option("--ceiling", help="Let the true labels answer in place of a VLM. No maps are kept.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Map each room with the scannet20 labels, and score its labels and objects against the truth."""
    from agent3d_ros.evaluation.segmentation import evaluate_segmentation

    result = evaluate_segmentation(folder, count, output, settings, ceiling)
    if as_json:
        print_json(result)
    else:
        print_table(
            ["room", "mIoU, ceiling" if ceiling else "mIoU", "surface mapped %", "seconds", *["tokens"] * ceiling],
            [(name, *room.values()) for name, room in result["rooms"].items()],
        )
        print_table(["class", "IoU"], result["classes"].items())
        if instances := result["instances"]:
            print_table(
                ["furniture", "true", "predicted", "precision", "recall", "precision, named", "recall, named"],
                [(name, *scores.values()) for name, scores in instances.items()],
            )
        remark = "This is a ceiling, and no model's score." if ceiling else "The paper has 8.7 on ScanNet val."
        say(f"Pooled mIoU {result['miou']:.1f} over {len(result['rooms'])} rooms. {remark}")
    raise typer.Exit(bool(result["failed"]))


@evaluations.command()
@command(RecordingSettings, PlanningSettings, LabellingSettings, ModelSettings)
def photos(
    folder: Annotated[Path, typer.Argument(metavar="GALLERY", help="A frame folder of photos with true labels.")],
    settings: Settings,
    output: Maps = None,
    as_json: Json = False,
) -> None:
    """Score the labels and the small things in real photos. --from and --until choose the photos."""
    from agent3d_ros.evaluation.photos import evaluate_photos

    result = evaluate_photos(folder, output, settings)
    if as_json:
        print_json(result)
        return
    print_table(["class", "IoU"], result["classes"].items())
    if small := result.get("small_things"):
        print_table(["", *_headings(small)], [("small things", *small.values())])
    say(f"mIoU {result['miou']:.1f} over {len(result['classes'])} classes in {result['photos']} photos.")


@evaluations.command()
@command(RecordingSettings, PoseSettings)
def odometry(
    source: Annotated[Path, typer.Argument(metavar="RECORDING", help="A bag or a frame folder with true poses.")],
    settings: Settings,
    as_json: Json = False,
) -> None:
    """Estimate the camera's path from the pictures alone, and score it against the recording's own poses."""
    from agent3d_ros.evaluation.odometry import evaluate_odometry

    result = evaluate_odometry(source, settings)
    if as_json:
        print_json(result)
        return
    say(f"Path error {100 * result['error_m']:.1f} cm over {result['path_m']:.1f} m")
    say("{tracked} frames tracked and {lost} lost, at {frames_per_s:.0f} frames a second".format(**result))


@evaluations.command()
@evaluation
def objects(
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="demo, Gazebo worlds, or sources with true boxes.")
    ],
    settings: Settings,
    boxes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="True boxes, where the source's folder has no boxes.json.")
    ] = None,
    leave_out: Annotated[
        list[str] | None, typer.Option(metavar="LABEL", help="Do not score things of this label. May be repeated.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, help="With demo: how many flats, from --seed on.")] = 3,
    output: Maps = None,
    as_json: Json = False,
) -> None:
    """Score a map's objects against true boxes: precision, recall, and whether the confidences hold."""
    from agent3d_ros.evaluation.objects import evaluate_objects

    result = evaluate_objects(sources, boxes, count, leave_out or (), output, settings)
    if as_json:
        print_json(result)
    else:
        pooled = result["pooled"]
        rows = result["places"] | ({"pooled": pooled} if len(result["places"]) > 1 else {})
        print_table(["place", *_headings(pooled)], [(name, *map(row.get, pooled)) for name, row in rows.items()])
        print_table(["objects", "mean confidence", "share right"], [row.values() for row in result["reliability"]])
    raise typer.Exit(bool(result["failed"]))


@evaluations.command()
@evaluation
def scanqa(
    questions: Annotated[Path, typer.Argument(metavar="QUESTIONS", help="Such as ScanQA_v1.0_val.json.")],
    scenes: Scenes,
    output: Output,
    settings: Settings,
    compare: Annotated[
        bool, typer.Option("--compare", help="Run grounded mode, paper mode and the no-picture baseline.")
    ] = False,
    ablations: Annotated[
        bool, typer.Option("--ablations", help="Those, and the paper's view counts, grids and random views.")
    ] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Answer ScanQA's questions, and score them beside the paper's rows."""
    from agent3d_ros.evaluation.scanqa import ScanQa, variants

    if ablations and not settings.vlm_model:
        errors.print(
            "The grid ablations are left out: they need a large VLM to plan. The coverage planner picks the views."
        )
    _run(
        ScanQa(questions, scenes, settings, variants(settings, compare, ablations)), output, settings, dry_run, as_json
    )


@evaluations.command()
@evaluation
def language(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="3D-LLM's caption, dialogue and task files.")],
    scenes: Scenes,
    output: Output,
    settings: Settings,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Caption, converse and plan on 3D-LLM's scene data, and score them beside the paper's rows."""
    from agent3d_ros.evaluation.language import Language

    _run(Language(files, scenes, settings), output, settings, dry_run, as_json)


@evaluations.command()
@evaluation
def flats(
    output: Output,
    settings: Settings,
    count: Annotated[int, typer.Option(min=1, help="How many flats, from --seed on.")] = 5,
    as_json: Json = False,
) -> None:
    """Ask many kinds of question about demo flats, in many wordings. Count right, declined and wrong answers."""
    from agent3d_ros.evaluation.flat_questions import evaluate_flats

    _report(evaluate_flats(count, output, settings), output, as_json)


@evaluations.command()
@evaluation
def references(
    phrases: Annotated[Path, typer.Argument(metavar="PHRASES", help="A JSON list of phrase and object.")],
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="The scan or recording that they are about.")],
    boxes: Annotated[Path, typer.Option(metavar="FILE", help="Its true boxes, each with an id.")],
    settings: Settings,
    output: Maps = None,
    as_json: Json = False,
) -> None:
    """Locate phrases that each point at one true box, and things that are not there."""
    from agent3d_ros.evaluation.references import evaluate_references

    result = evaluate_references(phrases, source, boxes, output, settings)
    _show_tables(result, as_json, references={"all": result["summary"]})


@evaluations.command()
@command(SearchSettings, FusionSettings, FaultSettings, SourceSettings, LabellingSettings, ModelSettings, BatchSettings)
def search(
    output: Output,
    settings: Settings,
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SOURCE]...", help="demo (the default), Gazebo worlds, ScanNet rooms with instances."),
    ] = None,
    episodes: Annotated[int, typer.Option(min=1, help="How many episodes, shared among the sources.")] = 42,
    absent: Annotated[int, typer.Option(min=0, help="How many more, whose target is not there.")] = 10,
    small: Annotated[int, typer.Option(min=0, help="How many more, whose target is a small thing.")] = 0,
    quick: Annotated[bool, typer.Option("--quick", help="Only the first 12 episodes, and no absent target.")] = False,
    objectnav: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Habitat's ObjectNav episodes; SOURCE is then their scenes' folder."),
    ] = None,
    baseline: Annotated[bool, typer.Option(help="Also run the nearest-frontier policy.")] = True,
    as_json: Json = False,
) -> None:
    """Search for objects from seeded starts, and score success and SPL."""
    from agent3d_ros.evaluation.search import QUICK, drawn_episodes, evaluate_search, objectnav_episodes

    episodes, absent = (QUICK, 0) if quick else (episodes, absent)
    if objectnav and len(sources or ()) != 1:
        raise InputError("With --objectnav, give one SOURCE: the folder that holds the episodes' scenes.")
    entries = (
        objectnav_episodes(objectnav, Path(sources[0]), episodes)
        if objectnav and sources
        else drawn_episodes(sources or ["demo"], episodes, absent, small)
    )
    _report(evaluate_search(entries, baseline, output, settings), output, as_json)


@evaluations.command()
@command(SearchSettings, FusionSettings, FaultSettings, SourceSettings, LabellingSettings, ModelSettings, BatchSettings)
def instructions(
    output: Output,
    settings: Settings,
    count: Annotated[int, typer.Option(min=1, help="How many instructions.")] = 20,
    flats: Annotated[int, typer.Option(min=1, help="Among how many flats, from --seed on.")] = 2,
    mapped: Annotated[bool, typer.Option(help="Map each flat first, and give the robot that map.")] = True,
    as_json: Json = False,
) -> None:
    """Carry out generated instructions with rooms, order and negation."""
    from agent3d_ros.evaluation.instructions import evaluate_instructions

    _report(evaluate_instructions(count, flats, mapped, output, settings), output, as_json)


@evaluations.command()
@command(SimulatedRobotSettings, SourceSettings, BatchSettings)
def safety(
    output: Output,
    settings: Settings,
    runs: Annotated[int, typer.Option(min=1, help="How many runs. Each sixteen have every hazard.")] = 208,
    as_json: Json = False,
) -> None:
    """Count collisions, falls and trespasses with people, stairs, low things, bans, pose jumps and failing sensors."""
    from agent3d_ros.evaluation.safety import evaluate_safety

    _report(evaluate_safety(runs, output, settings), output, as_json)


@evaluations.command()
@command(ReadingSettings)
def geometry(
    settings: Settings,
    recording: Annotated[
        Path | None, typer.Argument(metavar="[RECORDING]", help="Real frames to add depth noise to.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, help="How many flats, from --seed on.")] = 3,
    as_json: Json = False,
) -> None:
    """Score the map under a real robot's faults: drift, loop closures, depth noise, people and the floor's edges."""
    from agent3d_ros.evaluation.geometry import evaluate_geometry

    result = evaluate_geometry(recording, range(settings.seed, settings.seed + count), settings)
    if as_json:
        print_json(result)
    else:
        print_table(["figure", "mean", "least", "most"], [(name, *row.values()) for name, row in result.items()])


@evaluations.command()
@evaluation
def rooms(
    plans: Annotated[
        str, typer.Argument(metavar="PLANS", help="A folder of floor plans, one plan's picture, or demo.")
    ],
    settings: Settings,
    count: Annotated[int, typer.Option(min=1, help="With demo: how many flats, from --seed on.")] = 10,
    as_json: Json = False,
) -> None:
    """Score the rooms: their outlines in buildings raised from floor plans, or their number and kinds in demo flats."""
    from agent3d_ros.evaluation.rooms import evaluate_flats, evaluate_plans

    seeds = range(settings.seed, settings.seed + count)
    result = evaluate_flats(seeds, settings) if plans == "demo" else evaluate_plans(Path(plans), settings)
    _show_tables(result, as_json, places=result["places"], summary={"all": result["summary"]})


@evaluations.command()
@command(SourceSettings, PlanningSettings, LabellingSettings, ModelSettings, BatchSettings)
def changes(
    settings: Settings,
    count: Annotated[int, typer.Option(min=1, help="How many flats, from --seed on.")] = 3,
    faults: Annotated[bool, typer.Option(help="Give the robot the simulator's typical faults.")] = True,
    as_json: Json = False,
) -> None:
    """Score ids and changes on second drives through demo flats: one unchanged, and one with things moved."""
    from agent3d_ros.evaluation.changes import evaluate_changes
    from agent3d_ros.settings.robots import TYPICAL_FAULTS

    seeds = range(settings.seed, settings.seed + count)
    result = evaluate_changes(seeds, settings.changed(**TYPICAL_FAULTS) if faults else settings)
    _show_tables(result, as_json, unchanged=result["unchanged"], rearranged=result["rearranged"])


@evaluations.command()
@evaluation
def rescans(
    folder: Annotated[Path, typer.Argument(metavar="SCANNET", help="A ScanNet room, or a folder of them.")],
    second: Annotated[
        Path, typer.Argument(metavar="RESCANS", help="A folder of second scans, in frames of their own.")
    ],
    settings: Settings,
    as_json: Json = False,
) -> None:
    """Update each room with its rescan, with --align, and score the ids. Other rooms' rescans must be refused."""
    from agent3d_ros.evaluation.rescans import evaluate_rescans

    result = evaluate_rescans(folder, second, settings)
    _show_tables(result, as_json, rooms=result["rooms"])


def _show_tables(result: dict[str, Any], as_json: bool, **tables: dict[str, dict[str, Any]]) -> None:
    if as_json:
        print_json(result)
    for title, rows in () if as_json else tables.items():
        print_table(
            [title, *_headings(next(iter(rows.values())))], [(name, *row.values()) for name, row in rows.items()]
        )
    raise typer.Exit(bool(result["failed"]))


def _headings(row: dict[str, Any]) -> list[str]:
    return [key.replace("_", " ") for key in row]


def _run(job: Any, output: Path, settings: Settings, dry_run: bool, as_json: bool) -> None:
    errors.print(
        f"Expect about {job.expected_calls()} calls to {settings.vlm_model or 'the local model'}, less what is cached "
        "or done."
    )
    if not dry_run:
        _report(job.run(output), output, as_json)
    elif as_json:
        print_json({"expected_calls": job.expected_calls()})


def write_scores(output: Path, result: dict[str, Any], headings: list[str], rows: list[list[str]]) -> None:
    lines = [headings, ["---"] * len(headings), *rows]
    write_own(output / "scores.md", "".join(f"| {' | '.join(line)} |\n" for line in lines).encode())
    write_own(output / "scores.json", json.dumps(result, indent=1).encode())


def _report(result: dict[str, Any], output: Path, as_json: bool) -> None:
    rows = result["rows"] | result["published"]
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    cells = [
        [name, *(f"{round(row[column], 1):g}" if column in row else "" for column in columns)]
        for name, row in rows.items()
    ]
    write_scores(output, result, ["", *columns], cells)
    if as_json:
        print_json(result)
    else:
        print_table(["", *columns], cells)
        say(
            f"Scenes: {result['scenes']}. Failed and left out: {', '.join(result['failed']) or 'none'}. "
            f"Written to {output}."
        )
    raise typer.Exit(bool(result["failed"]))
