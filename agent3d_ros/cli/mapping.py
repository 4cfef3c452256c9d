"""Commands that read sources."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import agent3d_ros
from agent3d_ros.cli.flags import ALL_MAPPING, MODELS, POSED_RECORDINGS, output_option
from agent3d_ros.cli.shell import TOKENS, Document, command, counted, print_table, say
from agent3d_ros.core.errors import InputError
from agent3d_ros.settings import BatchSettings, RobotShape, Settings, SourceSettings

if TYPE_CHECKING:
    from agent3d_ros.scene.semantic_map import SemanticMap


@command(*ALL_MAPPING, BatchSettings)
def map_source(
    sources: Annotated[
        list[str], Argument(metavar="SOURCE...", help="demo, a scan, a frame folder, a bag or a Gazebo world.")
    ],
    output: Annotated[Path, output_option("The folder to write; with several sources, it gets a map for each.", "MAP")],
    settings: Settings,
) -> Document:
    """Make a semantic map, with a report to look at."""
    if len(sources) > 1 or settings.ray:
        return _map_many(sources, output, settings)
    built = agent3d_ros.build_map(sources[0], output, settings)
    _describe_map(built)
    report = output.resolve() / "report.html"
    say(f"Report: {report}")
    return {
        "map": str(report.parent),
        "report": str(report),
        "objects": [asdict(thing) for thing in built.objects],
        "rooms": [asdict(room) for room in built.rooms],
        "frames": built.provenance.frames,
        "poses": built.provenance.poses,
        "read_with": built.provenance.visits[0].get("read_with", {}),
        "tokens": built.provenance.tokens,
        "views": len(built.observations),
        "unlabelled_share": round(built.unlabelled_share, 4),
        "storeys": [{"floor_z": grid.floor_z, "free_m2": round(grid.free_m2, 2)} for grid in built.storeys],
    }


def taught_counts(built: "SemanticMap") -> str:
    """Also of the things that were not found. Empty if the map has learnt from no photos."""
    counts = Counter(thing.label for thing in built.objects)
    labels = dict.fromkeys(each.label for each in built.examples if each.photo)
    return "Taught things: " + ", ".join(f"{label}: {counts[label]}" for label in labels) if labels else ""


def _describe_map(built: "SemanticMap") -> None:
    from agent3d_ros.scene.rooms.layout import UNKNOWN_KIND

    about = built.provenance
    if read_with := about.visits[0].get("read_with"):
        say("Read with " + ", ".join(f"{name} {value}" for name, value in read_with.items()))
    size = f"{len(built.objects)} objects and {len(built.geometry):,} points"
    say(f"{size} from {len(built.observations)} views in {sum(about.timings.values()):.0f} s")
    if built.objects:
        say(counted(Counter(thing.label for thing in built.objects).most_common()))
    if taught := taught_counts(built):
        say(taught)
    if "embeddings" in about.models:
        say(f"{built.unlabelled_share:.0%} of the points have no label, since no labelled view saw them")
    if len(built.rooms) > 1:
        kinds = Counter(room.label for room in built.rooms if room.label != UNKNOWN_KIND)
        say(f"{len(built.rooms)} rooms" + (f": {counted(kinds.items())}" if kinds else ""))
    if len(built.storeys) > 1:
        say(f"{len(built.storeys)} storeys, with floors at {', '.join(f'{z:.2f}' for z in built.floors_z)} m")
    if about.tokens["calls"]:
        say(TOKENS.format(**about.tokens))


def _map_many(sources: list[str], output: Path, settings: Settings) -> Document:
    from agent3d_ros.app.batch.scenes import map_many

    outcomes = map_many(sources, output, settings)
    columns = ["map", "objects", "points"]
    print_table(columns, [[one[column] for column in columns] for one in outcomes.results.values()])
    return {"maps": outcomes.results, "failed": outcomes.failed}


@command(*POSED_RECORDINGS)
def info(
    bag: Annotated[Path, Argument(metavar="BAG", help="A bag, or a frame folder.")], settings: Settings
) -> Document:
    """Say what a recording holds, what map would use, what is missing, and whether its poses fit its pictures."""
    from agent3d_ros.app.info import inspect_recording

    found = inspect_recording(bag, settings)
    if "layout" in found:
        say(f"{bag}: {found['frames']} frames, laid out as {found['layout']}")
    else:
        say(f"{bag}: {found['messages']} messages over {found['duration_s']:.1f} s")
        rows = [["" if value is None else value for value in topic.values()] for topic in found["topics"]]
        print_table(["topic", "type", "messages", "encoding"], rows)
    sections = {
        "Would use": [f"{name}: {value}" for name, value in found["used"].items()],
        "Missing": found["missing"],
        "Poses": [found["poses"]["message"]] if found["poses"] else [],
    }
    for heading, lines in sections.items():
        if lines:
            say("\n".join([f"\n{heading}:", *(f"- {line}" for line in lines)]))
    return found


@command(SourceSettings)
def export(
    source: Annotated[str, Argument(metavar="MAP", help="A stored map; for --gazebo, also any SOURCE.")],
    settings: Settings,
    mcap: Annotated[Path | None, Option(help="Write an MCAP that RViz or Foxglove plays.")] = None,
    nav2: Annotated[Path | None, Option(help="Write a Nav2 map: this YAML, a PGM and any keep-out mask.")] = None,
    gazebo: Annotated[Path | None, Option(help="Write a Gazebo world into this folder.")] = None,
    graph: Annotated[Path | None, Option(help="Write the scene graph as node-link JSON, for NetworkX.")] = None,
    csv: Annotated[Path | None, Option(help="Write the objects as a table for a spreadsheet.")] = None,
    plan: Annotated[Path | None, Option(help="Write a floor plan to print, as this SVG file.")] = None,
    things: Annotated[
        Path | None, Option(metavar="DIR", help="Write photos of what people labelled or named, for map --things.")
    ] = None,
) -> Document:
    """Write a map as a spreadsheet, as a floor plan, or in other tools' formats."""
    needs_map = csv or plan or things or mcap or nav2 or graph
    if not (needs_map or gazebo):
        raise InputError(
            "Say what to write: --csv objects.csv, --plan plan.svg, --mcap map.mcap, --nav2 map.yaml, --gazebo world, "
            "--graph scene.json, --things things, or several."
        )
    files: list[str] = []

    def wrote(file: Path, remark: str = "") -> None:
        files.append(str(file))
        say(f"Wrote {file}{remark}")

    stored = agent3d_ros.load_map(source) if needs_map or Path(source, "manifest.json").exists() else None
    if stored and csv:
        wrote(agent3d_ros.export_csv(stored, csv))
    if stored and plan:
        for sheet in agent3d_ros.export_plan(stored, plan):
            wrote(sheet)
    if stored and things:
        for photo in agent3d_ros.export_things(stored, things):
            wrote(photo)
    if stored and mcap:
        from agent3d_ros.storage.exports.mcap import export_mcap

        wrote(export_mcap(stored, mcap))
    if stored and graph:
        from agent3d_ros.storage.exports.graph import export_graph

        wrote(export_graph(stored, graph))
    if stored and nav2:
        from agent3d_ros.storage.exports.nav2 import MASK_ENDING, export_nav2

        first, *others = export_nav2(stored, nav2)
        wrote(first, f", which is storey {stored.storey}" if len(stored.storeys) > 1 else "")
        for file in others:
            wrote(file, ", a mask for Nav2's keep-out filter" if file.stem.endswith(MASK_ENDING) else "")
    if gazebo:
        from agent3d_ros.app.assembly.opening import open_as_scan
        from agent3d_ros.sources.scans.scan import Scan
        from agent3d_ros.sources.scans.surfels import surfel_mesh
        from agent3d_ros.storage.exports.world import export_world

        scene = stored or open_as_scan(source, settings)
        mesh = scene.mesh if isinstance(scene, Scan) else surfel_mesh(scene.points, scene.colors / 255)
        wrote(export_world(mesh, scene.floors_z[0], RobotShape().step_m, gazebo))
    return {"files": files}


@command(*MODELS, fails=lambda document: any(check["status"] == "failed" for check in document["checks"]))
def doctor(settings: Settings) -> Document:
    """Check the install, the models and the endpoint."""
    from agent3d_ros.app.doctor import run_checks

    checks = run_checks(settings)
    for check in checks:
        say(f"{check.status:8}{check.name}: {check.detail}")
    return {"checks": [asdict(check) for check in checks]}
