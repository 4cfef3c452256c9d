"""The command tree. Commands import their work when they run, so that --help stays quick."""

import typer

from agent3d_ros.cli import (
    benchmarking,
    evaluating,
    history,
    mapping,
    modelling,
    reasoning,
    reviewing,
    scene,
    searching,
)

app = typer.Typer(
    help="From a room scan or an RGB-D recording to a semantic map that answers questions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("map")(mapping.map_source)
app.command()(scene.update)
app.command()(scene.changes)
app.command(context_settings={"ignore_unknown_options": True})(scene.edit)  # so that a corner may start with a minus
app.command()(reviewing.review)
app.command()(scene.relabel)
app.command()(history.undo)
app.command()(history.history)
app.command()(history.remove_photos)
app.command()(scene.rooms)
app.command()(scene.route)
app.command()(reasoning.ask)
app.command()(reasoning.describe)
app.command()(reasoning.chat)
app.command()(reasoning.plan)
app.command()(reasoning.locate)
app.command()(reasoning.mcp)
app.command()(searching.find)
app.command()(searching.do)
app.command()(modelling.model)
app.command()(mapping.export)
app.command()(mapping.info)
app.command()(mapping.doctor)
app.add_typer(evaluating.evaluations, name="eval")
app.add_typer(benchmarking.benchmarks, name="bench")


def main() -> None:
    app(prog_name="agent3d")
