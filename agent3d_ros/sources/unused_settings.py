"""The settings that a user has given, and that have no bearing on this source."""

import logging
from contextlib import suppress

from agent3d_ros.settings import PoseSettings, ReadingSettings, RecordingSettings
from agent3d_ros.settings.group import flag_of
from agent3d_ros.sources.bags.recording import MIN_WAIT_S, BagRecording
from agent3d_ros.sources.footage import Footage
from agent3d_ros.sources.recording import Drops, Unusable
from agent3d_ros.sources.scans.scan import Scan

log = logging.getLogger(__name__)
OF_RECORDINGS = {*PoseSettings.model_fields, *RecordingSettings.model_fields}
OF_BAGS = {name for name in OF_RECORDINGS if name.endswith(("_topic", "_frame"))} | {"tf_namespace", "wait_s"}
OF_POSE_NUMBERS = {"pose_direction", "quaternion_order", "pose_handedness", "pose_unit_m", "time_offset_s", "up"}
OF_POSE_ORIGIN = {"pose_topic", "fixed_frame", "odom_frame", "base_frame"}
OF_MOUNTS = {"camera_axes", "camera_mount"}
OF_DEPTH_PICTURES = {"depth_info_topic", "depth_aligned", "depth_along", "mirror_depth", "no_depth_m", "own_body"}


def warn_of_unused_settings(source: Scan | Footage, settings: ReadingSettings) -> None:
    fields = ReadingSettings.model_fields
    given = [name for name, field in fields.items() if getattr(settings, name) != field.default]
    for reason, names in _of_scan(source) if isinstance(source, Scan) else _of_footage(source, set(given)):
        if flags := [flag_of(name) for name in given if name in names]:
            log.warning("No use is made of %s for this source, since %s.", ", ".join(flags), reason)
        given = [name for name in given if name not in names]


def _of_scan(scan: Scan) -> list[tuple[str, set[str]]]:
    return [
        ("it is a scan, and not a recording", OF_RECORDINGS),
        ("a simulated world is always in metres, with z up", {"up", "units"} if scan.is_simulated else set()),
    ]


def _of_footage(footage: Footage, given: set[str]) -> list[tuple[str, set[str]]]:
    source = footage.source
    is_bag = isinstance(source, BagRecording)
    reasons = [("it is a recording, whose units --depth-unit-m and --pose-unit-m give", {"units"})]
    if not is_bag:
        reasons.append(("it is a folder, and not a bag", OF_BAGS))
    if footage.settings.wait_s <= MIN_WAIT_S:
        reasons.append((f"a bag's pictures wait {MIN_WAIT_S:g} s at least", {"wait_s"}))
    if source.lack_of_poses or footage.settings.poses == "estimate":
        names = OF_POSE_NUMBERS | OF_POSE_ORIGIN | (set() if is_bag else OF_MOUNTS)
        reasons.append(("its poses are estimated, and levelled by its pictures", names))
    else:
        reasons.append(("it has poses", {"imu_topic"}))
    if footage.settings.camera_mount and not is_bag:
        reasons.append(("--camera-mount gives the axes too", {"camera_axes"}))
    if given & {"min_range_m", *OF_DEPTH_PICTURES}:
        is_lidar = _is_of_a_lidar(footage)
        reasons.append(
            ("its depth is a lidar's", OF_DEPTH_PICTURES) if is_lidar else ("it has no lidar", {"min_range_m"})
        )
    return reasons + (source.unmatched_settings() if isinstance(source, BagRecording) else [])


def _is_of_a_lidar(footage: Footage) -> bool:
    for frame in footage.raw_frames(Drops()):
        with suppress(Unusable):
            return frame.decode().cloud is not None
    return False
