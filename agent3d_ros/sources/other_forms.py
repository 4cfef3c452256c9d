"""Forms that users have and that are not read, each with a way to convert it."""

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
_FRAMES = "Export its frames as rgb/N.jpg and depth/N.png in millimetres, with an intrinsic.txt"
_UNPACK = "Decompress it: gltf-transform copy FILE plain.glb"
_FORMS = {
    ".e57 .las .laz .pts .ptx .xyz": ("a surveyor's point cloud", _CLOUD),
    ".fbx .usd .usda .usdc .usdz .blend .3ds .dae .stl .skp .drc": ("a 3D model of a kind that is not read", _MESH),
    ".spz .ksplat .sog": ("a compressed Gaussian splat", _SPLAT),
    ".svo .svo2": ("a ZED recording", "Play it with the ZED ROS 2 wrapper, and record a bag."),
    ".r3d .sens .oni": ("a recording in its scanner's own form", f"{_FRAMES}."),
    ".mkv .mp4 .mov .avi": ("a video", f"Mapping needs depth too. If it has any: {_FRAMES[0].lower()}{_FRAMES[1:]}."),
    ".db": ("probably an RTAB-Map database", "Export its cloud: rtabmap-export --cloud FILE"),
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
DRACO = "KHR_draco_mesh_compression"


def refuse_by_name(path: Path) -> None:
    for suffixes, form in _FORMS.items():
        if path.suffix.lower() in suffixes.split():
            raise _refusal(path, *form)


def refuse_by_content(path: Path) -> None:
    """Forms that have a suffix which is read."""
    if path.suffix.lower() == ".ply" and re.search(rb"\bpacked_position\b|\bcodebook_centers\b", header_of(path)):
        raise _refusal(path, "a compressed Gaussian splat", _SPLAT)
    for extension in required_extensions(path):
        if extension in _GLTF_EXTENSIONS:
            raise _refusal(path, *_GLTF_EXTENSIONS[extension])


def undecoded_draco(path: Path) -> InputError:
    way = f"Reading it takes DracoPy and trimesh 5.2 or later. Install those, or else: {_UNPACK}"
    return _refusal(path, "a glTF compressed with Draco", way)


def required_extensions(path: Path) -> list[str]:
    is_gltf = path.suffix.lower() in (".glb", ".gltf")
    return json.loads(gltf_document(path)).get("extensionsRequired", []) if is_gltf else []


def _refusal(path: Path, form: str, way: str) -> InputError:
    return InputError(f"{path} is {form}, and cannot be mapped as it is. {way}")
