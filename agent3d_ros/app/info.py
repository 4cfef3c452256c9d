"""What a recording holds, and what mapping would make of its poses."""

import math
from pathlib import Path
from typing import Any

from agent3d_ros.core.errors import InputError
from agent3d_ros.settings import ReadingSettings
from agent3d_ros.sources.bags.reader import Bag, bag_files
from agent3d_ros.sources.bags.recording import BagRecording
from agent3d_ros.sources.folders.listing import open_frame_folder, refuse_half_a_recording
from agent3d_ros.sources.footage import Footage, FrameSource
from agent3d_ros.sources.unused_settings import warn_of_unused_settings
from agent3d_ros.tracking.trusted_poses import lacks_poses, pose_verdict
from agent3d_ros.tracking.validation.verdict import changed_settings


def inspect_recording(path: Path, settings: ReadingSettings) -> dict[str, Any]:
    source: FrameSource
    folder = open_frame_folder(path, settings) if path.is_dir() else None
    if folder:
        source = folder
        found = {"layout": folder.layout, "frames": folder.frame_count, "used": {}, "missing": []}
    elif path.exists() and bag_files(path):
        source = BagRecording(Bag(path), settings)
        found = source.describe()
    else:
        if path.is_dir():
            refuse_half_a_recording(path)
        raise InputError(
            f"{path} is not a bag. Give a .mcap, .db3 or .bag file, a folder that holds them, or a frame folder."
        )
    if found["missing"]:
        return found | {"poses": None}
    footage = Footage(source, settings)
    warn_of_unused_settings(footage, settings)
    return found | {"poses": _poses(footage)}


def _poses(footage: Footage) -> dict[str, Any]:
    verdict = pose_verdict(footage)
    return {
        "origin": "estimated" if lacks_poses(footage) else "given",
        "verdict": verdict.result,
        "changes": changed_settings(verdict.reading, footage.settings),
        "error_deg": round(math.degrees(verdict.error_rad), 2) if math.isfinite(verdict.error_rad) else None,
        "message": f"{footage.source.lack_of_poses} {verdict.sentence(footage.settings)}".strip(),
    }
