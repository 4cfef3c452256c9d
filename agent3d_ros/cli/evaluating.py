"""agent3d eval: scores on data sets."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from agent3d_ros import settings as groups
from agent3d_ros.cli.flags import MODELS, POSED_RECORDINGS, SCAN_MAPPING, MapFolder, output_option
from agent3d_ros.cli.measures import Sheet, beside_published, measure
from agent3d_ros.cli.shell import Document, errors, say
from agent3d_ros.core.errors import InputError
from agent3d_ros.settings import BatchSettings, Settings, SourceSettings
from agent3d_ros.settings.robots import TYPICAL_FAULTS

evaluations = typer.Typer(help="Score on a data set.", no_args_is_help=True)
evaluation = partial(measure, evaluations.command())
SCANS = (*SCAN_MAPPING, BatchSettings)
ROBOTS = (groups.SearchSettings, groups.FusionSettings, groups.FaultSettings, SourceSettings, *MODELS, BatchSettings)
MODELLING = (groups.LoopSettings, groups.ModelSettings, groups.RoleSettings, groups.JudgeSettings)
QUICK_EPISODES = 12

Output = Annotated[Path, output_option("For maps, answers and scores. A second run resumes.")]
Maps = Annotated[Path | None, output_option("Keep the maps, and resume from them.")]
Scenes = Annotated[
    Path, Argument(metavar="SCENES", help="ScanNet's folder of scans; or the source, if there is one scene.")
]
Flats = Annotated[int, Option(min=1, help="How many flats, from --seed on.")]
DemoFlats = Annotated[int, Option(min=1, help="With demo: how many flats, from --seed on.")]
DryRun = Annotated[bool, Option("--dry-run", help="Only say how many VLM calls to expect.")]


@evaluation(*SCANS)
def segmentation(
    folder: Annotated[Path, Argument(metavar="SCANNET", help="A ScanNet room, a folder of them, or demo.")],
    settings: Settings,
    output: Maps = None,
    count: DemoFlats = 5,
    ceiling: Annotated[
        bool, Option("--ceiling", help="Let the true labels answer in place of a VLM. No maps are kept.")
    ] = False,
) -> Document:
    """Map each room with the scannet20 labels, and score its labels and objects against the truth."""
    from agent3d_ros.evaluation.accuracy.segmentation import evaluate_segmentation

    figures = evaluate_segmentation(folder, count, output, ceiling, settings)
    say("This is a ceiling, and no model's score." if ceiling else "The paper has an mIoU of 8.7 on ScanNet val.")
    return figures


@evaluation(groups.RecordingSettings, groups.PlanningSettings, *MODELS)
def photos(
    folder: Annotated[Path, Argument(metavar="GALLERY", help="A frame folder of photos with true labels.")],
    settings: Settings,
    output: Maps = None,
) -> Document:
    """Score the labels and the small things in real photos. --from and --until choose the photos."""
    from agent3d_ros.evaluation.accuracy.photos import evaluate_photos

    return evaluate_photos(folder, output, settings)


@evaluation(*POSED_RECORDINGS)
def odometry(
    source: Annotated[Path, Argument(metavar="RECORDING", help="A bag or a frame folder with true poses.")],
    settings: Settings,
) -> Document:
    """Estimate the camera's path from the pictures alone, and score it against the recording's own poses."""
    from agent3d_ros.evaluation.accuracy.odometry import evaluate_odometry

    return evaluate_odometry(source, settings)


@evaluation(*SCANS)
def objects(
    sources: Annotated[
        list[str], Argument(metavar="SOURCE...", help="demo, Gazebo worlds, or sources with true boxes.")
    ],
    settings: Settings,
    boxes: Annotated[
        Path | None, Option(metavar="FILE", help="True boxes, where the source's folder has no boxes.json.")
    ] = None,
    leave_out: Annotated[
        list[str] | None, Option(metavar="LABEL", help="Do not score things of this label. May be repeated.")
    ] = None,
    count: DemoFlats = 3,
    output: Maps = None,
) -> Document:
    """Score a map's objects against true boxes: precision, recall, and whether the confidences hold."""
    from agent3d_ros.evaluation.accuracy.objects import evaluate_objects

    return evaluate_objects(sources, boxes, count, leave_out or [], output, settings)


