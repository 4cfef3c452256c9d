"""The examples that a folder of photos gives. Their vectors are kept on disk, so each photo is embedded once."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.atomic import replace_file
from agent3d_ros.core.files.locations import cache_folder
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.process.progress import track
from agent3d_ros.perception.teaching.folder import ThingPhoto
from agent3d_ros.perception.teaching.photo_models import PhotoModels
from agent3d_ros.scene.examples import Example
from agent3d_ros.settings import Settings
from agent3d_ros.storage.format.archives import packed, unpacked
from agent3d_ros.storage.format.manifest import DAMAGE

RECIPE = 2  # raise it when PhotoModels gives other vectors for the same photo


def examples_of(photos: Sequence[ThingPhoto], settings: Settings, models: Callable[[], PhotoModels]) -> list[Example]:
    """The `models` are loaded only for a photo that is new."""
    examples = []
    for photo in track(photos, "Learning things", len(photos)) if photos else ():
        # A plug-in's code may have changed under the same name.
        arrays = _vectors(photo, models()) if settings.embedder else _cached_vectors(photo, settings, models)
        looks = zip(arrays["descriptors"], arrays["embeddings"], strict=True)
        examples += [Example(photo.label, *look, arrays["size_m"].item(), photo.checksum) for look in looks]
    return examples


def _cached_vectors(photo: ThingPhoto, settings: Settings, models: Callable[[], PhotoModels]) -> dict[str, Array]:
    recipe = (RECIPE, photo.checksum, settings.sam_model, settings.embedding_model, settings.descriptor_model)
    path = cache_folder("things") / f"{hashlib.sha256(repr(recipe).encode()).hexdigest()}.npz"
    with suppress(*DAMAGE):
        return unpacked(path.read_bytes())
    arrays = _vectors(photo, models())
    with suppress(OSError):  # a full or read-only cache only costs time
        replace_file(path, packed(arrays))
    return arrays


def _vectors(photo: ThingPhoto, models: PhotoModels) -> dict[str, Array]:
    picture, note = photo.read()
    mask = models.cut_out(picture, note.box)
    if mask is None:
        raise InputError(f"No thing stands out in {photo.path}. Take it again with the thing in the middle.")
    embeddings, descriptors = models.vectors(picture, mask)
    return {"embeddings": embeddings, "descriptors": descriptors, "size_m": np.array([note.size_m])}
