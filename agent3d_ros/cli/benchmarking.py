"""agent3d bench: speed and memory."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from agent3d_ros.cli.shell import Json, command, print_json, print_table, say
from agent3d_ros.core.errors import InputError
from agent3d_ros.settings import LabellingSettings, ModelSettings, PlanningSettings, Settings, SourceSettings

benchmarks = typer.Typer(
    help="Seconds a view by stage and peak memory, beside the plain recipe; or one of the benchmarks below."
)
OptionalMap = Annotated[Path | None, typer.Argument(metavar="[MAP]", help="Default: the demo flat, mapped now.")]


@benchmarks.callback(invoke_without_command=True)
@command(SourceSettings, LabellingSettings, ModelSettings)
def mapping(
    context: typer.Context,
    settings: Settings,
    source: Annotated[str, typer.Option(help="The scan to look at.")] = "demo",
    views: Annotated[int, typer.Option(min=2, help="Views to time.")] = 12,
    plain_views: Annotated[int, typer.Option(min=0, help="How many of them the plain recipe does too.")] = 2,
    plain_python: Annotated[
        Path | None, typer.Option(help="A Python with torchvision for the plain recipe. Default: one is set up.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Seconds a view by stage and peak memory, beside the plain recipe."""
    if context.invoked_subcommand:
        return
    from agent3d_ros.evaluation.speed import bench_mapping

    result = bench_mapping(source, settings.changed(views=views), plain_views, plain_python)
    if as_json:
        print_json(result)
        return
    say(result["hardware"])
    print_table(["stage", "seconds a view"], [*result["stages_s"].items(), ("all", result["view_s"])])
    if encoders_s := result["encoders_s"]:
        say(f"The two encoders alone take {encoders_s:.2f} s a view, {encoders_s / result['view_s']:.0%} of that")
    say(f"Peak memory {result['peak_memory_gb']:.2f} GB")
    if plain := result["plain"]:
        say(
            f"Plain recipe: {plain['view_s']:.1f} s a view, {result['speedup']:.1f} times ours; peak memory "
            f"{plain['peak_memory_gb']:.2f} GB"
        )


def _show(result: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        print_table(["figure", "value"], result.items())


@benchmarks.command()
@command()
def bag(
    seconds: Annotated[int, typer.Option(min=1, help="The short bag's length.")] = 10, as_json: Json = False
) -> None:
    """Speed and memory of geometry from a 30 Hz VGA bag, and from one ten times as long."""
    from agent3d_ros.evaluation.bag_speed import bench_bag

    _show(bench_bag(seconds), as_json)


@benchmarks.command()
@command()
def odometry(
    seconds: Annotated[int, typer.Option(min=1, help="The short bag's length.")] = 10, as_json: Json = False
) -> None:
    """Speed of estimating poses from a 30 Hz VGA bag and from one ten times as long; and the cost of the check."""
    from agent3d_ros.evaluation.odometry_speed import bench_odometry

    _show(bench_odometry(seconds), as_json)


@benchmarks.command()
@command()
def live(
    minutes: Annotated[float, typer.Option(min=0.1, help="How long the camera runs.")] = 10, as_json: Json = False
) -> None:
    """The mapper node on a 30 Hz VGA stream from another process. Needs ROS."""
    if not find_spec("rclpy"):
        raise InputError("This benchmark needs ROS 2. Run make ros, then . .ros/activate")
    from agent3d_ros.nodes.benchmark import bench_live

    _show(bench_live(minutes * 60), as_json)


@benchmarks.command()
@command(LabellingSettings, ModelSettings)
def scale(
    settings: Settings,
    views: Annotated[int, typer.Option(min=1, max=200, help="Views of the small scene.")] = 24,
    as_json: Json = False,
) -> None:
    """The time of map on ten times the floor area, with ten times the views."""
    from agent3d_ros.evaluation.scaling import bench_scale

    _show(bench_scale(settings.changed(views=views)), as_json)


@benchmarks.command()
@command(LabellingSettings, ModelSettings)
def building(
    settings: Settings,
    recording: Annotated[
        Path | None, typer.Argument(metavar="[RECORDING]", help="Of one room. Default: a lap in the demo flat.")
    ] = None,
    rooms: Annotated[int, typer.Option(min=2, max=400, help="How often the room is repeated.")] = 50,
    as_json: Json = False,
) -> None:
    """A frame's cost in 40 rooms against 8 and against Open3D; and an update's, a save's and the memory in all."""
    from agent3d_ros.evaluation.building import bench_building

    _show(bench_building(recording, rooms, settings), as_json)


@benchmarks.command()
@command(SourceSettings, PlanningSettings, LabellingSettings, ModelSettings)
def visits(
    settings: Settings,
    count: Annotated[int, typer.Option(min=2, max=200, help="How many visits, the first map included.")] = 20,
    as_json: Json = False,
) -> None:
    """The time of the last of many updates against that of the first, and how the stored map grows."""
    from agent3d_ros.evaluation.visits import bench_visits

    _show(bench_visits(count, settings), as_json)


@benchmarks.command()
@command(ModelSettings)
def edits(
    settings: Settings,
    folder: OptionalMap = None,
    rooms: Annotated[int, typer.Option(min=1, max=400, help="The map is repeated until it has so many.")] = 50,
    as_json: Json = False,
) -> None:
    """The time and the bytes of an edit, and the time of an undo, in a stored building."""
    from agent3d_ros.evaluation.revising_speed import bench_edits

    _show(bench_edits(folder, rooms, settings), as_json)


@benchmarks.command()
@command(ModelSettings)
def locate(settings: Settings, folder: OptionalMap = None, as_json: Json = False) -> None:
    """The time of locate among a thousand objects, against that of embedding its phrase."""
    from agent3d_ros.evaluation.scaling import bench_locate

    _show(bench_locate(folder, settings), as_json)


@benchmarks.command()
@command(ModelSettings)
def questions(settings: Settings, folder: OptionalMap = None, as_json: Json = False) -> None:
    """The time of a measured answer in 50 rooms, against one that needs pictures."""
    from agent3d_ros.evaluation.question_speed import bench_questions

    _show(bench_questions(folder, settings), as_json)