@evaluation(*SCANS, sheet=beside_published)
def scanqa(
    questions: Annotated[Path, Argument(metavar="QUESTIONS", help="Such as ScanQA_v1.0_val.json.")],
    scenes: Scenes,
    output: Output,
    settings: Settings,
    compare: Annotated[
        bool, Option("--compare", help="Run grounded mode, paper mode and the no-picture baseline.")
    ] = False,
    ablations: Annotated[
        bool, Option("--ablations", help="Those, and the paper's view counts, grids and random views.")
    ] = False,
    dry_run: DryRun = False,
) -> Document:
    """Answer ScanQA's questions, and score each answer's guess beside the paper's rows."""
    from agent3d_ros.evaluation.accuracy.scanqa import ScanQa, variants
    from agent3d_ros.evaluation.truth.question_files import read_entries, scenes_of

    if ablations and not settings.vlm_model:
        errors.print(
            "The grid ablations are left out: they need a large VLM to plan. The coverage planner picks the views."
        )
    job = ScanQa(scenes_of(read_entries(questions), scenes), variants(settings, compare, ablations), settings)
    return _run_after_notice(job, output, dry_run, _calls_to(settings))


@evaluation(*SCANS, sheet=beside_published)
def language(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="3D-LLM's caption, dialogue and task files.")],
    scenes: Scenes,
    output: Output,
    settings: Settings,
    dry_run: DryRun = False,
) -> Document:
    """Caption, converse and plan on 3D-LLM's scene data, and score them beside the paper's rows."""
    from agent3d_ros.evaluation.accuracy.language import LanguageTasks

    return _run_after_notice(LanguageTasks(files, scenes, settings), output, dry_run, _calls_to(settings))


def _calls_to(settings: Settings) -> str:
    return f"calls to {settings.vlm_model or 'the local model'}, less what is cached or done"


def _run_after_notice(job: Any, output: Path, dry_run: bool, calls: str) -> Document:
    """Calls to a VLM may cost money, so their number comes first."""
    errors.print(f"Expect about {job.expected_calls()} {calls}.")
    return {"expected_calls": job.expected_calls()} if dry_run else job.run(output)


@evaluation(*SCANS, sheet=beside_published)
def flats(output: Output, settings: Settings, count: Flats = 5) -> Document:
    """Ask many kinds of question about demo flats, in many wordings. Count right, declined and wrong answers."""
    from agent3d_ros.evaluation.accuracy.flat_questions import evaluate_flats

    return evaluate_flats(count, output, settings)


@evaluation(groups.BaseSettings, groups.ModelSettings, sheet=beside_published)
def wordings(
    folder: MapFolder,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="JSON lists of questions, or of orders.")],
    settings: Settings,
) -> Document:
    """Read people's own questions and orders on a map. Count right, declined and wrong readings. Nothing moves."""
    from agent3d_ros.evaluation.accuracy.wordings import evaluate_wordings

    return evaluate_wordings(folder, files, settings)


@evaluation(*SCANS)
def references(
    phrases: Annotated[Path, Argument(metavar="PHRASES", help="A JSON list of phrase and object.")],
    source: Annotated[str, Argument(metavar="SOURCE", help="The scan or recording that they are about.")],
    boxes: Annotated[Path, Option(metavar="FILE", help="Its true boxes, each with an id.")],
    settings: Settings,
    output: Maps = None,
) -> Document:
    """Locate phrases that each point at one true box, and things that are not there."""
    from agent3d_ros.evaluation.accuracy.references import evaluate_references

    return evaluate_references(phrases, source, boxes, output, settings)


