"""Using the models of another process: both ends of the exchange."""

import io
from collections.abc import Callable, Sequence
from dataclasses import astuple

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.spill import Spillable
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.core.geometry.pictures import Box
from agent3d_ros.core.geometry.view import View
from agent3d_ros.navigation.recognition.sight import Models
from agent3d_ros.perception.observation import Observation


class RemoteModels:
    """`call` takes a task and its packed arrays to `run_model`, and brings back the reply."""

    def __init__(self, call: Callable[[str, bytes], bytes]) -> None:
        self._call = call

    def observe(self, view: View) -> Observation:
        return Observation(view, tuple(map(Spillable, self._run("observe", *_arrays_of(view)))))

    def glance(self, view: View) -> tuple[Array, Array]:
        tiles, embeddings = self._run("glance", *_arrays_of(view))
        return tiles, embeddings

    def close_ups(self, view: View, boxes: Sequence[Box]) -> Array:
        return self._run("close_ups", np.array(boxes), *_arrays_of(view))[0]

    def phrases(self, phrases: Sequence[str]) -> Array:
        return self._run("phrases", np.array(phrases))[0]

    def _run(self, task: str, *arrays: Array) -> list[Array]:
        return _unpacked(self._call(task, _packed(arrays)))


def run_model(models: Models, task: str, request: bytes) -> bytes:
    given = _unpacked(request)
    if task == "observe":
        return _packed([each.read() for each in models.observe(_view_of(*given)).stored])
    if task == "glance":
        return _packed(models.glance(_view_of(*given)))
    if task == "close_ups":
        return _packed([models.close_ups(_view_of(*given[1:]), list(map(tuple, given[0].tolist())))])
    if task == "phrases":
        return _packed([models.phrases(given[0].tolist())])
    raise InputError(f"There is no task '{task}'. Run the planner and the mapper of one release.")


def _arrays_of(view: View) -> list[Array]:
    numbers = np.array([view.step, view.stamp_s, *astuple(view.intrinsics)], float)
    return [view.stored_jpeg.read(), view.depth_mm, view.map_from_camera, numbers]


def _view_of(jpeg: Array, depth_mm: Array, map_from_camera: Array, numbers: Array) -> View:
    step, stamp_s, width, height, *lens = numbers.tolist()
    camera = Intrinsics(int(width), int(height), *lens)
    return View(Spillable(jpeg), Spillable(depth_mm), camera, int(step), map_from_camera, stamp_s)


def _packed(arrays: Sequence[Array]) -> bytes:
    content = io.BytesIO()
    np.savez_compressed(content, *arrays)
    return content.getvalue()


def _unpacked(content: bytes) -> list[Array]:
    with np.load(io.BytesIO(content)) as archive:
        return list(archive.values())
