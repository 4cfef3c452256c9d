"""Progress bars, stage timings and warnings. No bar is drawn unless a caller asks."""

import logging
import threading
import time
from collections import defaultdict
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
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bars:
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


class Stopwatch:
    """Seconds spent in each named stage. Stages that run at once share the time, so the sum is the clock's."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._running: list[str] = []
        self._since_s, self._lock = 0.0, threading.Lock()

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        with self._lock:
            self._charge()
            self._running.append(name)
        try:
            yield
        finally:
            with self._lock:
                self._charge()
                self._running.remove(name)

    def _charge(self) -> None:
        now_s = time.perf_counter()
        for name in self._running:
            self.seconds[name] += (now_s - self._since_s) / len(self._running)
        self._since_s = now_s


@contextmanager
def collect_warnings() -> Iterator[list[str]]:
    """Keep the package's warnings, so that a map can carry the ones given while it was made."""
    messages: list[str] = []

    def keep(record: logging.LogRecord) -> None:
        messages.append(record.getMessage())

    handler, logger = logging.Handler(logging.WARNING), logging.getLogger("agent3d_ros")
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
