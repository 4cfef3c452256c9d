"""The one way in which `eval` and `bench` commands run and print."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agent3d_ros.cli.shell import Command, Document, command, print_table, say
from agent3d_ros.core.files.own_files import write_own
from agent3d_ros.settings import Group

Sheet = list[list[str]]  # the headings, and then the rows


def measure(
    register: Callable[[Command], Command], *groups: type[Group], sheet: Callable[[Document], Sheet] | None = None
) -> Callable[[Command], Command]:
    """Make a command of a function that only returns figures. `register` is Typer's decorator.

    With a `sheet`, that table is printed in place of all figures, and both are written to the --output folder.
    """

    def decorate(function: Command) -> Command:
        @functools.wraps(function)
        def run(**arguments: Any) -> Document | None:
            figures = function(**arguments)
            if figures and sheet and not arguments.get("dry_run"):
                _report_sheet(sheet(figures), figures, arguments.get("output"))
            elif figures:
                print_figures(figures)
            return figures

        return register(command(*groups)(run))

    return decorate


def print_figures(figures: Document, title: str = "") -> None:
    """Dictionaries of figures that lie side by side are the rows of one table. Single figures come last."""
    if figures and all(map(_is_row, figures.values())):
        columns = [column for column, value in next(iter(figures.values())).items() if not isinstance(value, dict)]
        rows = [(name, *(_cell(row[column]) for column in columns)) for name, row in figures.items()]
        print_table([title, *(column.replace("_", " ") for column in columns)], rows)
        return
    single = []
    for name, value in figures.items():
        if isinstance(value, list) and all(map(_is_row, value)):
            value = dict(enumerate(value, 1))
        if isinstance(value, dict):
            print_figures(value, name.replace("_", " "))
        elif value is not None:
            single.append((name, _cell(value)))
    if single:
        print_table([title or "figure", "value"], single)


def _is_row(value: Any) -> bool:
    return isinstance(value, dict) and not all(isinstance(cell, dict) for cell in value.values())


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return f"{value:.3f}" if isinstance(value, float) and abs(value) < 1 else value


def beside_published(figures: Document) -> Sheet:
    rows = figures["rows"] | figures["published"]
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    cells = ([name, *(f"{round(row[c], 1):g}" if c in row else "" for c in columns)] for name, row in rows.items())
    return [["", *columns], *cells]


def _report_sheet(sheet: Sheet, figures: Document, output: Path | None) -> None:
    headings, *rows = sheet
    lines = [headings, ["---"] * len(headings), *rows]
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    note = figures.get("note")
    if output:
        write_own(output / "scores.md", (f"{table}\n{note}\n" if note else table).encode())
        write_own(output / "scores.json", json.dumps(figures, indent=1).encode())
    print_table(headings, rows)
    if note:
        say(note)
    count = f"Scenes: {figures['scenes']}" if "scenes" in figures else f"Runs: {len(figures['runs'])}"
    written = f" Written to {output}." if output else ""
    say(f"{count}. Failed and left out: {', '.join(figures['failed']) or 'none'}.{written}")
