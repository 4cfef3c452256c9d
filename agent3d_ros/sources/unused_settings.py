"""The settings that a user has given, and that have no bearing on this kind of source."""

from agent3d_ros.settings import PoseSettings, ReadingSettings, RecordingSettings
from agent3d_ros.settings.group import flag_of
from agent3d_ros.sources.bags.recording import BagRecording
from agent3d_ros.sources.footage import Footage
from agent3d_ros.sources.scans.scan import Scan

OF_RECORDINGS = {*PoseSettings.model_fields, *RecordingSettings.model_fields} - {"max_depth_m"}
OF_BAGS = {name for name in OF_RECORDINGS if name.endswith(("_topic", "_frame"))} | {"tf_namespace", "wait_s"}
OF_GIVEN_POSES = {"pose_direction", "quaternion_order", "pose_handedness", "pose_unit_m", "time_offset_s", "pose_topic", "up"}


def unused_settings(source: Scan | Footage, settings: ReadingSettings) -> list[str]:
    """A sentence for each reason."""
    if isinstance(source, Scan):
        reasons = {"it is a scan, and not a recording": OF_RECORDINGS}
    else:
        reasons = {"it is a recording, whose units --depth-unit-m and --pose-unit-m give": {"units"}}
        if not isinstance(source.source, BagRecording):
            reasons["it is a folder, and not a bag"] = OF_BAGS
        if source.source.lack_of_poses or settings.poses == "estimate":
            reasons["its poses are estimated, and levelled by its pictures"] = OF_GIVEN_POSES
        else:
            reasons["it has poses"] = {"imu_topic"}
    given = [name for name, field in ReadingSettings.model_fields.items() if getattr(settings, name) != field.default]
    sentences = []
    for reason, names in reasons.items():
        if flags := [flag_of(name) for name in given if name in names]:
            sentences.append(f"No use is made of {', '.join(flags)} for this source, since {reason}.")
        given = [name for name in given if name not in names]
    return sentences