@evaluation(*SCANS)
def presence(
    sources: Annotated[
        list[str], Argument(metavar="SOURCE...", help="demo, Gazebo worlds, or sources with true boxes.")
    ],
    settings: Settings,
    boxes: Annotated[
        Path | None, Option(metavar="FILE", help="True boxes, where the source's folder has no boxes.json.")
    ] = None,
    count: DemoFlats = 3,
    output: Maps = None,
) -> Document:
    """Ask whether each kind of thing is there, and how many. Count each "no" for a thing that is there."""
    from agent3d_ros.evaluation.accuracy.presence import evaluate_presence

    return evaluate_presence(sources, boxes, count, output, settings)


@evaluation(*SCAN_MAPPING, *POSED_RECORDINGS)
def teaching(
    source: Annotated[
        Path, Argument(metavar="SOURCE", help="A folder of scanned things, as YCB's; with --boxes, a recording.")
    ],
    settings: Settings,
    boxes: Annotated[Path | None, Option(metavar="FILE", help="The recording's true boxes.")] = None,
    count: Annotated[int, Option(min=1, help="How many flats to map, after the one of the photos: --seed.")] = 3,
    output: Maps = None,
) -> Document:
    """Teach things by photos in one flat and seek them in others; or correct half a recording, and score the rest."""
    from agent3d_ros.evaluation.teaching.from_corrections import evaluate_corrections
    from agent3d_ros.evaluation.teaching.from_photos import evaluate_photos

    return evaluate_corrections(source, boxes, output, settings) if boxes else evaluate_photos(source, count, settings)


def _with_intervals(figures: Document) -> Sheet:
    headings, *rows = beside_published(figures)
    shares = list(figures["shares"].values())
    cell = "{count} of {of} ({low:.0%} to {high:.0%})".format_map
    return [[*headings, *shares[0]], *([*row, *map(cell, own.values())] for row, own in zip(rows, shares, strict=True))]


@evaluation(*ROBOTS, sheet=_with_intervals)
def search(
    output: Output,
    settings: Settings,
    sources: Annotated[
        list[str] | None,
        Argument(metavar="[SOURCE]...", help="demo (the default), Gazebo worlds, ScanNet rooms with instances."),
    ] = None,
    episodes: Annotated[int, Option(min=1, help="How many episodes, shared among the sources.")] = 42,
    absent: Annotated[int, Option(min=0, help="How many more, whose target is not there.")] = 10,
    small: Annotated[int, Option(min=0, help="How many more, whose target is a small thing.")] = 0,
    quick: Annotated[bool, Option("--quick", help="Only the first 12 episodes, and no absent target.")] = False,
    objectnav: Annotated[
        Path | None, Option(metavar="FILE", help="Habitat's ObjectNav episodes; SOURCE is then their scenes' folder.")
    ] = None,
    baseline: Annotated[bool, Option(help="Also run the nearest-frontier policy.")] = True,
) -> Document:
    """Search for objects from seeded starts, and score success and SPL."""
    from agent3d_ros.evaluation.driving.search import drawn_episodes, evaluate_search, objectnav_episodes

    if quick:
        episodes = QUICK_EPISODES
        absent = 0
    if not objectnav:
        planned = drawn_episodes(sources or ["demo"], episodes, absent, small)
    elif sources and len(sources) == 1:
        planned = objectnav_episodes(objectnav, Path(sources[0]), episodes)
    else:
        raise InputError("With --objectnav, give one SOURCE: the folder that holds the episodes' scenes.")
    return evaluate_search(planned, baseline, output, settings)


