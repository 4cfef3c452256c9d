"""What a job tells its user while it runs: progress bars, notes and warnings. No bar is drawn unless a caller asks."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

T = TypeVar("T")
_bars: ContextVar[Progress | None] = ContextVar("bars", default=None)


@contextmanager
def show_progress(console: Console) -> Iterator[None]:
    """Draw a bar on `console` for each `track` inside the block."""
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bars = Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)
    with bars:
        token = _bars.set(bars)
        try:
            yield
        finally:
            _bars.reset(token)


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    bars = _bars.get()
    if bars is None:
        yield from items
        return
    if bars.disable:
        bars.console.print(f"{description}...", markup=False)
    task = bars.add_task(description, total=total)
    try:
        yield from bars.track(items, total=total, task_id=task)
    finally:
        bars.remove_task(task)


def note(text: str) -> None:
    """A line of progress, for work whose length is not known."""
    if bars := _bars.get():
        bars.console.print("".join(c if c.isprintable() else " " for c in text), markup=False, style="dim")


@contextmanager
def collect_warnings() -> Iterator[list[str]]:
    """Keep the package's warnings, so that a map can carry the ones given while it was made."""
    messages: list[str] = []

    def keep(record: logging.LogRecord) -> None:
        messages.append(record.getMessage())

    handler = logging.Handler(logging.WARNING)
    logger = logging.getLogger("agent3d_ros")
    handler.emit = keep  # type: ignore[method-assign]
    # With no handler at all Python prints warnings itself, and adding ours must not stop that.
    handlers = [handler, *([] if logger.hasHandlers() else [logging.StreamHandler()])]
    for each in handlers:
        logger.addHandler(each)
    try:
        yield messages
    finally:
        for each in handlers:
            logger.removeHandler(each)
