"""Second scans of real rooms, each in a frame of its own: whether they align, and which ids last."""

from functools import partial
from pathlib import Path
from typing import Any

from agent3d_ros.app.assembly.map_sources import open_for_mapping
from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.map import build_map
from agent3d_ros.app.update import registered, visited
from agent3d_ros.core.errors import InputError
from agent3d_ros.evaluation.changes import ids_kept
from agent3d_ros.evaluation.scannet import find_rooms
from agent3d_ros.mapping.alignment import DoesNotFit
from agent3d_ros.settings import Settings


def evaluate_rescans(scannet: Path, rescans: Path, settings: Settings) -> dict[str, Any]:
    """scene0000_01.ply is a rescan of scene0000_00, and each of the others is one that must be refused."""
    files = {file.stem.split("_")[0]: file for file in sorted(rescans.resolve().glob("*.ply"))}
    rooms = {room.scan.parent.name.split("_")[0]: room.scan.resolve() for room in find_rooms(scannet)}
    jobs = {
        name: partial(_judge, scan, files[name], [file for other, file in files.items() if other != name])
        for name, scan in rooms.items()
        if name in files
    }
    if not jobs:
        raise InputError(
            f"{rescans} has no rescan of a room in {scannet}. Name them as ScanNet does: scene0000_01.ply."
        )
    outcomes = run_jobs(jobs, settings)
    return {"rooms": outcomes.results, "failed": outcomes.failed}


def _judge(scan: Path, rescan: Path, others: list[Path], settings: Settings) -> dict[str, Any]:
    first, refused = build_map(scan, None, settings), 0
    for other in others:
        try:
            registered(open_for_mapping(other, settings), first, settings)
        except DoesNotFit:
            refused += 1
    figures = {"objects": len(first.objects), "others": len(others), "others_refused": refused}
    try:
        second = visited(first, open_for_mapping(rescan, settings), rescan.name, settings, align=True)
    except DoesNotFit:
        return figures | {"aligned": False, "ids_kept": 0.0, "changes": 0}
    return figures | {"aligned": True, "ids_kept": ids_kept(first, second), "changes": len(second.changes)}
