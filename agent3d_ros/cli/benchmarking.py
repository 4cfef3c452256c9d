"""agent3d bench: speed and memory."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from agent3d_ros.cli.flags import MODELS, SCAN_MAPPING
from agent3d_ros.cli.measures import measure
from agent3d_ros.cli.shell import Document
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.process.progress import note
from agent3d_ros.settings import ModelSettings, Settings, SourceSettings

benchmarks = typer.Typer(
    help="Seconds a view by stage and peak memory, beside the plain recipe; or one of the benchmarks below."
)
bench = partial(measure, benchmarks.command())
OptionalMap = Annotated[Path | None, Argument(metavar="[MAP]", help="Default: the demo flat, mapped now.")]
Seconds = Annotated[int, Option(min=1, help="The short bag's length.")]


@measure(benchmarks.callback(invoke_without_command=True), SourceSettings, *MODELS)
def mapping(
    context: typer.Context,
    settings: Settings,
    source: Annotated[str, Option(help="The scan to look at.")] = "demo",
    views: Annotated[int, Option(min=2, help="Views to time.")] = 12,
    plain_views: Annotated[int, Option(min=0, help="How many of them the plain recipe does too.")] = 2,
    plain_python: Annotated[
        Path | None, Option(help="A Python with torchvision for the plain recipe. Default: one is set up.")
    ] = None,
) -> Document | None:
    """Seconds a view by stage and peak memory, beside the plain recipe."""
    if context.invoked_subcommand:
        return None
    from agent3d_ros.evaluation.benchmarks.mapping import bench_mapping

    return bench_mapping(source, plain_views, plain_python, settings.changed(views=views))


@bench(*MODELS)
def interfaces(settings: Settings, folder: OptionalMap = None) -> Document:
    """Time and peak memory of each feature through each interface, on a map and on one ten times as large."""
    from agent3d_ros.evaluation.benchmarks.interfaces import bench_interfaces

    if not find_spec("rclpy"):
        note("ROS is left out. For it, run make ros, then . .ros/activate")
        return bench_interfaces(folder, settings, {})
    from agent3d_ros.nodes.benchmark_services import through_ros

    return bench_interfaces(folder, settings, {"ROS": through_ros})


@bench()
def bag(
    seconds: Seconds = 10, named: Annotated[bool, Option("--named", help="Name the objects too.")] = False
) -> Document:
    """Speed and memory of a map from a 30 Hz VGA bag, and from one ten times as long."""
    from agent3d_ros.evaluation.benchmarks.bags import bench_bag

    return bench_bag(seconds, named)


@bench()
def odometry(seconds: Seconds = 10) -> Document:
    """Speed of estimating poses from a 30 Hz VGA bag and from one ten times as long; and the cost of the check."""
    from agent3d_ros.evaluation.benchmarks.bags import bench_odometry

    return bench_odometry(seconds)


@bench()
def lidar(seconds: Annotated[int, Option(min=1, help="The bag's length.")] = 10) -> Document:
    """Sweeps a second of a 128-ring lidar beside a VGA camera, from a bag's bytes to the map."""
    from agent3d_ros.evaluation.lidar.speed import bench_lidar

    return bench_lidar(seconds)


@bench()
def live(minutes: Annotated[float, Option(min=0.1, help="How long the camera runs.")] = 10) -> Document:
    """The mapper node on a 30 Hz VGA stream, and how soon it tells of a new thing. Needs ROS."""
    if not find_spec("rclpy"):
        raise InputError("This benchmark needs ROS 2. Run make ros, then . .ros/activate")
    from agent3d_ros.nodes.benchmark import bench_live

    return bench_live(minutes * 60)


@bench(*MODELS)
def scale(
    settings: Settings, views: Annotated[int, Option(min=1, max=200, help="Views of the small scene.")] = 24
) -> Document:
    """The time of map on ten times the floor area, with ten times the views."""
    from agent3d_ros.evaluation.benchmarks.growth import bench_scale

    return bench_scale(settings.changed(views=views))


@bench(*MODELS)
def building(
    settings: Settings,
    recording: Annotated[
        Path | None, Argument(metavar="[RECORDING]", help="Of one room. Default: a lap in the demo flat.")
    ] = None,
    rooms: Annotated[int, Option(min=2, max=400, help="How often the room is repeated.")] = 50,
) -> Document:
    """A frame's cost in 40 rooms against 8 and against Open3D; and an update's, a save's and the memory in all."""
    from agent3d_ros.evaluation.benchmarks.building import bench_building

    return bench_building(recording, rooms, settings)


@bench(*SCAN_MAPPING)
def visits(
    settings: Settings,
    count: Annotated[int, Option(min=2, max=200, help="How many visits, the first map included.")] = 20,
) -> Document:
    """The time of the last of many updates against that of the first, and how the stored map grows."""
    from agent3d_ros.evaluation.benchmarks.growth import bench_visits

    return bench_visits(count, settings)


@bench(ModelSettings)
def edits(
    settings: Settings,
    folder: OptionalMap = None,
    rooms: Annotated[int, Option(min=1, max=400, help="The map is repeated until it has so many.")] = 50,
) -> Document:
    """The time and the bytes of an edit, and the time of an undo, in a stored building; also through review."""
    from agent3d_ros.evaluation.benchmarks.large_maps import bench_edits

    return bench_edits(folder, rooms, settings)


@bench(ModelSettings)
def clicks(
    folder: Annotated[Path, Argument(metavar="MAP", help="A stored map. It is not changed.")],
    boxes: Annotated[Path, Option(metavar="FILE", help="The true boxes of its things.")],
    settings: Settings,
) -> Document:
    """How often a click on a missed thing gives an object in the right place and of the right size."""
    from agent3d_ros.evaluation.benchmarks.clicks import bench_clicks

    return bench_clicks(folder, boxes, settings)


@bench(ModelSettings)
def locate(settings: Settings, folder: OptionalMap = None) -> Document:
    """The time of locate among a thousand objects, against that of embedding its phrase."""
    from agent3d_ros.evaluation.benchmarks.large_maps import bench_locate

    return bench_locate(folder, settings)


@bench(ModelSettings)
def questions(settings: Settings, folder: OptionalMap = None) -> Document:
    """The time of a measured answer in 50 rooms, against one that needs pictures."""
    from agent3d_ros.evaluation.benchmarks.large_maps import bench_questions

    return bench_questions(folder, settings)
