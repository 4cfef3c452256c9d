"""Where the models, meshes and textures that a world names lie on this machine. Nothing is downloaded."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

_PATH_VARIABLES = ("GZ_SIM_RESOURCE_PATH", "IGN_GAZEBO_RESOURCE_PATH", "GAZEBO_MODEL_PATH", "SDF_PATH")
_FUEL_CACHE_VARIABLES = ("GZ_FUEL_CACHE_PATH", "IGN_FUEL_CACHE_PATH")
_FUEL = re.compile(
    r"https?://[^/]+/[\d.]+/(?P<owner>[^/]+)/models/(?P<name>[^/]+)(?:/(?P<version>\d+|tip))?(?:/files/(?P<file>.+))?/?"
)


class Resources:
    def __init__(self, world: Path) -> None:
        here = world.resolve().parent
        entries = (entry for name in _PATH_VARIABLES for entry in os.environ.get(name, "").split(os.pathsep))
        beside = [here, here / "models", here.parent / "models", here.parent]
        self._folders = [*beside, *(Path(entry) for entry in entries if entry), Path.home() / ".gazebo" / "models"]
        caches = [Path(os.environ[name]) for name in _FUEL_CACHE_VARIABLES if os.environ.get(name)]
        self._fuel_caches = [*caches, Path.home() / ".gz" / "fuel", Path.home() / ".ignition" / "fuel"]

    def find(self, uri: str, folder: Path) -> Path | None:
        """`folder` is that of the file that names it."""
        bases = (folder, folder.parent, *self._folders)
        name = uri.split("://")[-1]
        fuel = _FUEL.fullmatch(unquote(uri))
        candidates = self._from_fuel(fuel, bases) if fuel else (base / name for base in bases if name)
        return next((path for path in candidates if os.path.exists(path)), None)

    def _from_fuel(self, address: re.Match[str], bases: tuple[Path, ...]) -> Iterator[Path]:
        """A copy beside the world; else the version that is asked for in Gazebo's cache; else the newest there."""
        models = [model for base in bases for model in _named(base, address["name"])]
        servers = (server for cache in self._fuel_caches for server in cache.glob("*"))
        owners = (owner for server in servers for owner in _named(server, address["owner"]))
        for cached in (model for owner in owners for model in _named(owner / "models", address["name"])):
            versions = [path for path in cached.iterdir() if path.name.isdecimal()]
            models += sorted(versions, key=lambda path: (path.name != address["version"], -int(path.name)))
        return (model / (address["file"] or "") for model in models)


def _named(folder: Path, name: str) -> list[Path]:
    """Fuel's cache, and people, change the case and the spaces of a name."""

    def plain(text: str) -> str:
        return unquote(text).casefold().replace(" ", "_")

    return [path for path in sorted(folder.glob("*")) if plain(path.name) == plain(name) and path.is_dir()]
