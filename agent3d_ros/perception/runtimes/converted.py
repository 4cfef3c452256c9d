"""Converting a model for OpenVINO once, and keeping it beside the hub's own files."""

import hashlib
import json
import logging
import mmap
import shutil
import warnings
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from huggingface_hub import constants

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.process.hub import version_of_model
from agent3d_ros.core.process.progress import note
from agent3d_ros.perception.runtimes.design_files import design_files
from agent3d_ros.perception.runtimes.int8 import in_int8
from agent3d_ros.perception.runtimes.openvino_library import ov, passes
from agent3d_ros.perception.runtimes.runtime import Design, Graph

log = logging.getLogger(__name__)
CONTENTS = "contents.json"  # written last, so its presence shows that the other files are complete
CONVERTING_LIBRARIES = ("transformers", "tokenizers", "torch", "openvino")
INT8 = "-int8"  # ends the name of a graph's copy in int8


@dataclass(frozen=True, eq=False)
class Converted:
    """`exact` names the graphs that must run in float32, and `large` those that are yet to be stored in float16."""

    graphs: Mapping[str, Any]
    exact: Collection[str]
    tables: Mapping[str, Array]
    large: Collection[str] = ()
    weights: Mapping[str, mmap.mmap] = field(default_factory=dict)  # the memory-mapped files behind stored graphs


def converted_model(model: str, part: str, design: Callable[[], Design]) -> Converted:
    """From the cache, or else converted now. `part` and `design` are as for `Runtime.load`."""
    folder = Path(constants.HF_ASSETS_CACHE, "agent3d", f"{part}-{_digest(model)}")
    if kept := _read(folder, _version(model, part)):
        return kept
    made = None
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):  # nodes that start together convert only once
            kept = _read(folder, _version(model, part))
            if not kept:
                made = _convert(model, design)
                _write(made, folder, _version(model, part))
                kept = _read(folder, _version(model, part))
    except OSError as error:
        log.warning(
            "The converted %s cannot be kept in %s (%s), so each run converts it again. "
            "Make room, or set HF_ASSETS_CACHE to another folder.",
            model,
            folder.parent,
            error.strerror or error,
        )
    return kept or made or _convert(model, design)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _version(model: str, part: str) -> str:
    """Other weights, designs or libraries need a new conversion."""
    libraries = [metadata.version(name) for name in CONVERTING_LIBRARIES]
    return _digest(version_of_model(model), libraries, [file.read_bytes() for file in design_files(part)])


def _convert(model: str, design: Callable[[], Design]) -> Converted:
    note(f"Preparing {model} for this CPU. This is done once.")
    made = design()
    graphs = {name: _traced(graph) for name, graph in made.graphs.items()}
    for name, graph in made.graphs.items():
        if graph.int8_layers:
            graphs[name + INT8] = in_int8(graphs[name], graph.int8_layers)
    exact = [name for name, graph in made.graphs.items() if graph.is_exact]
    large = [name for name in graphs if made.graphs[name.removesuffix(INT8)].is_large]
    return Converted(graphs, exact, made.tables, large)


def _traced(graph: Graph) -> Any:
    import torch

    shapes = [
        [-1 if axis in free else length for axis, length in enumerate(example.shape)]
        for example, free in zip(graph.example, graph.free_axes, strict=True)
    ]
    example = tuple(map(torch.from_numpy, graph.example))
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer warns of each size that it takes for a constant
        traced = torch.jit.trace(graph.module.eval(), example, check_trace=False)
        converted = ov.convert_model(traced, example_input=example, input=list(map(ov.PartialShape, shapes)))
    manager = passes.Manager()
    manager.register_pass(passes.ConstantFolding())  # or each start would spend seconds on SAM's position embedding
    manager.run_passes(converted)
    return converted


def _write(converted: Converted, folder: Path, version: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # a process that has the old files open keeps them
    folder.mkdir()
    try:
        for name, graph in converted.graphs.items():
            ov.save_model(graph, folder / f"{name}.xml", compress_to_fp16=name in converted.large)
        for name, table in converted.tables.items():
            np.save(folder / f"{name}.npy", table)
    except (OSError, RuntimeError) as error:  # OpenVINO reports a full disk as a RuntimeError
        shutil.rmtree(folder, ignore_errors=True)
        raise OSError(str(error).strip().splitlines()[-1]) from error
    sizes = {file.name: file.stat().st_size for file in folder.iterdir()}
    (folder / CONTENTS).write_text(json.dumps({"version": version, "exact": list(converted.exact), "sizes": sizes}))


def _read(folder: Path, version: str) -> Converted | None:
    """None if it is absent, out of date or damaged."""
    with suppress(OSError, ValueError, KeyError, RuntimeError):
        contents = json.loads((folder / CONTENTS).read_bytes())
        files = {folder / name: size for name, size in contents["sizes"].items()}
        if contents["version"] == version and all(file.stat().st_size == size for file, size in files.items()):
            weights = {file.stem: _mapped(file) for file in files if file.suffix == ".bin"}
            graphs = {name: _graph(folder / f"{name}.xml", own) for name, own in weights.items()}
            tables = {file.stem: np.load(file, mmap_mode="r") for file in files if file.suffix == ".npy"}
            return Converted(graphs, contents["exact"], tables, weights=weights)
    return None


def _mapped(file: Path) -> mmap.mmap:
    with file.open("rb") as stream:
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY)  # OpenVINO only reads, but needs write access


def _graph(file: Path, weights: mmap.mmap) -> Any:
    return ov.Core().read_model(file.read_text(), ov.Tensor(np.frombuffer(weights, np.uint8), shared_memory=True))
