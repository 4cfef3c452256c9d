"""What every command shares: flags from the settings schema, output, and errors as messages."""

import functools
import inspect
import io
import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout
from operator import methodcaller
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.core.process.progress import show_progress
from agent3d_ros.settings import Group, fields_of, load_settings
from agent3d_ros.settings.group import FLAG_NAMES

errors = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
Document = dict[str, Any]  # what --json prints
Command = Callable[..., Document | None]
TOKENS = "{calls} VLM calls: {input_tokens} tokens in, {output_tokens} out"
_REPEATED = ("place",)  # these flags may be given several times, and make one setting with ";" between


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        errors.print(printable(f"warning: {record.getMessage()}"), style="yellow")


def command(
    *groups: type[Group], progress: bool = True, fails: Callable[[Document], Any] = methodcaller("get", "failed")
) -> Callable[[Command], Command]:
    """Give a command a flag for each setting in `groups`, gathered into its `settings` argument, and --debug.

    A command prints its text. If it also returns a document it gets --json, which prints that in place of the text.
    It exits with 1 if `fails` says so of the document: by default, if that lists scenes as "failed".
    """
    flags = [_flag(group, name) for name, group in fields_of(groups).items()]
    if groups:
        config = typer.Option(help="A YAML file of settings. Flags win over it.")
        flags.append(_parameter("config", Path | None, None, config))

    def decorate(function: Command) -> Command:
        @functools.wraps(function)
        def run(debug: bool, as_json: bool = False, **arguments: Any) -> None:
            with _problems_as_messages(debug):
                if groups:
                    given = {flag.name: arguments.pop(flag.name) for flag in flags}
                    given |= {name: ";".join(given[name] or ()) or None for name in _REPEATED if name in given}
                    arguments["settings"] = load_settings(**given)
                bars = show_progress(errors) if progress else nullcontext()
                with bars, redirect_stdout(io.StringIO()) if as_json else nullcontext():
                    document = function(**arguments)
                if document is not None and as_json:
                    print(json.dumps(document, indent=1, allow_nan=False))
            if document is not None and fails(document):
                raise typer.Exit(1)

        declared = inspect.signature(function)
        own = [each.replace(kind=each.KEYWORD_ONLY) for each in declared.parameters.values() if each.name != "settings"]
        if declared.return_annotation is not None:
            own.append(_parameter("as_json", bool, False, typer.Option("--json", help="Print one JSON document.")))
        parameters = [*own, *flags, _parameter("debug", bool, False, typer.Option("--debug", help="Show tracebacks."))]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


@contextmanager
def _problems_as_messages(debug: bool) -> Iterator[None]:
    logger = logging.getLogger("agent3d_ros")
    handler = _Warnings(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    except Exception as error:
        if debug:
            raise
        is_known = isinstance(error, Agent3DError | OSError)
        message = str(error) if is_known else f"unexpected {error!r}. Run again with --debug."
        errors.print(printable(f"error: {message}"), style="red")
        raise typer.Exit(getattr(error, "exit_code", 1)) from None
    finally:
        logger.removeHandler(handler)


def _flag(group: type[Group], name: str) -> inspect.Parameter:
    field = group.model_fields[name]
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    option = typer.Option(
        *([FLAG_NAMES[name]] if name in FLAG_NAMES else []),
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


def counted(counts: Iterable[tuple[str, int]]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts)


def say(text: str) -> None:
    Console(markup=False, highlight=False, emoji=False, soft_wrap=True).print(printable(text))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(*headings, box=None, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*(Text(printable(f"{cell:.2f}" if isinstance(cell, float) else str(cell))) for cell in row))
    Console(width=None if Console().is_terminal else 200).print(table)
