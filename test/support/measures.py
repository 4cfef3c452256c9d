"""Small inputs for the eval and bench commands."""

import json

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.vlm.local import LocalModel
from agent3d_ros.vlm.messages import Reply
from support.scenes import as_trimesh, room_mesh, room_things

SMALL_CAMERA = Intrinsics.from_fov(160, 120, 70)
NYU40 = {"wall": 1, "floor": 2, "sofa": 6, "plant": 40}


def write_scannet_room(folder, name="scene0001_00"):
    """The small room, with its true labels and instances, as ScanNet lays one out."""
    (folder / name).mkdir(parents=True)
    stem = folder / name / name
    as_trimesh(room_mesh()).export(f"{stem}_vh_clean_2.ply")
    things = room_things()
    samples = [thing.mesh.sample(0.1)[0] for thing in things]
    owners = np.repeat(np.arange(len(things)), [len(points) for points in samples]).tolist()
    lines = ["ply", "format ascii 1.0", f"element vertex {len(owners)}"]
    lines += [*(f"property float {axis}" for axis in "xyz"), "property ushort label", "end_header"]
    for (x, y, z), owner in zip(np.concatenate(samples), owners, strict=True):
        lines.append(f"{x:.4f} {y:.4f} {z:.4f} {NYU40[things[owner].label]}")
    groups = [{"label": thing.label, "segments": [number]} for number, thing in enumerate(things)]
    stem.with_name(f"{name}_vh_clean_2.labels.ply").write_text("\n".join(lines) + "\n")
    stem.with_name(f"{name}_vh_clean_2.0.010000.segs.json").write_text(json.dumps({"segIndices": owners}))
    stem.with_name(f"{name}.aggregation.json").write_text(json.dumps({"segGroups": groups}))
    return stem.parent


def slow_turn(count=12):
    """Poses in the small room that lie as close together as a camera's."""
    return [poses.look([2.5 + 0.02 * i, 2.6, 1.3], -1.0 + 0.02 * i, 0.45) for i in range(count)]


def let_the_local_model_say(monkeypatch, text):
    monkeypatch.setattr(LocalModel, "complete", lambda *arguments, **options: Reply(text, 1, 1))
