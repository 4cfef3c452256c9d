"""Work over many scenes that carries on where it stopped."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from agent3d_ros.app.batch.jobs import Outcomes, run_jobs
from agent3d_ros.app.map import build_map
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.atomic import replace_file
from agent3d_ros.core.files.locations import CONFIG
from agent3d_ros.core.process.plugins import source_of
from agent3d_ros.perception.labels import shipped_labels
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.sources.scans.placing import parse_placements
from agent3d_ros.storage.loading import load_map

# These change how a run goes, and not what comes of it.
_INCIDENTAL = (
    "ray",
    "device",
    "vlm_concurrency",
    "vlm_budget_tokens",
    "vlm_retries",
    "vlm_timeout_s",
    "vlm_cache",
    "keyframe_memory_mb",
)
_DECISIVE_LIBRARIES = ("numpy", "openvino", "scipy", "torch", "transformers")


def fingerprint(source: str | Path, settings: Settings, *more: Any) -> str:
    """Changes with the settings, with our own code, and when a file that goes in does."""
    names = [
        "" if source == "demo" else source,
        "" if settings.labels in shipped_labels() else settings.labels,
        settings.prompts,
        *(source_of(name) for name in (settings.detector, settings.embedder) if name),
        *(placement.path for placement in parse_placements(settings.place)),
    ]
    paths = [Path(name).expanduser() for name in names if name]
    files = [
        (str(file.resolve()), file.stat().st_size, file.stat().st_mtime)
        for path in filter(Path.exists, paths)
        for file in (sorted(path.rglob("*")) or [path])
    ]
    decisive = {name: value for name, value in settings.public().items() if name not in _INCIDENTAL}
    inputs = json.dumps([files or str(source), decisive, more, code_fingerprint()], sort_keys=True)
    return hashlib.sha256(inputs.encode()).hexdigest()


@cache
def code_fingerprint() -> str:
    """Of the package's source, prompts and label sets, and the versions of the libraries that decide results."""
    digest = hashlib.sha256(repr([version(name) for name in _DECISIVE_LIBRARIES]).encode())
    package = Path(__file__).parents[2]
    files = [file for kind in ("py", "txt", "lark", "yaml") for file in package.rglob(f"*.{kind}")]
    for file in sorted({*files, *CONFIG.glob("*.yaml"), *shipped_labels().values()}):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def json_cached(path: Path, key: str, work: Callable[[], Any]) -> Any:
    """What `work` gave when it last ran with this key, kept as JSON; else it runs now."""
    with suppress(OSError, ValueError, LookupError, TypeError):  # absent or damaged
        stored = json.loads(path.read_bytes())
        if stored["key"] == key:
            return stored["result"]
    result = work()
    replace_file(path, json.dumps({"key": key, "result": result}, indent=1).encode())
    return result


def map_once(source: str | Path, folder: Path, settings: Settings) -> SemanticMap:
    """The map in `folder`, made now unless it was made of the same source with the same settings."""
    note = folder.with_name(f".{folder.name}.json")
    key = fingerprint(source, settings)
    if not (folder / "manifest.json").exists():
        note.unlink(missing_ok=True)
    json_cached(note, key, lambda: bool(build_map(source, folder, settings)))
    return load_map(folder)


def absolute(source: str | Path) -> str:
    """Ray's workers have another working folder."""
    return "demo" if source == "demo" else str(Path(source).expanduser().resolve())


def map_many(sources: Sequence[str], folder: Path, settings: Settings) -> Outcomes:
    """Each source gets a map under `folder`, named after it."""
    if len(sources) > 1 and (folder / "manifest.json").exists():
        raise InputError(f"{folder} is a map. Several sources need a folder to hold a map each.")
    paths = [Path(source) for source in dict.fromkeys(map(absolute, sources))]
    stems = [path.stem for path in paths]
    names = [
        stem if stems.count(stem) == 1 else f"{path.parent.name}-{path.name}"
        for path, stem in zip(paths, stems, strict=True)
    ]
    if len(set(names)) < len(names):
        raise InputError("Two sources have the same name and the same folder's name. Rename one, or map them apart.")
    jobs = {}
    for name, path in zip(names, paths, strict=True):
        place = folder / name if len(sources) > 1 else folder
        jobs[name] = partial(_map_one, str(path), place.resolve())
    return run_jobs(jobs, settings)


def _map_one(source: str, folder: Path, settings: Settings) -> dict[str, Any]:
    built = map_once(source, folder, settings)
    return {
        "map": str(folder),
        "objects": len(built.objects),
        "points": len(built.geometry),
        "warnings": built.provenance.warnings,
    }
