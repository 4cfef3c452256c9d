"""The table of folder layouts. docs/recordings.md lists them.

Each kind of file has a list of glob patterns, in upper or lower case, and the first that matches is used.
"""

from dataclasses import dataclass, field

from agent3d_ros.core.geometry.camera import Pinhole

Patterns = tuple[str, ...]


def _each(pattern: str, names: str) -> Patterns:
    return tuple(pattern.format(name) for name in names.split())


_COLORS = _each("{}/*", "color rgb image images colour colors rgbs color_images rgb_images")
_DEPTHS = _each("{}/*", "depth depths depth_maps depth_map depth_images depthmaps aligned_depth")
_POSE_STEMS = "gt_pose poses traj groundtruth pose trajectory CameraTrajectory"
_POSES = (*_each("{}.txt", _POSE_STEMS), *_each("{}.csv", _POSE_STEMS))
_CAMERA_STEMS = "intrinsic intrinsics camera-intrinsics camera_intrinsic camera_intrinsics camera_matrix K cam_K"
_CAMERAS = (
    *_each("{}.txt", f"{_CAMERA_STEMS} intrinsic/intrinsic_color intrinsics_color"),
    *_each("{}.csv", _CAMERA_STEMS),
    *_each("{}.json", f"{_CAMERA_STEMS} camera_info calibration"),
    *_each("{}.y*ml", f"{_CAMERA_STEMS} camera_info calibration ost"),
    "../camera-intrinsics.txt",
)
_OPEN3D_POSES = (
    "scene/trajectory.log",
    "*trajectory.log",
    "*-traj.txt",
    "*trajectory.json",
    "scene/key.log",
    "odometry.log",
)
PRIMESENSE = (525.0, 525.0, 319.5, 239.5)


@dataclass(frozen=True, eq=False)
class FolderLayout:
    """A folder is in the first layout whose colour, depth and one of whose `marks` it has."""

    name: str
    # Pictures, a video, a text file of times and names, or FILE#FIELD of a JSON file that lists frames.
    color: Patterns = _COLORS
    depth: Patterns = _DEPTHS
    confidence: Patterns = ()  # 0 where depth is to be left out
    marks: Patterns = ()
    roots: Patterns = ("frames", "")  # the folders that the patterns start from. Several follow one another in time.
    frame_poses: Patterns = ()  # a file for each frame
    poses: Patterns = _POSES  # one file for all
    pose_columns: tuple[str, ...] = ()  # time, frame, position and quaternion, in a CSV file that has further columns
    frame_cameras: Patterns = ()
    camera: Patterns = _CAMERAS
    depth_camera: Patterns = ("intrinsic/intrinsic_depth.txt", "intrinsics_depth.txt")
    usual_cameras: dict[str, Pinhole] = field(default_factory=dict)  # by a word in the folder's name
    is_rectified: bool = False  # whatever distortion the calibration states
    unit_m: float = 0.001
    axes: tuple[str, ...] = ("optical",)  # those that its poses may have
    up: str = "z"
    rate_hz: float = 30.0  # of frames that have no times
    ticks_per_s: float = 0.0  # where a file's name is its time, in a known unit


def _polycam(prefix: str) -> FolderLayout:
    cameras = (f"{prefix}cameras/*.json",)
    return FolderLayout(
        "Polycam",
        color=(f"{prefix}images/*",),
        confidence=("confidence/*",),
        marks=cameras,
        roots=("keyframes", ""),
        frame_poses=cameras,
        frame_cameras=cameras,
        axes=("opengl",),
        up="y",
        ticks_per_s=1e6,
    )


LAYOUTS = (
    FolderLayout(
        "TUM",
        color=("rgb.txt",),
        depth=("depth.txt",),
        poses=("groundtruth.txt", *_POSES),
        usual_cameras={
            "freiburg1": (517.3, 516.5, 318.6, 255.3),
            "freiburg2": (520.9, 521.0, 325.1, 249.7),
            "freiburg3": (535.4, 539.2, 320.1, 247.6),
            "": PRIMESENSE,
        },
        unit_m=1 / 5000,
    ),
    FolderLayout(
        "Replica",
        color=("results/frame*",),
        depth=("results/depth*",),
        poses=("traj.txt",),
        camera=(*_CAMERAS, "cam_params.json", "../cam_params.json"),
        usual_cameras={"": (600.0, 600.0, 599.5, 339.5)},
        unit_m=1 / 6553.5,
    ),
    FolderLayout(
        "7-Scenes",
        color=("frame-*.color.*",),
        depth=("frame-*.depth.*",),
        roots=("seq-*", ""),
        frame_poses=("frame-*.pose.txt",),
        usual_cameras={"": (585.0, 585.0, 320.0, 240.0)},
    ),
    FolderLayout(
        "Stray Scanner",
        color=("rgb.mp4",),
        confidence=("confidence/*",),
        poses=("odometry.csv",),
        pose_columns=("timestamp", "frame", "x", "y", "z", "qx", "qy", "qz", "qw"),
        up="y",
        rate_hz=60.0,
    ),
    _polycam("corrected_"),
    _polycam(""),
    FolderLayout(
        "nerfstudio",
        color=("transforms.json#file_path",),
        depth=("transforms.json#depth_file_path", "transforms.json#depth_path", *_DEPTHS),
        confidence=("transforms.json#mask_path",),
        poses=("transforms.json",),
        camera=("transforms.json",),
        axes=("opengl",),
        rate_hz=2.0,
    ),
    FolderLayout(
        "RTAB-Map",
        color=("rgb/*", "*_rgb/*"),
        depth=("depth/*", "*_depth/*"),
        confidence=("confidence/*", "*_confidence/*"),
        marks=("*calib/*.yaml",),
        poses=("*camera_poses.txt", "*poses.txt", *_POSES),
        frame_cameras=("*calib/*.yaml",),
        is_rectified=True,
        axes=("optical", "body"),
    ),
    FolderLayout("ScanNet", marks=("pose/*.txt", "poses/*.txt"), frame_poses=("pose/*.txt", "poses/*.txt")),
    FolderLayout(
        "Open3D",
        marks=(*_OPEN3D_POSES, "camera_primesense.json"),
        poses=(*_POSES, *_OPEN3D_POSES),
        camera=(*_CAMERAS, "camera_primesense.json"),
        usual_cameras={"": PRIMESENSE},
    ),
    FolderLayout("numbered frames"),
    FolderLayout(
        "pictures side by side",
        color=(*_each("*[0-9]*{}*", "color rgb"), *_each("*{}*[0-9]*", "color rgb")),
        depth=("*[0-9]*depth*", "*depth*[0-9]*"),
        frame_poses=("*[0-9]*pose.txt", "pose*[0-9].txt"),
    ),
)
