"""Commands that read sources."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from agent3d_ros.cli.shell import Json, command, print_json, say
from agent3d_ros.settings import LabellingSettings, ModelSettings, PlanningSettings, Settings, SourceSettings


@command(SourceSettings, PlanningSettings, LabellingSettings, ModelSettings)
def map_source(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="demo, a mesh or a coloured point cloud.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MAP", help="The folder to write.")],
    settings: Settings,
    as_json: Json = False,
) -> None:
    """Make a semantic map, with a report to look at."""
    from agent3d_ros.pipeline import build_map

    built = build_map(source, output, settings)
    about, report = built.provenance, output.resolve() / "report.html"
    if as_json:
        objects = [asdict(thing) for thing in built.objects]
        print_json(
            {
                "map": str(report.parent),
                "report": str(report),
                "objects": objects,
                "frames": about.frames,
                "tokens": about.tokens,
            }
        )
        return
    say(
        f"{len(built.objects)} objects and {len(built.points):,} points from {len(built.observations)} views in {sum(about.timings.values()):.0f} s"
    )
    if built.objects:
        say(
            ", ".join(
                f"{count} {label}" for label, count in Counter(thing.label for thing in built.objects).most_common()
            )
        )
    if about.tokens["calls"]:
        say("{calls} VLM calls: {input_tokens} tokens in, {output_tokens} out".format(**about.tokens))
    say(f"Report: {report}")
