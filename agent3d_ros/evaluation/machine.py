"""The hardware and memory figures that go with a benchmark."""

import os
import platform
import re
import resource
from pathlib import Path


def _from_proc(name: str, pattern: str) -> str | None:
    path = Path("/proc") / name
    return found[1] if path.exists() and (found := re.search(pattern, path.read_text())) else None


def hardware() -> str:
    return f"{_from_proc('cpuinfo', 'model name.*: (.*)') or platform.machine()}, {os.cpu_count()} cores"


def peak_memory_gb() -> float:
    """Linux's getrusage carries a parent's peak over into its child, and /proc does not."""
    peak_kb = _from_proc("self/status", r"VmHWM:\s*(\d+)")
    return (int(peak_kb) * 1024 if peak_kb else resource.getrusage(resource.RUSAGE_SELF).ru_maxrss) / 1e9