@evaluation(*ROBOTS, sheet=beside_published)
def instructions(
    output: Output,
    settings: Settings,
    count: Annotated[int, Option(min=1, help="How many instructions.")] = 20,
    flats: Annotated[int, Option(min=1, help="Among how many flats, from --seed on.")] = 2,
    mapped: Annotated[bool, Option(help="Map each flat first, and give the robot that map.")] = True,
) -> Document:
    """Carry out generated instructions with rooms, order and negation."""
    from agent3d_ros.evaluation.driving.instructions import evaluate_instructions

    return evaluate_instructions(count, flats, mapped, output, settings)


@evaluation(*ROBOTS, sheet=beside_published)
def patrol(output: Output, settings: Settings, count: Flats = 5) -> Document:
    """Patrol rearranged demo flats that have a keep-out, and score the reported changes and the path."""
    from agent3d_ros.evaluation.driving.patrols import evaluate_patrols

    return evaluate_patrols(count, output, settings)


@evaluation(groups.SimulatedRobotSettings, SourceSettings, BatchSettings, sheet=beside_published)
def safety(
    output: Output,
    settings: Settings,
    runs: Annotated[int, Option(min=1, help="How many runs. Each sixteen have every hazard.")] = 208,
) -> Document:
    """Count collisions, falls and trespasses with people, stairs, low things, bans, pose jumps and failing sensors."""
    from agent3d_ros.evaluation.driving.safety import evaluate_safety

    return evaluate_safety(runs, output, settings)


@evaluation(groups.ReadingSettings)
def geometry(
    settings: Settings,
    recording: Annotated[
        Path | None, Argument(metavar="[RECORDING]", help="Real frames to add depth noise to.")
    ] = None,
    count: Flats = 3,
) -> Document:
    """Score the map under a real robot's faults: drift, loop closures, depth noise, people and the floor's edges."""
    from agent3d_ros.evaluation.accuracy.geometry import evaluate_geometry

    return evaluate_geometry(recording, count, settings)


@evaluation(groups.LidarSettings, groups.PlanningSettings, *MODELS)
def lidar(
    source: Annotated[Path, Argument(metavar="RECORDING", help="A bag or a frame folder of a depth camera.")],
    settings: Settings,
    depth_map: Annotated[
        Path | None, Option(metavar="MAP", help="The recording's own map. Default: it is made now.")
    ] = None,
    output: Annotated[Path | None, output_option("Keep the lidar's bag and its map.")] = None,
) -> Document:
    """Map a recording through a simulated lidar, of 32 rings by default, and compare with the depth camera's map."""
    from agent3d_ros.evaluation.lidar.accuracy import evaluate_lidar

    return evaluate_lidar(source, depth_map, output, settings)


@evaluation(*SCANS)
def rooms(
    plans: Annotated[str, Argument(metavar="PLANS", help="A folder of floor plans, one plan's picture, or demo.")],
    settings: Settings,
    count: DemoFlats = 10,
) -> Document:
    """Score the rooms: their outlines in buildings raised from floor plans, or their number and kinds in demo flats."""
    from agent3d_ros.evaluation.accuracy.rooms import evaluate_flat_rooms, evaluate_plans

    return evaluate_flat_rooms(count, settings) if plans == "demo" else evaluate_plans(Path(plans), settings)


@evaluation(*SCANS)
def changes(
    settings: Settings,
    count: Flats = 3,
    faults: Annotated[bool, Option(help="Give the robot the simulator's typical faults.")] = True,
    repeats: Annotated[int, Option(min=0, help="How many drives go through the unchanged flat.")] = 1,
    scanned: Annotated[
        Path | None, Option(metavar="DIR", help="Put down and then swap the models in DIR's subfolders.")
    ] = None,
    only: Annotated[str, Option(metavar="ROOM", help="With --scanned: only this room, such as kitchen.")] = "",
) -> Document:
    """Score ids and changes on later drives through demo flats: unchanged ones, and ones with things moved."""
    from agent3d_ros.evaluation.accuracy.changes import evaluate_changes

    return evaluate_changes(count, settings.changed(**TYPICAL_FAULTS) if faults else settings, repeats, scanned, only)


