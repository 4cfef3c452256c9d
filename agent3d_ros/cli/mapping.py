"""Commands that read sources."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from agent3d_ros.cli.shell import Json, command, print_json, print_table, say
from agent3d_ros.core.errors import InputError
from agent3d_ros.settings import (
    BatchSettings,
    FusionSettings,
    LabellingSettings,
    ModelSettings,
    PlanningSettings,
    PoseSettings,
    RecordingSettings,
    RobotShape,
    Settings,
    SourceSettings,
)


@command(
    SourceSettings,
    RecordingSettings,
    PoseSettings,
    FusionSettings,
    PlanningSettings,
    LabellingSettings,
    ModelSettings,
    BatchSettings,
)
def map_source(
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="demo, a scan, a frame folder, a bag or a Gazebo world.")
    ],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="MAP", help="The folder to write; with several sources, it gets a map for each."
        ),
    ],
    settings: Settings,
    as_json: Json = False,
) -> None:
    """Make a semantic map, with a report to look at."""
    from agent3d_ros.app.map import build_map
    from agent3d_ros.scene.rooms.layout import UNKNOWN_KIND

    if len(sources) > 1 or settings.ray:
        return _map_many(sources, output, settings, as_json)
    built = build_map(sources[0], output, settings)
    about, report = built.provenance, output.resolve() / "report.html"
    read_with = about.visits[0].get("read_with", {})
    if as_json:
        objects = [asdict(thing) for thing in built.objects]
        print_json(
            {
                "map": str(report.parent),
                "report": str(report),
                "objects": objects,
                "rooms": [asdict(room) for room in built.rooms],
                "frames": about.frames,
                "poses": about.poses,
                "read_with": read_with,
                "tokens": about.tokens,
                "views": len(built.observations),
                "unlabelled_share": round(built.unlabelled_share, 4),
                "storeys": [{"floor_z": grid.floor_z, "free_m2": round(grid.free_m2, 2)} for grid in built.storeys],
            }
        )
        return
    if read_with:
        say("Read with " + ", ".join(f"{name} {value}" for name, value in read_with.items()))
    say(
        f"{len(built.objects)} objects and {len(built.geometry):,} points from {len(built.observations)} views in "
        f"{sum(about.timings.values()):.0f} s"
    )
    if built.objects:
        say(
            ", ".join(
                f"{count} {label}" for label, count in Counter(thing.label for thing in built.objects).most_common()
            )
        )
    if "embeddings" in about.models:
        say(f"{built.unlabelled_share:.0%} of the points have no label, since no labelled view saw them")
    if len(built.rooms) > 1:
        kinds = Counter(room.label for room in built.rooms if room.label != UNKNOWN_KIND)
        say(
            f"{len(built.rooms)} rooms"
            + "".join(f", {count} {kind}" for kind, count in kinds.items()).replace(",", ":", 1)
        )
    if len(built.storeys) > 1:
        say(f"{len(built.storeys)} storeys, with floors at {', '.join(f'{z:.2f}' for z in built.floors_z)} m")
    if about.tokens["calls"]:
        say("{calls} VLM calls: {input_tokens} tokens in, {output_tokens} out".format(**about.tokens))
    say(f"Report: {report}")


def _map_many(sources: list[str], output: Path, settings: Settings, as_json: bool) -> None:
    from agent3d_ros.app.batch.scenes import map_many

    outcomes = map_many(sources, output, settings)
    if as_json:
        print_json({"maps": outcomes.results, "failed": outcomes.failed})
    else:
        print_table(
            ["map", "objects", "points"],
            [(one["map"], one["objects"], one["points"]) for one in outcomes.results.values()],
        )
    raise typer.Exit(bool(outcomes.failed))


@command(RecordingSettings, PoseSettings)
def info(
    bag: Annotated[Path, typer.Argument(metavar="BAG", help="A bag, or a frame folder.")],
    settings: Settings,
    as_json: Json = False,
) -> None:
    """Say what a recording holds, what map would use, what is missing, and whether its poses fit its pictures."""
    from agent3d_ros.app.info import inspect_recording

    found = inspect_recording(bag, settings)
    if as_json:
        print_json(found)
        return
    if "layout" in found:
        say(f"{bag}: {found['frames']} frames, laid out as {found['layout']}")
    else:
        say(f"{bag}: {found['messages']} messages over {found['duration_s']:.1f} s")
        print_table(
            ["topic", "type", "messages", "encoding"],
            [[value or "" if value != 0 else 0 for value in t.values()] for t in found["topics"]],
        )
    for heading, lines in (
        ("Would use", [f"{name}: {value}" for name, value in found["used"].items()]),
        ("Missing", found["missing"]),
        ("Poses", [found["poses"]["message"]] if found["poses"] else []),
    ):
        if lines:
            say("\n".join([f"\n{heading}:", *(f"- {line}" for line in lines)]))


@command(SourceSettings)
def export(
    source: Annotated[str, typer.Argument(metavar="MAP", help="A stored map; for --gazebo, also any SOURCE.")],
    settings: Settings,
    mcap: Annotated[Path | None, typer.Option(help="Write an MCAP that RViz or Foxglove plays.")] = None,
    nav2: Annotated[Path | None, typer.Option(help="Write a Nav2 map: this YAML file, and a PGM beside it.")] = None,
    gazebo: Annotated[Path | None, typer.Option(help="Write a Gazebo world into this folder.")] = None,
    graph: Annotated[Path | None, typer.Option(help="Write the scene graph as node-link JSON, for NetworkX.")] = None,
) -> None:
    """Write a map in other tools' formats."""
    from agent3d_ros.app.assembly.map_sources import open_as_scan
    from agent3d_ros.sources.scans.scan import Scan
    from agent3d_ros.sources.scans.surfels import surfel_mesh
    from agent3d_ros.storage.exports.graph import export_graph
    from agent3d_ros.storage.exports.mcap import export_mcap
    from agent3d_ros.storage.exports.nav2 import export_nav2
    from agent3d_ros.storage.exports.world import export_world
    from agent3d_ros.storage.map_folder import load_map

    if not (mcap or nav2 or gazebo or graph):
        raise InputError(
            "Say what to write: --mcap map.mcap, --nav2 map.yaml, --gazebo world, --graph scene.json, or several."
        )
    stored = load_map(source) if mcap or nav2 or graph or Path(source, "manifest.json").exists() else None
    if stored and mcap:
        say(f"Wrote {export_mcap(stored, mcap)}")
    if stored and graph:
        say(f"Wrote {export_graph(stored, graph)}")
    if stored and nav2:
        first, *others = export_nav2(stored, nav2)
        say(f"Wrote {first}" + (f", which is storey {stored.storey}" if others else ""))
        for file in others:
            say(f"Wrote {file}")
    if gazebo:
        scene = stored or open_as_scan(source, settings)
        mesh = scene.mesh if isinstance(scene, Scan) else surfel_mesh(scene.points, scene.colors / 255)
        say(f"Wrote {export_world(mesh, scene.floors_z[0], RobotShape().step_m, gazebo)}")


@command(LabellingSettings, ModelSettings)
def doctor(settings: Settings, as_json: Json = False) -> None:
    """Check the install, the models and the endpoint."""
    from agent3d_ros.app.doctor import run_checks

    checks = run_checks(settings)
    if as_json:
        print_json({"checks": [asdict(check) for check in checks]})
    else:
        for check in checks:
            say(f"{check.status:8}{check.name}: {check.detail}")
    if any(check.status == "failed" for check in checks):
        raise typer.Exit(1)
