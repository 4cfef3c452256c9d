"""What all benchmarks share: the timer, the peak of memory, the size of a folder, and the name of the hardware."""

import functools
import os
import platform
import re
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def benchmark(work: Callable[Concatenate[Path, Arguments], dict[str, Any]]) -> Callable[Arguments, dict[str, Any]]:
    """`work` gets a temporary folder as its first argument. Its figures get the name of the hardware."""

    @functools.wraps(work)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            return {"hardware": hardware()} | work(Path(folder), *arguments, **options)

    return run


def timed(work: Callable[..., Result], *arguments: Any) -> tuple[float, Result]:
    """The seconds that the call takes, and its result."""
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def hardware() -> str:
    return f"{_from_proc('cpuinfo', 'model name.*: (.*)') or platform.machine()}, {os.cpu_count()} cores"


def peak_memory_gb(process: int | str = "self") -> float:
    """0 for one that has ended. Linux's getrusage would carry a parent's peak over into its child."""
    if process == "self" and not Path("/proc").exists():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9
    return int(_from_proc(f"{process}/status", r"VmHWM:\s*(\d+)") or 0) * 1024 / 1e9


def _from_proc(name: str, pattern: str) -> str | None:
    path = Path("/proc") / name
    found = re.search(pattern, path.read_text()) if path.exists() else None
    return found[1] if found else None
