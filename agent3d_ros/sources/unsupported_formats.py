"""File formats that users have and that are not read, each with a way to convert it."""

import json
import re
from pathlib import Path

from agent3d_ros.core.errors import InputError
from agent3d_ros.sources.scans.mesh_sizes import gltf_document, header_of

_CLOUD = (
    "Save it as PLY with its colours, as CloudCompare does: CloudCompare -SILENT -O FILE -C_EXPORT_FMT PLY -SAVE_CLOUDS"
)
_MESH = "Export it as GLB, from Blender for one."
_SPLAT = "Convert it to a plain splat PLY, as PlayCanvas's tool does: splat-transform FILE plain.ply"
_FRAMES = "its frames as rgb/N.jpg and depth/N.png in millimetres, with an intrinsic.txt"
_UNPACK = "Decompress it: gltf-transform copy FILE plain.glb"
_BY_SUFFIX = {
    ".e57 .las .laz .pts .ptx .xyz": ("a surveyor's point cloud", _CLOUD),
    ".fbx .usd .usda .usdc .usdz .blend .3ds .dae .stl .skp .drc": ("a 3D model of a kind that is not read", _MESH),
    ".spz .ksplat .sog": ("a compressed Gaussian splat", _SPLAT),
    ".svo .svo2": ("a ZED recording", "Play it with the ZED ROS 2 wrapper, and record a bag."),
    ".r3d .sens .oni": ("a recording in its scanner's own form", f"Export {_FRAMES}."),
    ".mkv .mp4 .mov .avi": ("a video", f"Mapping needs depth too. If it has any: export {_FRAMES}."),
    ".db": ("probably an RTAB-Map database", "Export its frames: rtabmap-export --images --poses_camera FILE"),
    ".bt .ot .pgm": ("an occupancy map, which has no pictures", "Give the recording that it was made from."),
    ".zip .tar .gz .tgz .7z .rar": ("an archive", "Unpack it, and give what it holds."),
    ".xacro": ("a xacro template", "Expand it first: xacro FILE > room.sdf"),
    ".erb": ("an ERB template", "Expand it first: erb FILE > room.sdf"),
}
_GLTF_EXTENSIONS = {
    "EXT_meshopt_compression": ("a glTF compressed with meshopt", _UNPACK),
    "KHR_meshopt_compression": ("a glTF compressed with meshopt", _UNPACK),
    "KHR_texture_basisu": ("a glTF with KTX2 textures", "Convert those: gltf-transform ktxdecompress FILE plain.glb"),
}


def refuse_by_name(path: Path) -> None:
    for suffixes, description in _BY_SUFFIX.items():
        if path.suffix.lower() in suffixes.split():
            raise _refusal(path, *description)


def refuse_by_content(path: Path) -> None:
    """Compressed variants of PLY and glTF, which the suffix does not show."""
    if path.suffix.lower() == ".ply" and re.search(rb"\bpacked_position\b|\bcodebook_centers\b", header_of(path)):
        raise _refusal(path, "a compressed Gaussian splat", _SPLAT)
    for extension in _required_extensions(path):
        if extension in _GLTF_EXTENSIONS:
            raise _refusal(path, *_GLTF_EXTENSIONS[extension])


def refuse_draco(path: Path) -> None:
    """For a file that gave no points, as a Draco file does where there is no decoder."""
    if "KHR_draco_mesh_compression" in _required_extensions(path):
        advice = f"Reading it takes DracoPy and trimesh 5.2 or later. Install those, or else: {_UNPACK}"
        raise _refusal(path, "a glTF compressed with Draco", advice)


def _required_extensions(path: Path) -> list[str]:
    is_gltf = path.suffix.lower() in (".glb", ".gltf")
    return json.loads(gltf_document(path)).get("extensionsRequired", []) if is_gltf else []


def _refusal(path: Path, description: str, advice: str) -> InputError:
    return InputError(f"{path} is {description}, and cannot be mapped as it is. {advice}")
