"""Opening a source as a job needs it: with poses to map it, or as a scene to render."""

from pathlib import Path

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.mapping.replay import replay
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.settings import LIVE_DEFAULTS, FusionSettings, ReadingSettings, Settings
from agent3d_ros.sources.opening import open_source
from agent3d_ros.sources.recording import Recording
from agent3d_ros.sources.scans.placing import with_placed
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.sources.scans.surfels import surfel_mesh
from agent3d_ros.sources.unused_settings import warn_of_unused_settings
from agent3d_ros.tracking.trusted_poses import with_poses


def open_for_mapping(source: str | Path, settings: Settings) -> Scan | Recording:
    opened = open_source(source, settings.only(ReadingSettings), needs_color=settings.chosen_labeller != "none")
    warn_of_unused_settings(opened, settings)
    if isinstance(opened, Scan):
        return opened
    if settings.place:
        raise InputError(
            f"{source} is a recording, and its pictures cannot show a placed model. Leave out --place, or map the "
            "recording first and place the model in that map's map.ply."
        )
    return with_poses(opened)


def open_as_scan(source: str | Path, settings: Settings) -> Scan:
    """Any source as a scene to render: a recording is fused first."""
    # A node's topics are its own, and not those of the bag that it draws the scene from.
    reading = settings.only(ReadingSettings).changed(**dict.fromkeys(LIVE_DEFAULTS, ""))
    opened = open_source(source, reading, needs_color=settings.labeller != "none")
    if isinstance(opened, Scan):
        return opened
    result = replay(with_poses(opened), reading, lambda: Mapper(settings.only(FusionSettings), LabelSet(())))
    geometry = result.mapper.geometry
    mesh = surfel_mesh(geometry.points.astype(float), geometry.colors / np.float32(255))
    return with_placed(Scan(mesh, result.map_from_source), settings.place)