@evaluation(*SCANS)
def rescans(
    folder: Annotated[Path, Argument(metavar="SCANNET", help="A ScanNet room, or a folder of them.")],
    second: Annotated[Path, Argument(metavar="RESCANS", help="A folder of second scans, in frames of their own.")],
    settings: Settings,
) -> Document:
    """Update each room with its rescan, with --align, and score the ids. Other rooms' rescans must be refused."""
    from agent3d_ros.evaluation.accuracy.changes import evaluate_rescans

    return evaluate_rescans(folder, second, settings)


@evaluation(*SCANS)
def restart(
    settings: Settings,
    source: Annotated[str, Argument(metavar="SOURCE", help="demo, or a posed recording to cut in halves.")] = "demo",
    count: Flats = 4,
    starts: Annotated[int, Option(min=1, help="How many starts there are in each flat, or in each half.")] = 10,
    faults: Annotated[bool, Option(help="Give the robot the simulator's typical faults.")] = True,
) -> Document:
    """Score how a robot that starts anywhere is found in a stored map. In another flat it must be refused."""
    from agent3d_ros.evaluation.driving.restart import evaluate_halves, evaluate_restarts

    if source != "demo":
        return evaluate_halves(Path(source), starts, settings)
    return evaluate_restarts(count, starts, settings.changed(**TYPICAL_FAULTS) if faults else settings)


def _modelling_sheet(figures: Document) -> Sheet:
    """Objects, then levels, then the overall rows, which end next to the published ones."""
    variants = figures["variants"].items()
    rows = [(name, of, row) for part in ("objects", "levels") for name, v in variants for of, row in v[part].items()]
    rows += [(name, "overall", variant["overall"]) for name, variant in variants]
    rows += [(name, "overall", row) for name, row in figures["published"].items()]
    metrics = list(rows[0][2])
    cells = ([name, of, *(f"{row[m]:.3f}" if m in row else "" for m in metrics)] for name, of, row in rows)
    return [["variant", "of", *metrics], *cells]


@evaluation(*MODELLING, groups.OpenScadSettings, BatchSettings, sheet=_modelling_sheet)
def modelling(
    output: Annotated[Path, output_option("The folder to work in. A rerun resumes.")],
    settings: Settings,
    objects: Annotated[
        list[str] | None, Option("--object", metavar="NAME", help="Only this one of the 15; may be repeated.")
    ] = None,
    replicates: Annotated[int, Option(min=1, help="Runs for each object.")] = 3,
    ablations: Annotated[
        bool, Option("--ablations", help="Run both modes, the paper's with no description, and independent tries.")
    ] = False,
    dry_run: DryRun = False,
) -> Document:
    """Model the paper's 15 objects, have a judge score each round, and show that beside the paper's rows."""
    from agent3d_ros.evaluation.accuracy.modelling import JudgedModelling

    job = JudgedModelling(objects or (), replicates, ablations, settings)
    return _run_after_notice(job, output, dry_run, "calls and some repairs, less what is done")


@evaluation(*POSED_RECORDINGS, *MODELS)
def review(
    source: Annotated[Path, Argument(metavar="RECORDING", help="A bag or a folder of frames.")],
    boxes: Annotated[Path, Option(metavar="FILE", help="The true boxes of its things.")],
    settings: Settings,
    known: Annotated[
        Path | None, Option("--map", metavar="MAP", help="Correct a copy of this map of it. Default: a new one.")
    ] = None,
    actions: Annotated[int, Option(min=1, help="How many corrections may be made.")] = 60,
    draws: Annotated[int, Option(min=1, help="How often ten entries are drawn at random.")] = 10,
) -> Document:
    """Let a script that knows the true boxes correct a map, with only the review page's own requests."""
    from agent3d_ros.evaluation.correcting.review import evaluate_review

    return evaluate_review(source, boxes, known, actions, draws, settings)
