"""A user's own embedder. A stored map names its embedder too, and that name alone never gets it imported."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import box_of, crop
from agent3d_ros.core.process.plugins import BreachOfProtocol, Plugin, numbers_of

BATCH = 32  # the most pictures or phrases in one call
_allowed: dict[str, "PluginEmbedder | None"] = {}  # None until it is needed
_loading = threading.Lock()


def allow_embedder(name: str) -> None:
    """Let this process import the embedder MODULE:FACTORY, when a map that was made with it needs an embedding."""
    _allowed.setdefault(name, None)


def plugin_embedder(name: str) -> "PluginEmbedder":
    if name not in _allowed:
        raise InputError(
            f"This needs the map's embedder, {name}, which is code. A map cannot have code run by naming it. "
            f"If you trust it, pass --embedder {name}, or set a node's parameter embedder to it."
        )
    with _loading:
        _allowed[name] = embedder = _allowed[name] or PluginEmbedder(name)
    return embedder


class PluginEmbedder:
    """It is tried at once, so that most mistakes show before any slow work. A region is embedded from a crop."""

    def __init__(self, name: str) -> None:
        self._plugin = Plugin("embedder", name, ["pictures", "phrases"])
        self.channels = 0
        self.phrases(["chair", "table"])
        self.pictures([np.full((height, 64, 3), 128, np.uint8) for height in (48, 64, 96)])

    def phrases(self, phrases: Sequence[str]) -> Array:
        return self._embedded("phrases", list(phrases))

    def pictures(self, pictures: Sequence[Array]) -> Array:
        return self._embedded("pictures", [picture.copy() for picture in pictures])

    def small_pictures(self, pictures: Sequence[Array]) -> Array:
        return self.pictures(pictures)

    def thing(self, picture: Array, mask: Array) -> Array:
        return self.pictures([picture])[0]

    def regions(self, color: Array, regions: Array, has_quarters: bool) -> Array:
        return self.pictures([crop(color, box_of(regions == i)) for i in range(regions.max() + 1)])

    def tiles(self, color: Array, tiles: Array) -> Array:
        return self.regions(color, tiles, has_quarters=False)

    def _embedded(self, method: str, items: list[Any]) -> Array:
        def work(made: Any) -> list[Array]:
            batches = (items[i : i + BATCH] for i in range(0, len(items), BATCH))
            return [self._checked(method, len(batch), getattr(made, method)(batch)) for batch in batches]

        batches = self._plugin.use(f"on {method}", work)
        return np.concatenate(batches) if batches else np.zeros((0, self.channels), np.float32)

    def _checked(self, method: str, count: int, returned: Any) -> Array:
        vectors = numbers_of(returned, f"vectors for {method}")
        if vectors.ndim != 2 or len(vectors) != count or vectors.shape[1] < 2:
            raise BreachOfProtocol(f"gave the shape {vectors.shape} for {count} {method}. Return one vector for each")
        self.channels = self.channels or vectors.shape[1]
        if vectors.shape[1] != self.channels:
            raise BreachOfProtocol(
                f"gave vectors of {vectors.shape[1]} numbers for {method}, after others of {self.channels}. "
                "Embed pictures and phrases in one space"
            )
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not lengths.all():
            raise BreachOfProtocol(f"gave a vector of zeros for one of the {method}. Return unit vectors")
        return (vectors / lengths).astype(np.float32)
