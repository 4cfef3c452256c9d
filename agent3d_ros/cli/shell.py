"""What every command shares: flags from the settings schema, output, and errors as messages."""

import functools
import inspect
import json
import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.core.process.progress import show_progress
from agent3d_ros.settings import Group, fields_of, load_settings

errors = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
MapFolder = Annotated[Path, typer.Argument(metavar="MAP", help="A folder that agent3d map wrote.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Command = Callable[..., None]
_FLAG_NAMES = {"from_s": "--from", "until_s": "--until"}
_REPEATED = ("place",)  # these flags may be given several times, and make one setting with ";" between


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        errors.print(printable(f"warning: {record.getMessage()}"), style="yellow")


def command(*groups: type[Group], progress: bool = True) -> Callable[[Command], Command]:
    """Give a command a flag for each setting in `groups`, gathered into its `settings` argument, and --debug."""
    flags = [_flag(group, name) for name, group in fields_of(groups).items()]
    if groups:
        flags.append(
            _parameter("config", Path | None, None, typer.Option(help="A YAML file of settings. Flags win over it."))
        )

    def decorate(function: Command) -> Command:
        @functools.wraps(function)
        def run(debug: bool, **arguments: Any) -> None:
            logger, handler = logging.getLogger("agent3d_ros"), _Warnings(logging.WARNING)
            logger.addHandler(handler)
            try:
                if groups:
                    given = {flag.name: arguments.pop(flag.name) for flag in flags}
                    given |= {name: ";".join(given[name] or ()) or None for name in _REPEATED if name in given}
                    arguments["settings"] = load_settings(**given)
                with show_progress(errors) if progress else nullcontext():
                    function(**arguments)
            except (typer.Exit, typer.Abort):
                raise
            except Exception as error:
                if debug:
                    raise
                known = isinstance(error, Agent3DError | OSError)
                errors.print(
                    printable(f"error: {error}" if known else f"error: unexpected {error!r}. Run again with --debug."),
                    style="red",
                )
                raise typer.Exit(getattr(error, "exit_code", 1)) from None
            finally:
                logger.removeHandler(handler)

        own = [
            p.replace(kind=p.KEYWORD_ONLY)
            for p in inspect.signature(function).parameters.values()
            if p.name != "settings"
        ]
        parameters = [*own, *flags, _parameter("debug", bool, False, typer.Option("--debug", help="Show tracebacks."))]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _flag(group: type[Group], name: str) -> inspect.Parameter:
    field = group.model_fields[name]
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    option = typer.Option(
        *([_FLAG_NAMES[name]] if name in _FLAG_NAMES else []),
        help=field.description,
        metavar="|".join(choices) or None,
        show_default=str(field.default) if field.default not in ("", None) else False,
        rich_help_panel=group.__name__.removesuffix("Settings"),
    )
    kind: Any = str if choices else list[str] if name in _REPEATED else field.annotation
    return _parameter(name, kind | None, None, option)


def _parameter(name: str, kind: Any, default: Any, option: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option])


def printable(text: str) -> str:
    """Users' and models' text must not steer the terminal."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)


def say(text: str) -> None:
    Console(markup=False, highlight=False, emoji=False, soft_wrap=True).print(printable(text))


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=1, allow_nan=False))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(*headings, box=None, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*(Text(printable(f"{cell:.2f}" if isinstance(cell, float) else str(cell))) for cell in row))
    console = Console()
    (console if console.is_terminal else Console(width=200)).print(table)
